"""From a batch of cases to problems for the solvers, and from their answers back to weights."""

import math
from typing import NamedTuple

import numpy as np

from kbdsl.arrays import Bools, Bytes, Floats, Ints
from kbdsl.backends.bn.kernel.enumeration import enumerate_options, enumeration_cost
from kbdsl.backends.bn.kernel.jit import entry, inlined, kernel
from kbdsl.backends.bn.kernel.plan import plan
from kbdsl.backends.bn.kernel.problem import Problem, either
from kbdsl.backends.bn.kernel.sampler import sample
from kbdsl.backends.bn.kernel.sweep import memory, sweep
from kbdsl.cases.closure import ABSENT, PRESENT, UNKNOWN

_MEMORY = 110e6  # table entries: under 1 GiB
_MOST_PLANNED = 4096  # bits; planning takes their number squared
_RARE = 1e-280  # the least chance of what is not impossible


class Links(NamedTuple):
    """The shared nodes of a network. A root is known by its first owner."""

    first_link: Ints  # by node, and one more
    cause: Ints  # by link: an owner. The states of one set are next to each other.
    strength: Floats
    leak: Floats  # by node
    cluster: Ints  # by node: its owner if it is a cluster, or else -1
    node: Ints  # by owner: the reverse of `cluster`
    root: Ints  # by owner
    first_state: Ints  # by root, and one more
    state: Ints
    is_set: Bools  # by root


class Active(NamedTuple):
    """The nodes that one case's evidence weighs, in connected parts, and the links that reach them."""

    node: Ints  # part after part
    part_ends: Ints
    if_off: Floats  # by node of the network
    if_on: Floats
    reach: Ints  # by root: how many active nodes it has links to
    links: int


@entry
def propagate(
    first_link: Ints,
    cause: Ints,
    strength: Floats,
    leak: Floats,
    cluster: Ints,
    node: Ints,
    root: Ints,
    first_state: Ints,
    state: Ints,
    is_set: Bools,
    seen: Bytes,
    degree: Floats,
    weights: Floats,
    log_likelihood: Floats,
    margin: Floats,
    budget: float,
    seed: int,
) -> None:
    """Updates each case's `weights`. Links come apart, as Numba is slow to take a tuple from Python."""
    links = Links(
        first_link, cause, strength, leak, cluster, node, root, first_state, state, is_set
    )
    for case in range(len(weights)):
        log_likelihood[case], margin[case] = _case(
            links, seen[case], degree[case], weights[case], budget, seed
        )


@kernel
def _case(
    links: Links, seen: Bytes, degree: Floats, weights: Floats, budget: float, seed: int
) -> tuple[float, float]:
    for owner in range(len(weights)):
        if math.isnan(weights[owner]):
            return -np.inf, 0.0
        if links.node[owner] >= 0 and seen[links.node[owner]] == ABSENT:
            weights[owner] = -np.inf
    active = _active(links, seen, degree, weights)
    chance, chance_of_none = _chances(links, active.reach, weights)
    # The likelihood given each owner, or -1 if it is that given none of its root's linked states.
    given, given_none = np.full(len(weights), -1.0), np.ones(len(weights))
    log_likelihood = margin = 0.0
    start = 0
    for end in active.part_ends:
        nodes, start = active.node[start:end], end
        problem, owners = _problem(links, active, nodes, chance, chance_of_none)
        part, error = _solve(problem, budget, seed)
        log_likelihood, margin = log_likelihood + part, max(margin, error)
        if part == -np.inf:
            return part, 0.0
        for option, owner in enumerate(owners):
            if owner >= 0:
                given[owner] = problem.given_option[option]
            else:
                given_none[~owner] = problem.given_option[option]
        for bit, node in enumerate(nodes):
            _unfold(links, active.reach, node, chance, problem.given_leak[bit], given, given_none)
    for owner in range(len(weights)):
        root = links.root[owner]
        if active.reach[root] and links.node[owner] < 0 and math.isfinite(weights[owner]):
            own = given[owner] if given[owner] >= 0 else given_none[root]
            weights[owner] += math.log(own) - (
                0.0 if links.is_set[root] else math.log(given_none[root])
            )
    return log_likelihood, margin


@kernel
def _solve(problem: Problem, budget: float, seed: int) -> tuple[float, float]:
    """By the cheapest exact method that the budget allows, or else by sampling."""
    widest = 0  # all bits of one option are open at once, which bounds the sweep from below
    for option in range(len(problem.chance)):
        widest = max(widest, problem.first_link[option + 1] - problem.first_link[option])
    least, direct = (widest + 2) * 2.0**widest + 1000, enumeration_cost(problem)
    if least < min(direct, budget) and len(problem.leak) <= _MOST_PLANNED:
        order = plan(problem, budget)
        if order.cost < min(direct, budget) and memory(order)[1] < _MEMORY:
            return sweep(problem, order), 0.0
    if direct < budget or len(problem.gate) == 0:
        return enumerate_options(problem), 0.0
    np.random.seed(seed)
    return sample(problem)


@inlined
def _counts(links: Links, link: int, weights: Floats) -> bool:
    return bool(links.strength[link] > 0 and weights[links.cause[link]] > -np.inf)


@inlined
def _find(leader: Ints, at: int) -> int:
    while leader[at] != at:
        leader[at] = leader[leader[at]]
        at = leader[at]
    return at


@kernel
def _active(links: Links, seen: Bytes, degree: Floats, weights: Floats) -> Active:
    nodes, owners = len(seen), len(weights)
    if_off, if_on = np.empty(nodes), np.empty(nodes)
    found, leader = np.empty(nodes, np.intp), np.empty(nodes, np.intp)
    reach, latest = np.zeros(owners, np.intp), np.full(owners, -1)
    count = total = 0
    for node in range(nodes):
        cluster = links.cluster[node]
        if seen[node] == ABSENT or (seen[node] == UNKNOWN and cluster < 0):
            continue
        if seen[node] != UNKNOWN:
            if_on[node] = 1.0 if seen[node] == PRESENT else degree[node]
            if_off[node] = 1 - if_on[node]
        elif weights[cluster] != 0 or reach[cluster]:
            if_off[node], if_on[node] = (
                1 / (1 + math.exp(weights[cluster])),
                1 / (1 + math.exp(-weights[cluster])),
            )
        else:
            continue
        found[count], leader[count] = node, count
        if cluster >= 0 and reach[cluster]:
            leader[_find(leader, latest[cluster])] = count
        for link in range(links.first_link[node], links.first_link[node + 1]):
            root = links.root[links.cause[link]]
            total += 1
            if _counts(links, link, weights) and latest[root] != count:
                if reach[root]:
                    leader[_find(leader, latest[root])] = count
                reach[root], latest[root] = reach[root] + 1, count
        count += 1

    place = np.zeros(count, np.intp)  # by leader: the size of its part, then where that goes on
    for at in range(count):
        place[_find(leader, at)] += 1
    ends, parts, end = np.empty(count, np.intp), 0, 0
    for at in range(count):
        if place[at]:
            place[at], end = end, end + place[at]
            ends[parts], parts = end, parts + 1
    ordered = np.empty(count, np.intp)
    for at in range(count):
        ordered[place[_find(leader, at)]] = found[at]
        place[_find(leader, at)] += 1
    return Active(ordered, ends[:parts], if_off, if_on, reach, total)


@kernel
def _chances(links: Links, reach: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """The folded prior of each owner whose root is reached, and for each root that of no owner."""
    chance, of_none = np.zeros(len(weights)), np.zeros(len(weights))
    for root in range(len(weights)):
        if not reach[root]:
            continue
        if links.node[root] >= 0:  # a cluster's bit decides, so both of its options count in full
            chance[root] = of_none[root] = 1.0
        elif links.is_set[root]:
            states = links.state[links.first_state[root] : links.first_state[root + 1]]
            top, total = -np.inf, 0.0
            for state in states:
                top = max(top, weights[state])
            for state in states:
                total += math.exp(weights[state] - top)
            for state in states:
                if weights[state] > -np.inf:
                    chance[state] = max(math.exp(weights[state] - top) / total, _RARE)
        else:
            chance[root] = max(1 / (1 + math.exp(-weights[root])), _RARE)
            of_none[root] = max(1 / (1 + math.exp(weights[root])), _RARE * (weights[root] < np.inf))
    return chance, of_none


@inlined
def _is_minor(links: Links, reach: Ints, owner: int) -> bool:
    """A disease or set with links to just one active node is folded into that node's leak."""
    return bool(reach[links.root[owner]] == 1 and links.node[owner] < 0)


@kernel
def _problem(
    links: Links, active: Active, nodes: Ints, chance: Floats, chance_of_none: Floats
) -> tuple[Problem, Ints]:
    """One part as a problem, and the owner of each option: `~root` for a cause's first."""
    bits = len(nodes)
    leak, if_off, if_on = np.empty(bits), np.empty(bits), np.empty(bits)
    count = np.zeros(len(chance), np.intp)  # by owner: its links, then where the next one goes
    gate_of = np.full(len(chance), -2)  # by root; -2 until it is met
    roots, causes, options, total = np.empty(active.links, np.intp), 0, 0, 0
    for bit, node in enumerate(nodes):
        if_off[bit], if_on[bit] = active.if_off[node], active.if_on[node]
        if links.cluster[node] >= 0:
            gate_of[links.cluster[node]] = bit
        leak[bit], link = links.leak[node], links.first_link[node]
        while link < links.first_link[node + 1]:
            end, caused = _run(links, node, link, chance)
            root = links.root[links.cause[link]]
            if _is_minor(links, active.reach, links.cause[link]):
                leak[bit] = either(leak[bit], caused)
            elif caused > 0:
                if gate_of[root] == -2:
                    roots[causes], gate_of[root], causes = root, -1, causes + 1
                for each in range(link, end):
                    if links.strength[each] > 0 and chance[links.cause[each]] > 0:
                        options += count[links.cause[each]] == 0
                        count[links.cause[each]] += 1
                        total += 1
            link = end

    options += causes
    owners, first_link = np.empty(options, np.intp), np.zeros(options + 1, np.intp)
    first_option, gate = np.zeros(causes + 1, np.intp), np.empty(causes, np.intp)
    option_chance, option = np.empty(options), 0
    for cause in range(causes):
        root, none = roots[cause], option
        gate[cause], owners[none], option_chance[none] = gate_of[root], ~root, chance_of_none[root]
        first_link[none + 1], option = first_link[none], option + 1
        for state in links.state[links.first_state[root] : links.first_state[root + 1]]:
            if count[state]:
                owners[option], option_chance[option] = state, chance[state]
                first_link[option + 1] = first_link[option] + count[state]
                count[state], option = first_link[option] + 1, option + 1
            else:
                option_chance[none] += chance[state]
        first_option[cause + 1] = option

    link_bit, strength = np.empty(total, np.intp), np.empty(total)
    for bit, node in enumerate(nodes):
        for link in range(links.first_link[node], links.first_link[node + 1]):
            owner = links.cause[link]
            if count[owner] and links.strength[link] > 0:
                link_bit[count[owner] - 1], strength[count[owner] - 1] = bit, links.strength[link]
                count[owner] += 1
    given = np.zeros(options), np.zeros((bits, 2))
    return Problem(
        leak,
        if_off,
        if_on,
        first_option,
        gate,
        option_chance,
        first_link,
        link_bit,
        strength,
        *given,
    ), owners


@inlined
def _run(links: Links, node: int, link: int, chance: Floats) -> tuple[int, float]:
    """The end of one root's links to a node, and the chance that the root switches the node on."""
    root, caused = links.root[links.cause[link]], 0.0
    while link < links.first_link[node + 1] and links.root[links.cause[link]] == root:
        caused += chance[links.cause[link]] * links.strength[link]
        link += 1
    return link, min(caused, 1.0)


@kernel
def _unfold(
    links: Links,
    reach: Ints,
    node: int,
    chance: Floats,
    given_leak: Floats,
    given: Floats,
    given_none: Floats,
) -> None:
    """The likelihoods of the causes that were folded into a node's leak, each beside all the others."""
    first = links.first_link[node]
    starts, caused = (
        np.empty(links.first_link[node + 1] - first + 1, np.intp),
        np.empty(links.first_link[node + 1] - first),
    )
    earlier, runs, so_far = np.empty(len(caused)), 0, links.leak[node]
    starts[0] = first
    while starts[runs] < links.first_link[node + 1]:
        starts[runs + 1], own = _run(links, node, starts[runs], chance)
        caused[runs] = own if _is_minor(links, reach, links.cause[starts[runs]]) else 0.0
        earlier[runs], so_far, runs = so_far, either(so_far, caused[runs]), runs + 1
    later = 0.0
    for run in range(runs - 1, -1, -1):
        if caused[run] > 0:
            others, later = either(earlier[run], later), either(later, caused[run])
            given_none[links.root[links.cause[starts[run]]]] = (1 - others) * given_leak[
                0
            ] + others * given_leak[1]
            for link in range(starts[run], starts[run + 1]):
                on = either(others, links.strength[link])
                given[links.cause[link]] = (1 - on) * given_leak[0] + on * given_leak[1]
