from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kbdsl
from kbdsl.tools.testing import run_tests

# With `cough`, flu has the odds 1/4 × 8 = 2, and a cold 1/4 × 4 = 1.
KB = """
stage history
stage lab
finding cough
finding dry_cough { is a cough }
finding rash
finding swab { stage lab }
disease viral
disease flu { is a viral; prior 20%; frame { cough sens 80% fpr 10%; swab sens 90% fpr 0% } }
disease cold { is a viral; prior 20%; frame { cough sens 40% fpr 10% } }
disease measles { prior 1%; frame { rash sens 100% fpr 1% } }
"""
FUZZY = "finding a; disease d { profile { a occurs 0.9 confirms 0.6 } }\n"


def trial(steps, kb=KB, **options):
    (report,) = run_tests(kbdsl.loads(f'{kb}test "t" {{ {steps} }}'), **options)
    return report.trials[0]


def reach(tests, kb=KB):
    return run_tests(kbdsl.loads(kb + tests))[0].reach


def test_the_tour_passes(cli, tour):
    result = cli("test", tour)
    assert result.exit_code == 0
    assert "1 passed" in result.stdout
    assert "No test expects acute_pancreatitis" in result.stdout


@pytest.mark.parametrize(
    ("expectation", "backends"),
    [
        ("flu first", ["mb", "md", "bn", "cadiag"]),
        ("cold in top 2", ["mb", "md", "bn", "cadiag"]),
        ("flu above 1%", ["mb", "md", "bn"]),
        ("flu hypothesis", ["cadiag"]),
        ("flu above 1% with bn, cadiag", ["bn", "cadiag"]),
    ],
)
def test_an_expectation_runs_on_the_back_ends_that_suit_it(expectation, backends):
    found = trial(f"present cough; expect {expectation}")
    assert [check.backend for check in found.checks] == backends
    assert found.outcome == "passed"


@pytest.mark.parametrize(
    ("steps", "outcome"),
    [
        ("present cough; expect flu above 66% with mb", "passed"),
        ("present cough; expect flu above 67% with mb", "failed"),
        ("present cough; expect flu below 67% with mb", "passed"),
        ("present cough; expect flu above 2/3 with mb", "failed"),
        ("present cough; expect flu below 2/3 with mb", "failed"),
        ("present cough; expect cold first", "failed"),
        ("present cough; expect measles not generated", "passed"),
        ("absent rash; expect measles excluded", "passed"),
        ("absent rash; expect measles below 1e-12", "passed"),
        ("present swab; expect flu confirmed; expect viral confirmed", "passed"),
        ("present swab; expect flu hypothesis", "failed"),
        ("stage history; present swab; expect flu confirmed", "failed"),
        ("stage lab; present swab; expect flu confirmed", "passed"),
        ("swab = 0.5; expect flu hypothesis", "passed"),
        ("present cough; present cough; expect flu first", "passed"),
    ],
)
def test_outcomes(steps, outcome):
    assert trial(steps).outcome == outcome


def test_a_category_has_the_probability_of_any_member():
    assert (
        trial("expect viral above 35.9%; expect viral below 36.1%").outcome == "passed"
    )  # 1 − 0.8²
    (check,) = trial("present cough; expect viral above 90% with mb").checks
    assert (check.passed, check.actual) == (False, "it is 83.3%")
    assert check.reasons == ("viral stands for flu (66.7%) and cold (50%)",)


def test_a_tie_is_no_win():
    (check,) = trial("expect flu first with mb").checks
    assert not check.passed
    assert check.actual == "it has rank 2 (20%), tied with cold (20%)"


def test_what_cadiag_does_not_generate_has_no_rank():
    (check,) = trial("present cough; expect measles in top 10 with cadiag").checks
    assert not check.passed
    assert "no rank" in check.actual


def test_a_contradiction_meets_no_bound_and_has_no_rank():
    kb = "finding a; finding b; disease d { prior 1%; frame { a sens 1 fpr .1; b sens .5 fpr 0 } };"
    for outcome in ("above 0", "below 1", "first"):
        (check,) = trial(f"absent a; present b; expect d {outcome} with mb", kb).checks
        assert not check.passed
        assert "both proven and ruled out" in check.actual


def test_back_ends_that_cannot_be_fed_are_passed_over():
    (check,) = trial("present a; expect d first", FUZZY).checks
    assert (check.backend, check.passed) == ("cadiag", True)


@pytest.mark.parametrize(
    ("kb", "steps", "why"),
    [
        (FUZZY, "present a; expect d above 1%", "no `prior`"),
        (FUZZY, "present a; expect d first with bn, cadiag", "no `prior`"),
        (KB, "present swab; expect viral first", "categories are not ranked"),
        (KB, "present cough", "expects nothing"),
        (KB, "present cough; absent cough; expect flu below 1", "two values"),
        (KB, "present dry_cough; absent cough; expect flu below 1", "contradicts itself"),
        (KB, "cough = maybe; expect flu below 1", "not `maybe`"),
    ],
)
def test_what_cannot_be_checked_fails(kb, steps, why):
    found = trial(steps, kb)
    assert found.outcome == "failed"
    assert why in str(list(found.failures()))


def test_back_ends_that_were_not_asked_for_are_skipped():
    assert trial("present cough; expect flu confirmed", backends=["mb"]).outcome == "skipped"


@given(
    st.dictionaries(st.sampled_from(["cough", "rash", "swab"]), st.booleans()),
    st.sampled_from(["flu", "cold", "measles"]),
    st.sampled_from(["mb", "md", "bn", "cadiag"]),
)
def test_ranks_are_those_of_the_evaluation(findings, disease, backend):
    steps = [f"{'present' if value else 'absent'} {name}" for name, value in findings.items()]
    steps += [f"expect {disease} in top {n} with {backend}" for n in (1, 2, 3)]
    case = {"findings": findings, "diagnosis": disease}
    measures = kbdsl.evaluate(kbdsl.loads(KB), [case], backends=[backend], stages=["lab"]).results[
        -1
    ]
    passed = [check.passed for check in trial("; ".join(steps)).checks]
    assert passed == [measures.within(n) == 1 for n in (1, 2, 3)]


def test_a_failure_shows_expected_actual_and_why(cli, write):
    result = cli(
        "test", write("a.kb", KB + 'test "Cough" { present cough; expect cold first with mb }')
    )
    assert result.exit_code == 1
    assert (
        "a.kb:12:38: expected cold first with mb, but it has rank 2 (50%), behind flu (66.7%)"
        in result.stdout
    )
    assert "× 8       cough present: supports (a.kb:9)" in result.stdout


def test_a_row_is_reached_if_its_subject_is_known_and_its_disease_expected():
    found = reach("test { stage history; present dry_cough, swab; absent rash; expect flu first }")
    assert found.missed_diseases == ("cold", "measles")
    missed = {owner: list(rows) for owner, rows in found.missed_rows.items()}
    assert missed == {"cold": ["cough"], "flu": ["swab"], "measles": ["rash"]}


def test_reach_goes_into_clusters(tour):
    found = reach("test { absent dark_urine; expect cancer below 50% }", tour.read_text())
    assert "cancer" not in found.missed_rows
    assert list(found.missed_rows["cholestasis"]) == ["yellow_eyes"]


def test_coverage_lists_each_row_with_its_place(cli, write):
    result = cli(
        "test", write("a.kb", KB + "test { present cough; expect flu first }"), "--coverage"
    )
    assert "a.kb:9:70: flu: swab" in result.stdout


def test_one_broken_knowledge_base_does_not_stop_the_others(cli, write):
    write("kbs/bad.kb", "disease d { is a nothing }")
    write("kbs/good.kb", FUZZY + "test { present a; expect d first }")
    result = cli("test", "kbs", "--junit", "out.xml")
    assert result.exit_code == 1
    assert "1 passed" in result.stdout
    assert "unknown-name" in result.stderr
    counts = ElementTree.parse("out.xml").getroot().attrib
    assert (counts["tests"], counts["errors"], counts["failures"]) == ("2", "1", "0")


def test_titles_stay_text(cli, write):
    title = "<b>&amp; ]]> \x1b[31m \uffff"
    path = write("a.kb", f'{FUZZY}test "{title}" {{ present a; expect d confirmed }}')
    result = cli("test", path, "--junit", "out.xml", color=True)
    (case,) = ElementTree.parse("out.xml").iter("testcase")
    assert case.get("name") == "<b>&amp; ]]> \ufffd[31m \ufffd"
    assert "expected d confirmed with cadiag, but it is hypothesis" in case.find("failure").text
    assert "]]> \x1b" not in result.stdout


def test_match_picks_tests_by_title(cli, write):
    tests = 'test "Good" { present a; expect d first }; test "Bad" { expect d first }'
    path = write("a.kb", FUZZY + tests)
    assert [cli("test", path, "-k", text).exit_code for text in ("good", "bad", "ugly")] == [
        0,
        1,
        2,
    ]


def test_a_knowledge_base_without_tests_draws_a_warning(cli, write):
    result = cli("test", write("a.kb", KB))
    assert result.exit_code == 0
    assert "no test blocks" in result.stderr


def test_junit_never_replaces_a_knowledge_base(cli, write):
    assert cli("test", "--junit", write("a.kb", KB), write("b.kb", KB)).exit_code == 2
