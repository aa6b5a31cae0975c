"""Which of a case's present findings the diseases account for."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kbdsl import graphs
from kbdsl.arrays import Bools, Bytes, Floats, Ints
from kbdsl.cases.closure import PRESENT, UNCERTAIN
from kbdsl.ir.vocabulary import Kind

if TYPE_CHECKING:
    from kbdsl.backends.model import Model


def is_present(state: Bytes, low: Floats) -> Bools:
    """Present, or more likely present than not."""
    present: Bools = (state == PRESENT) | ((state == UNCERTAIN) & (low >= 0.5))
    return present


class Coverage:
    def __init__(self, model: "Model", state: Bytes, low: Floats) -> None:
        self.model, self.vocabulary = model, model.vocabulary
        self.present = is_present(state, low)

    def unexplained(self, reported: Ints) -> list[str]:
        explained = np.zeros_like(self.present)
        for disease in reported.tolist():
            explained[self.model.explained[disease]] = True
        return self._outside(set(self._names(explained & self.present)))

    def omitted(self, subjects: set[str]) -> list[str]:
        return self._outside(subjects)

    def taken_in_turn(self, diseases: list[int]) -> Iterator[list[str]]:
        """For each disease, the present findings that it explains and no earlier one does."""
        left = self.present.copy()
        for disease in diseases:
            own = self.model.explained[disease]
            yield [self.vocabulary.concepts[number].name for number in np.sort(own[left[own]])]
            left[own] = False

    def _outside(self, covered: set[str]) -> list[str]:
        """The notable findings that are not covered: themselves or through an ancestor."""
        vocabulary, present = self.vocabulary, set(self._names(self.present))

        def below(name: str) -> list[str]:
            return [kind for kind in vocabulary.children.get(name, ()) if kind in present]

        reached = set(graphs.reachable(covered & present, below))
        return [name for name in self._notable if name not in reached]

    @cached_property
    def _notable(self) -> list[str]:
        """The present findings that call for an explanation. A kind stands for its ancestors."""
        concepts = [self.vocabulary.concepts[n] for n in self.present.nonzero()[0].tolist()]
        general = {parent for concept in concepts for parent in concept.parents}
        explicable, index = self.model.explicable, self.vocabulary.index
        return [
            concept.name
            for concept in concepts
            if concept.name not in general and not concept.risk_factor
            if concept.kind is Kind.FINDING
            or (concept.kind is not Kind.DISEASE and explicable[index[concept.name]])
        ]

    def _names(self, mask: Bools) -> list[str]:
        return [self.vocabulary.concepts[number].name for number in mask.nonzero()[0].tolist()]
