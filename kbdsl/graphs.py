"""Walks over graphs of names. None recurses, so depth is no limit."""

from collections.abc import Callable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

Graph = Mapping[str, Iterable[str]]


def in_dependency_order(graph: Graph) -> list[str]:
    """Every node, after all that it points to."""
    return list(TopologicalSorter(graph).static_order())


def depths(graph: Graph) -> dict[str, int]:
    """The length of the longest path from each node, in dependency order."""
    depth: dict[str, int] = {}
    for node in in_dependency_order(graph):
        depth[node] = max((depth[target] + 1 for target in graph.get(node, ())), default=0)
    return depth


def reachable(starts: Iterable[str], step: Callable[[str], Iterable[str]]) -> list[str]:
    """The starts and all that they lead to, nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        for target in step(node):
            if target not in seen:
                seen.add(target)
                found.append(target)
    return found


def reverse(graph: Graph) -> dict[str, list[str]]:
    sources: dict[str, list[str]] = {}
    for node, targets in graph.items():
        for target in targets:
            sources.setdefault(target, []).append(node)
    return sources


def components(graph: Graph) -> list[list[str]]:
    """The groups of keys that links connect in either direction, each in the order of the keys."""
    back, first = reverse(graph), dict[str, str]()
    groups: dict[str, list[str]] = {}
    for node in graph:
        if node not in first:
            related = reachable([node], lambda name: (*graph[name], *back.get(name, ())))
            first |= dict.fromkeys(related, node)
        groups.setdefault(first[node], []).append(node)
    return list(groups.values())


def tangles(graph: Graph) -> list[tuple[list[str], set[str]]]:
    """For each group of nodes that all lead to each other: one cycle in it, and the group."""
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        import networkx as nx

        whole = nx.DiGraph((node, target) for node in graph for target in graph[node])
        found = []
        for group in nx.strongly_connected_components(whole):
            node, path = min(group), dict[str, None]()
            if len(group) > 1 or whole.has_edge(node, node):
                while node not in path:
                    path[node] = None
                    node = min(group.intersection(graph[node]))
                walk = list(path)
                found.append((walk[walk.index(node) :], group))
        return found
    return []
