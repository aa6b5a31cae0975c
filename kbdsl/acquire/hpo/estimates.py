"""From annotated frequencies to the chance that a term is recorded in a new patient.

A case lists a few of the disease's features, in words more or less specific than the annotations,
and some that have nothing to do with it. docs/hpo.md gives the formulas.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from kbdsl.acquire.hpo.annotations import Disease
from kbdsl.acquire.hpo.ontology import Ontology

# Chosen on published patients. Ranks change little around these values.
RECORDED = 0.2  # of a feature's frequency, before it is shared with the disease's other features
CHANCE, STEEPNESS = 20, 1.5  # common terms turn up by chance more than in proportion
TEMPER = 0.4  # the power of each likelihood ratio, since features are far from independent

_ONE_MORE = 0.3  # added to each term's total, so that one annotation does not make it a proof
_FEWEST_DISEASES = 1000  # a short file is no evidence that its terms are common
_DENIED = 0.5  # the likelihood ratio of a term that was looked for and never found
_TELLING = 1.2  # an ancestor with a smaller likelihood ratio is not worth a row
_VACUOUS = frozenset({"HP:0000001", "HP:0000118"})  # a row on these would explain every finding


class Estimates(Struct, frozen=True):
    frames: dict[str, dict[str, float]]  # each disease's `sens`, by term
    base_rates: dict[str, float]  # of each term that has a row


def estimate(
    ontology: Ontology, diseases: Mapping[str, Disease], chosen: Sequence[str]
) -> Estimates:
    """How common a term is comes from all diseases, so a subset keeps the ratios of the whole."""
    caused = {code: _caused(ontology, disease.features()) for code, disease in diseases.items()}
    totals = dict.fromkeys(ontology.terms, _ONE_MORE)
    for chances in caused.values():
        for term, chance in chances.items():
            totals[term] += chance
    count = max(len(diseases), _FEWEST_DISEASES)
    background = {
        term: -math.expm1(-CHANCE * (total / count) ** STEEPNESS) for term, total in totals.items()
    }
    frames = {code: _frame(diseases[code], caused[code], background) for code in chosen}
    return Estimates(frames, _base_rates(ontology, frames, background))


def _caused(ontology: Ontology, features: Mapping[str, float]) -> dict[str, float]:
    """The chance that a term, or a kind of it, is recorded because of the disease."""
    # Long lists of features come from more study as much as from more illness.
    recorded = RECORDED / math.sqrt(1 + sum(features.values()))
    expected: dict[str, float] = defaultdict(float)
    for feature, share in features.items():
        for term in ontology.lineage(feature):
            expected[term] += recorded * share
    return {term: -math.expm1(-mentions) for term, mentions in expected.items()}


def _frame(
    disease: Disease, caused: Mapping[str, float], background: Mapping[str, float]
) -> dict[str, float]:
    # A denial gives way where a kind of the term is a feature.
    ratios = {term: _DENIED for term in disease.annotations if term not in caused}
    for term, chance in caused.items():
        ratio = (1 - chance + chance / background[term]) ** TEMPER
        if term in disease.annotations or (ratio >= _TELLING and term not in _VACUOUS):
            ratios[term] = ratio
    return {term: float(f"{ratio * background[term]:.3g}") for term, ratio in ratios.items()}


def _base_rates(
    ontology: Ontology, frames: Mapping[str, Mapping[str, float]], background: Mapping[str, float]
) -> dict[str, float]:
    """The mean over the diseases, which is what leaves BN the background for those without a row.

    Such a disease shows the term as much more often as it shows the term's rarest parent.
    """
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    for code, frame in frames.items():
        for term, sens in frame.items():
            ratios[term][code] = sens / background[term]
    surplus = {term: sum(own.values()) - len(own) for term, own in ratios.items()}
    rates = {}
    for term, own in ratios.items():
        total = len(frames) + surplus[term]
        if above := [name for name in ontology.lineage(term)[1:] if name in ratios]:
            parent = min(above, key=background.__getitem__)
            total += surplus[parent] - sum(ratios[parent].get(code, 1) - 1 for code in own)
        rates[term] = background[term] * total / len(frames)
    return rates
