import math
from itertools import pairwise

import pytest

from tests.hpo.conftest import CATARACT, EYE, POLAR, RASH, SEIZURE, SQUINT, TREMOR, row


def test_bn_gets_the_documented_ratio(posterior):
    caused = 1 - math.exp(-0.2 * 0.8 / math.sqrt(1.8))  # 7/8 shrinks to 0.8
    by_chance = 1 - math.exp(-150 * ((caused + 0.3) / 1000) ** 1.5)
    ratio = 1.5 * (1 - caused + caused / by_chance) ** 0.4
    p = posterior({RASH: True}, [row(1, RASH, "7/8"), row(2, SEIZURE), row(3, TREMOR)])
    assert p[1] / p[2] == pytest.approx(ratio, rel=0.005)


def test_a_more_frequent_feature_says_more(posterior):
    spellings = ["20/20", "HP:0040281", "1/1", "", "30%", "HP:0040283", "HP:0040284"]
    rows = [row(n, RASH, text) for n, text in enumerate(spellings)]
    p = posterior({RASH: True}, [*rows, row(7, SEIZURE)])
    assert all(p[more] > p[less] for more, less in pairwise(range(8)))


def test_the_annotated_term_says_more_than_a_relative_and_that_more_than_nothing(posterior):
    rows = [row(1, CATARACT), row(2, POLAR), row(3, SQUINT), row(4, RASH)]
    p = posterior({CATARACT: True}, rows)
    assert p[1] > p[2] > p[3] > p[4]


@pytest.mark.parametrize(
    "denial", [{"frequency": "0/7"}, {"qualifier": "NOT"}, {"frequency": "HP:0040285"}]
)
def test_a_denied_term_counts_against_and_implies_nothing(posterior, denial):
    rows = [row(1, RASH), row(1, CATARACT, **denial), row(2, RASH), row(3, CATARACT)]
    p = posterior({CATARACT: True}, rows)
    assert p[1] / p[2] == pytest.approx(0.5, rel=0.01)
    p = posterior({EYE: True}, rows)
    assert p[1] == pytest.approx(p[2])


def test_a_denial_gives_way_to_a_kind_that_is_a_feature(posterior):
    rows = [row(1, POLAR), row(1, CATARACT, "0/7"), row(2, POLAR), row(3, RASH)]
    p = posterior({CATARACT: True}, rows)
    assert p[1] == pytest.approx(p[2])
    assert p[1] > p[3]


def test_an_excluded_feature_counts_against_without_ruling_out(posterior):
    rows = [row(1, SEIZURE), row(1, TREMOR, "100%"), row(2, SEIZURE), row(2, SQUINT, "100%")]
    before, after = (posterior({SEIZURE: True} | more, rows) for more in ({}, {TREMOR: False}))
    assert 0.1 < after[1] < 0.95 * before[1]


def test_a_subset_keeps_the_odds_of_the_whole(posterior):
    case = {POLAR: True, SEIZURE: True}
    whole, part = posterior(case), posterior(case, diseases=["1", "3"])
    assert part[1] / part[3] == pytest.approx(whole[1] / whole[3], rel=0.01)
