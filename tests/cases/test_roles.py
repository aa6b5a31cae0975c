"""Findings that are called like the keys and columns that are no findings."""

import io
import json

import pytest

import kbdsl

KB = kbdsl.loads("""
finding id
finding diagnosis { one of made, flu }
finding slow "Intellectual disability" { also "ID" }
disease flu { prior 10%; frame { id sens 90% fpr 10%; diagnosis.made sens 60% fpr 20% } }
""")


@pytest.mark.parametrize(
    ("case", "chance"),
    [
        ({"id": True}, 0.5),
        ({"diagnosis": "made"}, 0.25),
        ({"ID": "p1", "diagnosis": "flu"}, 0.1),
        ({"id": "p1", "findings": {"id": True}, "diagnosis": "made"}, 0.5),
    ],
)
def test_a_declared_name_is_a_finding_unless_it_holds_the_gold_standard(case, chance):
    model, output = kbdsl.compile(KB, "mb"), io.BytesIO()
    assert model.diagnose(case).probabilities["flu"] == pytest.approx(chance)
    kbdsl.screen(model, [case], output)
    assert json.loads(output.getvalue())["diseases"][0]["probability"] == pytest.approx(chance)


@pytest.mark.parametrize("text", ["patient,id\np1,yes\n", '{"patient": "p1", "id": "yes"}'])
def test_another_column_may_hold_the_ids(write, text):
    [case] = kbdsl.read_cases(write("cases.txt", text), KB, id_column="patient")
    assert (case.id, case.findings) == ("p1", {"id": "yes"})


def test_a_table_says_that_it_takes_the_finding_for_its_ids(write):
    with pytest.warns(kbdsl.CaseWarning, match="not for the finding of that name"):
        list(kbdsl.read_cases(write("cases.csv", "id,slow\n1,1\n"), KB))
