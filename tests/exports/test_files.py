"""Each format, read back by the tools that it is for."""

import json
import shutil
import subprocess
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

import kbdsl
from kbdsl.export import save_network
from tests.exports.peers import by_pgmpy, by_pyagrum

readwrite = pytest.importorskip("pgmpy.readwrite")

LABEL = r"<b>a=b</b> &amp; \"c\" \\N }; /* 5% ]]> \\"
AWKWARD = f"""
finding table "{LABEL}"
finding Table
finding table_
finding defaulted
finding 発熱 "熱\u202e\x01\ufffe"
finding 咳
finding _x
finding tiny
finding grade {{ one of 0, 007, slack, other, default, é, e }}
finding size {{ term small "<5" to 5; term large ">5" from 6 }}
finding pain_caused
finding pain
finding colic {{ is a pain }}
at most one of Sjögren, Sjogren
disease Sjögren "{LABEL}" {{
  prior 0.1
  frame {{
    table sens 0.7 fpr 0.2; Table sens 0.2 fpr 0.1; 発熱 sens 0.6 fpr 0.3; pain sens 0.8 fpr 0.3
    grade.0 sens 0.2 fpr 0.1; grade.é sens 0.3 fpr 0.1; size.small sens 0.6 fpr 0.3
  }}
}}
disease Sjogren {{
  prior 0.2
  frame {{ table_ sens 0.7 fpr 0.1; 咳 sens 0.9 fpr 0.3; table sens 0.3 fpr 0.25 }}
}}
disease network {{
  prior 0.05
  frame {{
    table sens 0.5 fpr 0.23; defaulted sens 0.9 fpr 0.4; _x sens 0.2 fpr 0.5
    tiny sens 1e-9 fpr 1e-11
    grade.é sens 0.4 fpr 0.1; size.large sens 0.5 fpr 0.2; pain sens 0.6 fpr 0.3
    colic sens 0.4 fpr 0.1; pain_caused sens 0.3 fpr 0.2
  }}
}}
disease probability {{
  prior 0.3
  frame {{ pain sens 0.1 fpr 0.4; table sens 0.4 fpr 0.2; tiny sens 3e-11 fpr 4e-11 }}
}}
"""
CASE = {
    **{"table": 0.8, "Table": False, "table_": True, "defaulted": True, "発熱": True, "咳": False},
    **{"_x": True, "tiny": True, "grade": "é", "size": 2, "colic": True, "pain_caused": False},
}
READERS = {".xmlbif": "XMLBIFReader", ".bif": "BIFReader", ".xdsl": "XDSLReader"}


@pytest.fixture(scope="module")
def model():
    return kbdsl.compile(kbdsl.loads(AWKWARD), "bn")


@pytest.mark.parametrize("of_case", [False, True])
@pytest.mark.parametrize(
    ("suffix", "peer", "within"),
    [
        (".xmlbif", "pgmpy", 1e-9),
        (".bifxml", "pyagrum", 1e-9),
        (".bif", "pgmpy", 1e-9),
        (".bif", "pyagrum", 1e-6),  # which it reads at single precision
        (".xdsl", "pgmpy", 1e-9),
    ],
)
def test_peers_read_the_posteriors_back(model, tmp_path, suffix, peer, within, of_case):
    network, path = model.to_network(CASE if of_case else None), tmp_path / f"net{suffix}"
    hard, virtual = (network.observed, {}) if of_case else model.lower(CASE)
    nodes, states = save_network(network, path)
    hard = {nodes[name]: states[name][state] for name, state in hard.items()}
    virtual = {nodes[n]: dict(zip(states[n].values(), v.values())) for n, v in virtual.items()}
    expected = {nodes[name]: p for name, p in model.diagnose(CASE).probabilities.items()}
    if peer == "pgmpy":
        net = getattr(readwrite, READERS[suffix])(str(path)).get_model()
        assert set(net.nodes) == set(nodes.values())
        found = by_pgmpy(net, expected, hard, virtual)
    else:
        found = by_pyagrum(path, expected, hard, virtual)
    assert found == pytest.approx(expected, abs=within)


def test_names_change_only_where_they_must(model, tmp_path):
    network = model.to_network()
    assert all(a == b for a, b in save_network(network, tmp_path / "n.xmlbif").nodes.items())
    nodes, states = save_network(network, tmp_path / "n.bif")
    assert [nodes[n] for n in ("Sjogren", "Sjögren", "table_", "pain_caused", "pain:caused")] == [
        *("Sjogren", "Sjogren_2", "table_", "pain_caused", "pain_caused_2")
    ]
    assert states["grade"]["0"] == "0"
    assert save_network(network, tmp_path / "n.xdsl").states["grade"]["0"] == "x0"


def test_files_hold_the_labels_and_the_way_back(model, tmp_path):
    label = model.vocabulary["Sjögren"].label
    for suffix in READERS:
        kbdsl.save_model(model, tmp_path / f"n{suffix}")
    assert (tmp_path / "n.bif").read_bytes().isascii()
    net = readwrite.BIFReader(str(tmp_path / "n.bif"), include_properties=True).get_model()
    assert {key: unquote(text) for key, text in net.nodes["Sjogren_2"].items()} == {
        "label": label,
        "name": "Sjögren",
    }
    net = readwrite.XMLBIFReader(str(tmp_path / "n.xmlbif")).get_model()
    assert net.nodes["Sjögren"]["label"] == label.replace("=", "＝")
    notes = ElementTree.parse(tmp_path / "n.xdsl").findall("nodes/cpt[@id='Sjogren_2']/property")
    assert {note.get("id"): note.text for note in notes} == {"label": label, "name": "Sjögren"}


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_labels_as_text(model, tmp_path):
    kbdsl.save_model(model, tmp_path / "n.dot")
    drawn = subprocess.run(["dot", "-Tjson", tmp_path / "n.dot"], capture_output=True, check=True)
    graph = json.loads(drawn.stdout)
    names = [node["name"] for node in graph["objects"]]
    texts = {
        node["name"]: " ".join(step["text"] for step in node["_ldraw_"] if step["op"] == "T")
        for node in graph["objects"]
    }
    assert texts["table"] == model.vocabulary["table"].label
    assert texts["発熱"] == "熱\ufffd\ufffd\ufffd"
    assert texts["network"] == "network prior 5%"
    into_pain = {names[e["tail"]] for e in graph["edges"] if names[e["head"]] == "pain"}
    assert into_pain == {"Sjögren", "network", "probability"}
