"""Exclusive diseases as the states of one root.

A state's weight is its prior times P(finding given state) for every finding. Dividing each by what
a state without a row would get, the *background*, changes no posterior and leaves exactly the
sparse product that MB computes, with the background in place of `fpr`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from kbdsl import graphs
from kbdsl.backends.stored import ExclusiveRoot
from kbdsl.cases.closure import ROUNDING
from kbdsl.ir.arrange import Arranger
from kbdsl.ir.forms import Frame, Row

_MOST = 0.99  # of its parent's background, for a kind; at 1 its absence would be impossible


def exclusive_root(
    arranger: Arranger, frames: Sequence[Frame], exhaustive: bool
) -> tuple[ExclusiveRoot, list[Frame]]:
    """The root, and the frames of its states: one more if the patient may have none of them.

    Rows that a state needs but the author did not write have line 0, and explain nothing.
    """
    total = math.fsum(frame.prior or 0 for frame in frames)
    if not exhaustive and total < 1 - ROUNDING:
        frames = [*frames, Frame(f"none of the set of {frames[0].owner}", 1 - total, "", ())]
        total = 1
    priors = {frame.owner: (frame.prior or 0) / total for frame in frames}
    rows_on: dict[str, dict[str, Row]] = {}
    for frame in frames:
        for row in frame.rows:
            rows_on.setdefault(row.subject, {})[frame.owner] = row
    background = {subject: _leftover(rows, priors, total) for subject, rows in rows_on.items()}

    certain = [s for s, rate in background.items() if rate in (0, 1) and _has_fpr(rows_on[s])]
    completed = []
    for frame in frames:
        if added := list(_missing_rows(arranger, frame, background, certain)):
            for row in added:
                rows_on[row.subject][frame.owner] = row
            frame = replace(frame, rows=arranger.arrange([*frame.rows, *added]))
        completed.append(frame)

    for subject, rows in rows_on.items():
        if len(rows) == len(priors):  # any number would do; the mean keeps sums below 1
            mean = math.fsum(priors[state] * row.sens for state, row in rows.items())
            background[subject] = min(max(mean, ROUNDING), 1 - 1e-9)
    _share_under_parents(arranger, background, rows_on, priors)
    return ExclusiveRoot(priors, dict(sorted(background.items()))), completed


def _has_fpr(rows: Mapping[str, Row]) -> bool:
    return any(row.sens or row.fpr for row in rows.values())


def _leftover(rows: Mapping[str, Row], priors: Mapping[str, float], total: float) -> float:
    """P(subject) in the states without a row: what is left of the base rate, within a floor."""
    rated = {state: row for state, row in rows.items() if row.sens or row.fpr}
    rest = 1 - math.fsum(priors[state] for state in rows)
    if not rated or len(rows) == len(priors):
        return 0.5 if rated else 0.0
    rest = max(rest, ROUNDING)
    implied = [row.base_rate(priors[state] * total) for state, row in rated.items()]
    smallest = min(row.fpr for row in rated.values())
    floor = min(max((max(implied) - min(implied)) / rest, smallest / 100), smallest, 0.5)
    rate = math.fsum(implied) / len(implied)
    left = rate - math.fsum(priors[state] * row.sens for state, row in rated.items())
    return min(max(left / rest if left > ROUNDING * rate else 0.0, floor), 1 - floor)


def _missing_rows(
    arranger: Arranger, frame: Frame, background: Mapping[str, float], certain: list[str]
) -> Iterator[Row]:
    """Where a state cannot do without a row: the background is 0 or 1, which nothing can be
    divided by, or the state lists a rival of the subject, and so has less room for it."""
    sens = {row.subject: row.sens for row in frame.rows}
    listed = set(sens)
    for number in sorted({group for s in listed for group in arranger.groups_of.get(s, ())}):
        group = arranger.groups[number]
        lacking = [s for s in group if s in background and s not in sens]
        if lacking and not any(arranger.overlaps([*sens, *lacking])):
            room = max(1 - math.fsum(sens.get(subject, 0) for subject in group), 0)
            wanted = math.fsum(background[subject] for subject in lacking)
            sens |= {s: background[s] * (room / wanted if wanted > room else 1) for s in lacking}
    sens |= {subject: background[subject] for subject in certain if subject not in sens}
    return (Row(s, rate, rate, 0, derived=True) for s, rate in sens.items() if s not in listed)


def _share_under_parents(
    arranger: Arranger,
    background: dict[str, float],
    rows_on: Mapping[str, Mapping[str, Row]],
    priors: Mapping[str, float],
) -> None:
    """States share what is left of a kind in proportion to how often they show its parent."""
    surplus: dict[str, float] = {}  # Σ prior × (P(subject given state) / background - 1)
    rarest: dict[str, str] = {}  # the parent whose ratio a state without a row takes over

    def extra(state: str, subject: str) -> float:
        while state not in rows_on[subject] and subject in rarest:
            subject = rarest[subject]
        row = rows_on[subject].get(state)
        return priors[state] * (row.sens / background[subject] - 1) if row else 0.0

    parents = arranger.vocabulary.parents
    for subject in arranger.vocabulary.depth:
        if not background.get(subject):
            continue
        above = graphs.reachable(
            parents.get(subject, ()), lambda n: () if background.get(n) else parents.get(n, ())
        )
        inherited = 0.0
        if known := [name for name in above if background.get(name)]:
            parent, rows = min(known, key=background.__getitem__), rows_on[subject]
            rest = 1 - math.fsum(priors[state] for state in rows)
            inherited = surplus[parent] - math.fsum(extra(state, parent) for state in rows)
            rarest[subject], shares = parent, rest + inherited
            if len(rows) < len(priors) and min(rest, shares) > ROUNDING:
                background[subject] *= rest / shares
            background[subject] = min(background[subject], _MOST * background[parent])
        surplus[subject] = inherited + math.fsum(extra(s, subject) for s in rows_on[subject])
