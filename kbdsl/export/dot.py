"""A picture of the network for Graphviz. It leaves out the inner nodes, which only do sums."""

from collections.abc import Iterator
from textwrap import wrap

from kbdsl import graphs
from kbdsl.backends.bn.discrete.network import BINARY, Network, Node
from kbdsl.export.spelling import fit_for_xml

_LOOKS = {
    "disease": 'shape=box, style="rounded,filled", fillcolor="#fde2cf"',
    "category": 'shape=box, style="rounded,dashed"',
    "set": 'shape=diamond, style=filled, fillcolor="#fde2cf"',
    "cluster": 'shape=hexagon, style=filled, fillcolor="#e8e0f5"',
    "finding": 'shape=box, style=filled, fillcolor="#dcebf7"',
}
_LINE, _LONGEST = 28, 200  # characters of a label


def lines(network: Network) -> Iterator[str]:
    nodes = network.nodes
    yield 'digraph kbdsl {\n  rankdir=LR; ranksep=1.2;\n  node [fontname="Helvetica"];\n'
    yield '  edge [color="#666666"];\n'
    for name, node in nodes.items():
        if node.role == "inner":
            continue
        observed = ", penwidth=2" * (name in network.observed)
        yield f'  "{name}" [label="{_label(network, node)}", {_LOOKS[node.role]}{observed}];\n'
        for above in graphs.reachable(
            node.parents, lambda n: nodes[n].parents if nodes[n].role == "inner" else ()
        ):
            if nodes[above].role != "inner":
                kind_of = " [style=dashed]" * (nodes[above].role == "finding")
                yield f'  "{above}" -> "{name}"{kind_of};\n'
    yield "}\n"


def _label(network: Network, node: Node) -> str:
    rows = wrap(fit_for_xml(node.label or node.name)[:_LONGEST], _LINE)  # it may go on to SVG
    if node.name in network.observed and node.states != BINARY:
        rows.append(f"= {network.observed[node.name]}")
    elif node.role == "disease" and not node.parents:
        rows.append(f"{100 * node.table[1]:.3g}%")
    return r"\n".join(map(_escaped, rows))


def _escaped(text: str) -> str:
    """Graphviz reads backslash codes and HTML entities even within quotes."""
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
