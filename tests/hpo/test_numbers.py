import math
import random
from itertools import pairwise

import pytest

from kbdsl.acquire.hpo.similar import suggested
from tests.hpo.conftest import (
    CATARACT,
    EYE,
    OBO,
    POLAR,
    RASH,
    SEIZURE,
    SQUINT,
    TREMOR,
    row,
)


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


def test_suggestions_match_brute_force():
    rng = random.Random(1)
    chances = {
        f"d{d}": {f"t{t}": rng.choice([0.1, 0.2]) for t in rng.sample(range(14), rng.randint(1, 3))}
        for d in range(300)
    }
    chances["alone"] = {"its own": 0.1}
    terms = {term for own in chances.values() for term in own}
    rarity = {t: math.log(302 / sum(t in own for own in chances.values())) for t in terms}
    vectors = {d: {t: c**0.5 * rarity[t] for t, c in own.items()} for d, own in chances.items()}

    def cosine(a, b):
        product = sum(value * b.get(term, 0) for term, value in a.items())
        return round(product / math.hypot(*a.values()) / math.hypot(*b.values()), 9)

    for code, found in zip(chances, suggested(chances, list(chances)), strict=True):
        alike = {d: cosine(vectors[code], vectors[d]) for d in chances if d != code}
        least = sorted(alike.values())[-20]
        near = [chances[d] for d, value in alike.items() if value >= least and value]
        count = max(len(near), 20)
        agreed = [term for term in terms if 5 * sum(term in own for own in near) >= count]
        assert found == pytest.approx({t: sum(n.get(t, 0) for n in near) / count for t in agreed})


def test_a_disease_borrows_from_similar_ones_unless_it_denies_the_term(imported):
    others = [f"HP:8{number:06}" for number in range(100)]
    obo = OBO + "".join(f"\n[Term]\nid: {code}\nis_a: HP:0000118\n" for code in others)
    rows = [row(100 + number, others[number % 100]) for number in range(1000)]
    rows += [row(number, term) for number in range(10, 30) for term in (SEIZURE, POLAR)]
    rows += [row(1, SEIZURE), row(2, SEIZURE), row(2, CATARACT, "0/4")]

    def frame(number, **options):
        text = imported(rows, obo, diseases=str(number), **options).text
        return text.partition("frame {")[2]

    assert "polar_cataract" in frame(1).partition("similar diseases")[2]
    assert "polar_cataract" not in frame(2)
    assert "cataract" not in frame(1, annotated_only=True)
