import csv
from pathlib import Path

import pytest

import kbdsl
from tests.exports.peers import by_pyagrum

KB = """
finding cough "=1+1"
finding fever { one of none, high }
finding rash
disease flu { prior 0.2; frame { cough sens 0.8 fpr 0.3; fever.high sens 0.6 fpr 0.1 } }
disease measles { prior 0.1; frame { cough sens 0.7 fpr 0.37; rash sens 0.9 fpr 0 } }
"""
CASES = "id,cough,fever,rash\na,no,none,\nb,0.8,high,no\nc,maybe?,,\nd,,,\nd,,,yes\n"


@pytest.fixture
def compiled(cli, write):
    write("a.kb", KB)
    write("cases.csv", CASES)
    return lambda backend, *rest: cli("compile", "a.kb", "--to", backend, "-o", *rest)


@pytest.mark.parametrize(
    "case",
    [
        ["--case", "cases.csv", "--case-id", "b"],
        ["--absent", "rash", "--set", "cough=0.8", "--set", "fever=high"],
        ["--absent", "rash,gout", "--set", "cough=0.8", "--set", "fever=high", "--ignore-unknown"],
    ],
)
def test_the_network_of_a_case_comes_with_its_evidence(compiled, case):
    run = compiled("bn", "b.bif", *case)
    assert (run.exit_code, run.stdout) == (0, "")
    assert "Enter as evidence: cough_evidence=present and fever=high." in run.stderr
    assert ("ignored `gout`" in run.stderr) == ("--ignore-unknown" in case)
    model = kbdsl.compile(kbdsl.loads(KB), "bn")
    expected = model.diagnose({"cough": 0.8, "fever": "high", "rash": False}).probabilities
    found = by_pyagrum("b.bif", model.diseases, {"cough_evidence": "present", "fever": "high"})
    assert found == pytest.approx(dict(expected), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "start"),
    [("n.XMLBIF", "<?xml"), ("n.xdsl", "<?xml"), ("n.bif", "network"), ("n.gv", "digraph")],
)
def test_the_extension_picks_the_format(compiled, name, start):
    assert compiled("bn", name).exit_code == 0
    assert Path(name).read_text(encoding="utf-8").startswith(start)


def test_the_picture_of_a_case_shows_what_is_present_and_its_causes(compiled):
    assert compiled("bn", "n.dot", "--present", "rash").exit_code == 0
    picture = Path("n.dot").read_text(encoding="utf-8")
    assert '"measles" -> "rash"' in picture
    assert "flu" not in picture


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["bn", "n.net"], 2, "bn goes to .json, .xmlbif"),
        (["mb", "n.bif"], 2, "mb goes to .json or .csv"),
        (["bn", "n.json", "--present", "rash"], 2, "for one case"),
        (["bn", "n.bif", "--case", "cases.csv"], 2, "--case-id a"),
        (["bn", "n.bif", "--case", "cases.csv", "--case-id", "z"], 2, "has no case `z`"),
        (["bn", "n.bif", "--case", "cases.csv", "--case-id", "c"], 1, "maybe?"),
        (["bn", "n.bif", "--case", "cases.csv", "--case-id", "d"], 1, "several cases with the id"),
        (["bn", "n.bif", "--case", "cases.csv", "--present", "rash"], 2, "not both"),
        (["bn", "n.bif", "--case-id", "a"], 2, "--case names"),
        (["bn", "n.bif", "--stage", "x"], 2, "need a case"),
        (["bn", "n.bif", "--present", "couhg"], 1, "did you mean `cough`"),
        (["bn", "n.bif", "--present", "rash", "--absent", "measles"], 1, "probability 0"),
    ],
)
def test_a_refusal_keeps_the_old_file(compiled, write, arguments, status, message):
    old = write(arguments[1], "old")
    run = compiled(*arguments)
    assert (run.exit_code, old.read_text()) == (status, "old")
    assert message in run.stderr


def test_tables_hold_the_numbers_and_no_formula(compiled):
    def rows(backend):
        assert compiled(backend, "t.csv").exit_code == 0
        with Path("t.csv").open(encoding="utf-8") as stream:
            return {(row["disease"], row["finding"]): row for row in csv.DictReader(stream)}

    frames, relations = rows("mb"), rows("cadiag")
    cough = frames["flu", "cough"]
    assert cough["finding_label"] == "'=1+1"
    assert [float(cough[key]) for key in ("lr_present", "lr_absent")] == pytest.approx(
        [8 / 3, 2 / 7]
    )
    assert frames["measles", "rash"]["lr_present"] == "inf"
    assert float(relations["flu", "cough"]["confirms"]) == pytest.approx(0.4)
