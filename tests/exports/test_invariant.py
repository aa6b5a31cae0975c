"""The exported networks give BN's posteriors in pgmpy and pyAgrum, with every construct."""

from random import Random

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import kbdsl
from kbdsl.diagnostics import CaseError
from kbdsl.export import save_network
from tests.backends import generate
from tests.exports.peers import by_pgmpy, by_pyagrum

randoms = st.integers(0, 2**32).map(Random)
STATED = ["d0", "d2", "inner", "outer", "triad", "side.left", "group", "pair"]
MORE = """
finding sex { one of male, female; risk factor }
finding hb { term low to 12 when sex.female; term low to 13 when sex.male }
finding size { term big from 5; term huge from 10 }
finding left_ache { is a side.left }
disease group
disease pair
"""


def drawn(random):
    """A model and a case, with some constructs beside those of `generate`."""
    lines = generate.knowledge_base(
        random,
        diseases=random.choice([3, 5]),
        related=True,
        sets=random.random() < 0.5,
        certain=random.random() < 0.4,
    )
    subjects = ["sex.male", "hb.low", "left_ache", "side.both", "inner"]
    for name in ("e0", "e1", "e2"):
        size = random.choice(["size.big", "size.huge"])
        rows = generate.frame(random, [*subjects, "f0", "pain", size], 5, False)
        category = "group" if name == "e2" else "pair"
        lines.append(f"disease {name} {{ prior 0.1; is a {category}; {rows} }}")
    lines += [MORE, "at most one of pair, e2; at most one of e0, e1" * (random.random() < 0.3)]
    findings = generate.case(random, stated=STATED)
    extra = {"sex": "male", "hb": 12.5, "size": random.choice([1, 7, 12]), "left_ache": True}
    findings |= {name: value for name, value in extra.items() if random.random() < 0.3}
    findings |= {name: 0.7 for name in ("inner", "outer") if random.random() < 0.1}
    return kbdsl.compile(kbdsl.loads("\n".join(lines)), "bn"), findings


def accepted(random):
    model, findings = drawn(random)
    (result,) = model.diagnose_many([findings])
    assume(not result.error)
    return model, findings, pytest.approx(dict(result.probabilities), abs=1e-9)


def lowered(model, findings):
    try:
        return model.lower(findings)
    except CaseError as error:
        assert {"inner", "outer"} <= findings.keys() and "cannot hold without" in str(error)
        return assume(False)


@settings(max_examples=80)
@given(randoms)
def test_pyagrum_agrees(tmp_path, random):
    model, findings, expected = accepted(random)
    path, own = tmp_path / "net.bifxml", model.to_network(findings)
    save_network(own, path)
    assert by_pyagrum(path, model.diseases, own.observed) == expected
    save_network(model.to_network(), path)
    assert by_pyagrum(path, model.diseases, *lowered(model, findings)) == expected


@settings(max_examples=10)
@given(randoms)
def test_pgmpy_agrees(random):
    model, findings, expected = accepted(random)
    own = model.to_pgmpy(findings)
    assert by_pgmpy(own, model.diseases, own.graph["evidence"]) == expected
    assert by_pgmpy(model.to_pgmpy(), model.diseases, *lowered(model, findings)) == expected


@settings(max_examples=30)
@given(randoms)
def test_every_column_is_a_distribution(random):
    model, findings, _ = accepted(random)
    for network in (model.to_network(), model.to_network(findings)):
        for node in network.nodes.values():
            assert node.table.min() >= 0
            assert np.abs(node.table.sum(axis=-1) - 1).max() < 1e-11


@settings(max_examples=40)
@given(randoms)
def test_plain_evidence_is_exact_for_findings_that_stand_alone(tmp_path, random):
    """With values, terms, risk factors, sets, and clusters that one frame lists."""
    lines = [f"finding {name}" for name in generate.FINDINGS] + [generate.RELATED]
    subjects = [*generate.FINDINGS, "smoker", "side.left", "side.right", "level.low", "level.high"]
    for number in range(5):
        rows = generate.frame(random, [*subjects, f"c{number}"], 7, True)
        lines.append(f"disease d{number} {{ prior {random.uniform(0.01, 0.2):.3f}; {rows} }}")
        lines.append(f"cluster c{number} {{ {generate.frame(random, subjects, 2, False)} }}")
    lines.append("at most one of d0, d1, d2" * (random.random() < 0.5))
    model = kbdsl.compile(kbdsl.loads("\n".join(lines)), "bn")
    states = dict.fromkeys([*generate.FINDINGS, "smoker"], ("absent", "present"))
    states |= {"side": ("left", "right", "both"), "level": ("low", "normal", "high")}
    plain = {name: random.choice(own) for name, own in states.items() if random.random() < 0.6}
    plain = {name: state for name, state in plain.items() if name in model.to_network().nodes}
    numbers = {"low": 1, "normal": 25, "high": 50}
    (result,) = model.diagnose_many([{name: numbers.get(s, s) for name, s in plain.items()}])
    assume(not result.error)
    kbdsl.save_model(model, tmp_path / "net.bifxml")
    found = by_pyagrum(tmp_path / "net.bifxml", model.diseases, plain)
    assert found == pytest.approx(dict(result.probabilities), abs=1e-9)
