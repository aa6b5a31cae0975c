import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbdsl
from kbdsl.acquire.learn import learn
from kbdsl.ir.vocabulary import Kind
from tests.learn.helpers import as_csv, as_rows, complaints, disease_for, draw, posteriors

DIAGNOSES = ["flu", "cold"] * 30
FEVER = draw(DIAGNOSES, {"flu": 0.8, "cold": 0.2})


def table(**columns):
    cycled = {name: (list(cells) * 60)[:60] for name, cells in columns.items()}
    return {"fever": FEVER, **cycled, "diagnosis": DIAGNOSES}


def learned(**columns):
    return learn(as_rows(table(**columns)))


@pytest.mark.parametrize(
    ("cells", "kind", "parts"),
    [
        (["Y", "no", "TRUE", "-", "1.0", "NA", "pos"], Kind.FINDING, ""),
        ([0, 1, None], Kind.FINDING, ""),
        (["x", "y", "y"], Kind.CHOICE, "x y"),
        (["Mild", "mild", "mild", "none", "?"], Kind.CHOICE, "mild none"),
        (["<5", ">5", ">5"], Kind.CHOICE, "gt_5 lt_5"),
        (["AA", "Aa", "aa"], Kind.CHOICE, "aa aa_2 aa_3"),
        (["-", "+", "++"], Kind.CHOICE, "minus plus plus_plus"),
        (["5-9", "10-14", "0-4"], Kind.CHOICE, "_0_4 _10_14 _5_9"),
        ([0, 1, "3.0"], Kind.MEASUREMENT, "0 1 3"),
        ([-1.5, 2.5, 2.5], Kind.MEASUREMENT, "high low"),
    ],
)
def test_kinds_of_column(cells, kind, parts):
    concept = learned(c=cells).kb.vocabulary["c"]
    assert concept.kind is kind
    assert sorted(part.removeprefix("c.") for part in concept.parts) == parts.split()


@pytest.mark.filterwarnings("ignore::kbdsl.CaseWarning")
def test_a_laboratory_column_keeps_its_unit_its_bounds_and_its_odd_cells():
    cells = [f"{n + 100 * (d == 'flu')} mg/L" for n, d in enumerate(DIAGNOSES)]
    result = learned(crp=["haemolysed", "<0.5 mg/L", *cells[2:]])
    assert [unit.name for unit in result.kb.vocabulary["crp"].units] == ["mg/L"]
    assert any("haemolysed" in warning for warning in result.warnings)
    assert posteriors(result.kb, {"crp": "<0.5"})["cold"] > 0.9
    assert posteriors(result.kb, {"crp": "haemolysed"})["cold"] == pytest.approx(0.5)


def test_a_cut_is_found_where_a_rare_disease_begins():
    tsh = np.random.default_rng(0).lognormal(0, 1, 3000).round(2)
    kb = learn(as_rows({"tsh": tsh, "diagnosis": np.where(tsh >= 10, "low", "well")})).kb
    top = kb.vocabulary["tsh.highest"].ranges[0]
    assert top.crisp[0] == pytest.approx(10, abs=0.3)
    assert top.rise[0] < top.crisp[0] < top.rise[1]


@pytest.mark.parametrize(
    "columns",
    [
        {"name": [f"Patient {n}" for n in range(60)]},
        {"record no": range(60)},
        {"site": ["north"]},
        {"seen": ["2020-01-05", "2020-02-11 08:30:00", "2021-03-01"]},
        {"seen": ["5.1.2020", "11/2/20", "1/3/2021"]},
        {"assay": ["NA"]},
        {"assay": [""]},
    ],
)
def test_useless_columns_are_not_learned_from_and_do_no_harm(columns, write):
    kb, [header] = learn(write("train.csv", as_csv(table(**columns)))).kb, columns
    assert kb.vocabulary["_".join(header.split())].ignored
    assert posteriors(kb, {"fever": "yes", header: "new"}) == posteriors(kb, {"fever": "yes"})


@pytest.mark.filterwarnings("ignore::kbdsl.CaseWarning")
def test_a_new_case_may_show_what_the_table_did_not():
    kb = learned(a=[0, 1, 2], rare=[0] * 6 + [1], colour=["red", "green", "blue"]).kb
    assert posteriors(kb, {"a": 3, "rare": 2, "colour": "teal"}) == posteriors(kb, {"a": 2})
    assert posteriors(kb, {"rare": "yes"}) == posteriors(kb, {"rare": 1})


@pytest.mark.parametrize("name", ["flu", "Flu", "Chest pain", "ER+", "3", "stage", "not", "ß"])
def test_a_column_may_be_named_like_a_diagnosis(name, write, cli):
    diagnoses = [name, "other"] * 30
    cells = draw(diagnoses, {name: 0.1, "other": 0.9})
    path = write("cases.csv", as_csv({name: cells, "diagnosis": diagnoses}))
    kb = learn(path).kb
    assert not complaints(kb, "error", "warning")
    assert 0.01 < posteriors(kb, {name.upper(): "yes"})[disease_for(kb, name)] < 0.3


def test_leaks_draw_a_warning_and_good_findings_do_not():
    result = learned(code=["J10", "J00"], antiviral=["a", "", "b", ""], noise="abc")
    assert [warning.split("`")[1] for warning in result.warnings] == ["code", "antiviral"]


AWKWARD = ["a", "A", "a b", "a_b", "a_b_2", "<5", "lt_5", "1", "1.0", "01", "-1", "1-2", "12", "y"]
AWKWARD += ["not", "frame", "x.y", '"', "\\", "#", "é", "c\nd", "-", "+", "1e400", "1e-320", "5%"]
texts = st.sampled_from(AWKWARD) | st.text(max_size=4).filter(str.isprintable)
numbers = (
    st.decimals(-9999, 9999, places=4)
    | st.integers(-3, 20)
    | st.sampled_from(["<2", ">=7", "trace"])
)
cells = st.lists(texts, min_size=1, max_size=12) | st.lists(numbers, min_size=1, max_size=30)


@settings(max_examples=40)
@given(
    st.dictionaries(texts.filter(str.strip), cells, max_size=3),
    st.lists(texts, max_size=3),
    st.sampled_from(["", "flu|cold", "cold"]),
)
def test_any_table_is_read_back_just_as_it_was_counted(columns, diagnoses, last):
    rows = as_rows(table(**columns))
    for row, diagnosis in zip(rows, [*diagnoses, last] * 3):
        row["diagnosis"] = diagnosis
    result = learn(rows)
    assert not complaints(result.kb, "error")
    assert len(kbdsl.models(result.kb)) == 4
    again = learn(rows, into=result.kb)  # which counts what `diagnose` sees
    assert not [warning for warning in again.warnings if "has no" in warning]
    counts = re.findall(r"# (\d+ of [1-9]\d*), .*# records: sens (\d+ of \d+)", again.text)
    assert counts
    assert all(first == second for first, second in counts)
