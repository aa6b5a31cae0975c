import json
from collections import Counter
from pathlib import Path

import pytest

import kbdsl
from kbdsl.acquire.folds import folds
from kbdsl.acquire.learn import learn
from tests.learn.helpers import as_csv, as_rows, draw, frame
from tests.learn.test_into import AUTHOR, RECORDS

CLASSES = [1, 1, 2] * 20
TABLE = {
    "Sample ID": [f"S{n}" for n in range(60)],
    "Fever": draw(CLASSES, {1: 0.9, 2: 0.1}),
    "CRP (mg/L)": [n / 4 + 10 * c for n, c in enumerate(CLASSES)],
    "Ward": ["north", "south"] * 30,
    "Class": CLASSES,
}


def test_what_is_learned_passes_check_and_reads_its_table(cli, write):
    write("cases.csv", as_csv(TABLE))
    result = cli("learn", "cases.csv", "--target", "class", "--leave-out", "ward", "-o", "out.kb")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "learned 2 diseases and 2 findings from 60 cases" in result.stderr
    assert "north" not in Path("out.kb").read_text()
    for command in (["check", "--strict"], ["fmt", "--check"]):
        assert cli(*command, "out.kb").exit_code == 0
    assert cli("diagnose", "out.kb", "cases.csv").exit_code == 0
    result = cli("evaluate", "out.kb", "cases.csv", "--target", "class", "--format", "json")
    assert [each["ner"] > 0.8 for each in json.loads(result.stdout)["results"]] == [True] * 4


def test_a_table_from_a_spreadsheet_gives_the_same(cli, write):
    clean = as_csv(TABLE)
    saved = "Export;;;;\r\n" + clean.replace(",", ";").replace(".", ",").replace("yes", "TRUE")
    paths = write("clean.csv", clean), write("saved.csv", saved.encode("utf-8-sig"))
    first, second = (cli("learn", path, "--target", "Class").stdout for path in paths)
    assert "disease diagnosis_1" in first
    assert first == second


def test_into_shows_disagreements_beside_the_source(cli, write):
    write("cases.csv", as_csv(RECORDS))
    result = cli("learn", "cases.csv", "--into", write("a.kb", AUTHOR), "-o", "b.kb")
    assert result.exit_code == 0
    assert "a.kb:12:17: warning[records-disagree]" in result.stdout
    assert Path("a.kb").read_text() == AUTHOR


@pytest.mark.parametrize(
    ("table", "options", "status", "message"),
    [
        ("a,class\n1,x\n0,y\n", [], 1, "no column of diagnoses; name one of `a` or `class`"),
        ("a,diagnosis\n1,x\n0,x\n", [], 1, "the same diagnosis"),
        ("a,diagnosis\n1,\n0,?\n", [], 1, "no case has a diagnosis"),
        ("a,diagnosis\n1,x\n1,y\n", [], 1, "`a` is the same in every case"),
        ("a,diagnosis\n1,x\n0,y,z\n", [], 1, "row 3"),
        ("age,diagnosis\n1,x\n0,y\n", ["--leave-out", "aeg"], 2, "did you mean `age`"),
        ("a,diagnosis\n1,x\n0,y\n", ["--keep-priors"], 2, "priors to keep"),
        ("a,diagnosis\n1,x\n0,y\n", ["-o", "cases.csv"], 2, "must end in .kb"),
        ("a,diagnosis\n1,flu\n", ["--into", "old.kb"], 1, "no column of the cases is a finding"),
        ("fever,diagnosis\n39,flu\n", ["--into", "old.kb"], 1, "row 2, column `fever`"),
        ("fever,diagnosis\n1,x\n", ["--into", "old.kb"], 1, "none of the diagnoses `x`"),
    ],
)
def test_bad_input_is_explained_and_loses_nothing(cli, write, table, options, status, message):
    cases, old = write("cases.csv", table), write("old.kb", AUTHOR)
    result = cli("learn", cases, "-o", old, *options)
    assert result.exit_code == status
    assert message in result.stderr
    assert (cases.read_text(), old.read_text()) == (table, AUTHOR)


def test_headers_that_differ_between_files_are_one_column(write):
    paths = write("a.csv", "Fever,diagnosis\ny,flu\n"), write("b.csv", "diagnosis,FEVER\ncold,n\n")
    assert list(frame(learn(paths).kb, "flu")) == ["fever"]


@pytest.mark.filterwarnings("ignore::kbdsl.CaseWarning")
def test_folds_are_stratified_disjoint_and_unseen(write):
    cases = kbdsl.read_cases(write("cases.csv", as_csv(TABLE)), target="class")
    seen = []
    for kb, fold in folds(cases, 4, leave_out=["Ward"]):
        assert Counter(case.diagnosis for case in fold) == {("1",): 10, ("2",): 5}
        assert kb.priors["diagnosis_1"].degree.value == 31 / 47
        assert not any(result.error for result in kbdsl.compile(kb, "mb").diagnose_many(fold))
        seen += [case.id for case in fold]
    assert sorted(seen) == sorted(case.id for case in cases)
    assert seen != [case.id for _, fold in folds(cases, 4, seed=1) for case in fold]


def test_folds_of_noise_do_no_better_than_chance():
    rows = [{"x": (n * 7919) % 101, "y": (n * n) % 83, "diagnosis": "ab"[n % 2]} for n in range(80)]
    right = [
        max(result.probabilities, key=result.probabilities.get) == case.diagnosis[0]
        for kb, fold in folds(rows, 4)
        for case, result in zip(fold, kbdsl.compile(kb, "mb").diagnose_many(fold))
    ]
    assert sum(right) < 52  # 40 and 2.7 standard deviations


def test_folds_can_revise_and_refuse_a_senseless_number():
    rows = as_rows(RECORDS | {"ward": ["a"] * 400})
    for kb, fold in folds(rows, 2, kbdsl.loads(AUTHOR)):
        assert frame(kb, "flu")["fever"].sens.value > 0.6
        assert not any(result.error for result in kbdsl.compile(kb, "mb").diagnose_many(fold))
    with pytest.raises(kbdsl.UsageError, match="from 2 to the 400 cases"):
        next(folds(rows, 1))


def test_folds_warn_of_a_leak():
    rows = [{"code": d.upper(), "diagnosis": d} for d in ("flu", "cold") * 20]
    with pytest.warns(kbdsl.CaseWarning, match="`code` may give the answer away"):
        list(folds(rows, 2))
