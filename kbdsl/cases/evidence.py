"""What is known of a batch of cases.

Unrelated concepts form separate *blocks*, and in a large batch many cases show the same *pattern*
within a block. Evidence keeps each pattern once: column `k` of its arrays holds the k-th pattern
of every block. Back ends work on patterns, and `total` brings their numbers back to the cases.
In a small batch every case is simply its own pattern.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from kbdsl.arrays import Bytes, Floats, Ints, Ragged

Array = TypeVar("Array", bound=NDArray[Any])


class Sharing(NamedTuple):
    block: Ints  # of each concept
    pattern: Ints  # blocks × cases


@dataclass
class Evidence:
    low: Floats  # concepts × patterns
    high: Floats
    state: Bytes  # UNKNOWN, PRESENT, ABSENT or UNCERTAIN
    sharing: Sharing | None = None
    errors: dict[int, str] = field(default_factory=dict)  # by case
    ignored: tuple[str, ...] = ()  # unknown names that were skipped

    def __len__(self) -> int:
        return (self.sharing.pattern if self.sharing else self.state).shape[1]

    def per_case(self, values: Array, concepts: Ints) -> Array:
        """From concepts × patterns to cases × the given concepts."""
        chosen: Any = values[concepts]
        if self.sharing:
            block, pattern = self.sharing
            chosen = np.take_along_axis(chosen, pattern[block[concepts]], axis=1)
        result: Array = np.ascontiguousarray(chosen.T)  # type: ignore[assignment]
        return result

    def of_case(self, values: Array, case: int) -> Array:
        """From concepts × patterns to the concepts of one case."""
        if self.sharing:
            block, pattern = self.sharing
            return values[np.arange(len(block)), pattern[block, case]]  # type: ignore[return-value]
        return values[:, case]  # type: ignore[return-value]

    def one(self, case: int) -> "Evidence":
        low, high = self.of_case(self.low, case), self.of_case(self.high, case)
        return Evidence(low[:, None], high[:, None], self.of_case(self.state, case)[:, None])

    def total(
        self,
        concept: Ints,
        pattern: Ints,
        target: Ints,
        weight: Floats,
        width: int,
        combine: np.ufunc = np.add,
    ) -> Floats:
        """Cases × `width`: for each target, the weights of the patterns that each case shows."""
        if not self.sharing:
            return _combined(pattern, target, weight, (len(self), width), combine)
        totals = np.zeros((len(self), width))
        shown = self.sharing.pattern
        by_block = Ragged.grouping(self.sharing.block[concept], len(shown))
        for block in np.flatnonzero(by_block.counts):
            own = by_block[block]
            shape = max(shown[block].max(), pattern[own].max()) + 1, width
            table = _combined(pattern[own], target[own], weight[own], shape, combine)
            combine(totals, table.take(shown[block], axis=0), out=totals)
        return totals

    def regroup(self, cases: Ints, group: Ints) -> tuple["Evidence", Ints]:
        """Some of the cases, sharing patterns only within a group; and each pattern's group."""
        patterns, groups = self.state.shape[1], int(group.max()) + 1
        arrays = self.low, self.high, self.state
        if not self.sharing:
            return Evidence(*(a[:, cases] for a in arrays)), group  # type: ignore[arg-type]
        block, shown = self.sharing.block, self.sharing.pattern[:, cases]
        if patterns * groups > len(cases):
            apart = (np.take_along_axis(a, shown[block], axis=1) for a in arrays)
            return Evidence(*apart), group  # type: ignore[arg-type]
        low, high, state = (np.tile(a, groups) for a in arrays)
        sharing = Sharing(block, shown + patterns * group)
        return Evidence(low, high, state, sharing), np.arange(groups).repeat(patterns)  # type: ignore[arg-type]


def _combined(
    row: Ints, column: Ints, weight: Floats, shape: tuple[int, int], combine: np.ufunc
) -> Floats:
    table = np.zeros(shape)
    combine.at(table.reshape(-1), row * shape[1] + column, weight)
    return table
