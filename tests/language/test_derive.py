import pytest

import kbdsl
from kbdsl.ir.derive import derive


def forms(text):
    return derive(kbdsl.loads(text))


def numbers(text, owner="d"):
    return {row.subject: (row.sens, row.fpr) for row in forms(text).frames[owner].rows}


@pytest.mark.parametrize(
    ("others", "fpr"),
    [
        ("finding f { base rate 0.2 }", (0.2 - 0.08) / 0.9),
        ("finding f\ndisease e { prior 0.5; frame { f sens 0.4 spec 0.8 } }", (0.3 - 0.08) / 0.9),
        ("finding f\ndisease e { prior 0.9; frame { f sens 0.4 } }\nexactly one of d, e", 0.4),
    ],
    ids=["base rate", "other rows", "exhaustive set"],
)
def test_a_missing_fpr(others, fpr):
    text = others + "\ndisease d { prior 0.1; frame { f sens 0.8 } }"
    assert numbers(text)["f"] == pytest.approx((0.8, fpr))


def test_numbers_that_disagree_never_prove_a_disease():
    text = "finding f { base rate 0.01 }\ndisease d { prior 0.1; frame { f sens 0.8 } }"
    assert numbers(text)["f"][1] > 0
    assert [note.code for note in forms(text).diagnostics] == ["row-clamped"]


def test_a_profile_becomes_a_frame():
    text = """finding a; finding b; finding c; finding e; finding g
    disease d { prior 0.2; profile {
      a occurs 0.9 confirms 0.6
      b occurs 0.5 confirms 0.1
      c confirms never
      e occurs 0.4
      g occurs 0.3 confirms always
    } }"""
    assert numbers(text) == {
        "a": pytest.approx((0.9, 0.15)),
        "b": (0.5, 0.5),
        "c": (0, 0),
        "g": (0.3, 0),
    }
    assert [(n.code, n.place.line) for n in forms(text).diagnostics] == [
        ("row-clamped", 4),
        ("row-left-out", 6),
    ]


def test_a_frame_becomes_a_profile():
    profile = forms("""finding a; finding b; finding smoker { risk factor }
    disease d { prior 0.2; frame {
      a sens 0.9 fpr 0.15; b sens 0.1 fpr 0.3; smoker sens 0.6 fpr 0.2
    } }""").profiles["d"]
    assert [(row.occurs, row.confirms) for row in profile.rows] == [
        (0.9, pytest.approx(0.6)),
        (0.1, None),
        (0.6, None),
    ]


def test_a_disease_without_a_prior_is_named():
    kb = kbdsl.loads("finding f\ndisease gout { profile { f occurs 0.5 confirms 0.5 } }")
    assert [model.backend for model in kbdsl.models(kb)] == ["cadiag"]
    with pytest.raises(kbdsl.KbError, match="`gout` has no `prior`"):
        kbdsl.compile(kb, "bn")


def test_overlapping_sets_are_refused_by_bn_alone():
    diseases = "\n".join(f"disease {name} {{ prior 0.1 }}" for name in "abc")
    kb = kbdsl.loads(diseases + "\nat most one of a, b\nat most one of b, c")
    assert [model.backend for model in kbdsl.models(kb)] == ["mb", "md", "cadiag"]
    with pytest.raises(kbdsl.KbError, match=r"of b, c.*of a, b"):
        kbdsl.compile(kb, "bn")


def test_a_category_keeps_its_frame_beside_a_member_with_a_profile():
    text = """finding f; finding g
    disease c { prior 0.3; frame { f sens 0.8 fpr 0.1 } }
    disease m { is a c; prior 0.1; profile { g occurs 0.8 confirms 0.2 } }"""
    assert list(forms(text).frames) == ["c", "m"]


def test_a_cluster_without_a_base_rate_is_noted():
    text = """finding z; cluster k { frame { z sens 0.9 fpr 0.1 } }
    disease d { profile { k occurs 0.5 confirms 0.6 } }"""
    assert ["`base rate`" in note.message for note in forms(text).diagnostics] == [True]
