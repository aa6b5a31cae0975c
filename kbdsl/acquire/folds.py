"""Cross-validation: knowledge bases that have not seen the cases which they are tried on."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from kbdsl.acquire.learn import drafted, revised
from kbdsl.acquire.learn.claims import readable
from kbdsl.acquire.learn.records import gather
from kbdsl.arrays import ints
from kbdsl.cases.sources import as_cases
from kbdsl.cases.table import Cases
from kbdsl.diagnostics import CaseWarning, UsageError
from kbdsl.ir.knowledge import KnowledgeBase


def folds(
    cases: Any,
    k: int,
    into: KnowledgeBase | None = None,
    seed: int = 0,
    leave_out: Iterable[str] = (),
) -> Iterator[tuple[KnowledgeBase, Cases]]:
    """For each of `k` folds, what `learn` makes of the other folds, and the fold's own cases.

    Each diagnosis is dealt out evenly. Only the kinds of the columns and the lists of their values
    come from all the cases, so that every fold can be read.
    """
    records = gather(as_cases(cases), leave_out)
    if not 2 <= k <= len(records):
        raise UsageError(
            f"the number of folds must be from 2 to the {len(records):,} cases, not {k}"
        )
    if into:
        records = readable(records, into.vocabulary)
    shuffled = np.random.default_rng(abs(seed)).permutation(len(records)).tolist()
    dealt = ints(sorted(shuffled, key=lambda row: sorted(records.diagnoses[row])))
    for fold in range(k):
        held_out = np.sort(dealt[fold::k])
        rest = records.take(np.setdiff1d(dealt, held_out))
        learned = revised(rest, into) if into else drafted(rest)
        for message in learned.warnings if fold == 0 else ():  # a leak would flatter every fold
            warnings.warn(message, CaseWarning, 2)
        yield learned.kb, records.take(held_out).cases()
