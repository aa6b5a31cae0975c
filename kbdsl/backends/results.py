"""Results, in one shape for every back end: views of the arrays of a batch."""

import math
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from msgspec import Struct, to_builtins

from kbdsl.arrays import Ints
from kbdsl.backends.coverage import Coverage
from kbdsl.backends.scores import Reason, Scores, Settings, Status, Verdicts
from kbdsl.cases.evidence import Evidence
from kbdsl.cases.readings import cell_text
from kbdsl.cases.table import Table
from kbdsl.diagnostics import CaseError, UsageError

if TYPE_CHECKING:
    from kbdsl.backends.bn.predict import Predictions
    from kbdsl.backends.model import Model
    from kbdsl.backends.questions import Suggestion

_KEPT_BYTES = 4096  # of evidence for each case; more is worked out again when it is asked for


@dataclass
class Batch:
    """One back end's work on one chunk of cases."""

    model: "Model"
    table: Table
    settings: Settings
    evidence: Evidence
    scores: Scores
    errors: dict[int, str]  # the refused cases, whose scores mean nothing

    def __len__(self) -> int:
        return len(self.table)

    def results(self, top: int | None = None) -> Iterator["Result"]:
        return (Result(self, row, top) for row in range(len(self)))


class Diagnosis(Struct, frozen=True, omit_defaults=True):
    """One disease in a result. The probability is None for CADIAG, and for a contradiction."""

    name: str
    probability: float | None = None
    status: str | None = None
    certainty: float | None = None
    support: float | None = None


class Round(Struct, frozen=True):
    """One round of minimal diagnosis."""

    disease: str
    probability: float
    explains: tuple[str, ...]


class Explanation(Struct, frozen=True):
    disease: str
    reasons: tuple[Reason, ...]  # the weightiest first
    verdicts: Verdicts
    omits: tuple[str, ...]  # present findings that the disease has no row on


class Result:
    """One case on one back end."""

    def __init__(self, batch: Batch, row: int, top: int | None = None) -> None:
        self.batch, self.row, self.top, self.model = batch, row, top, batch.model
        self.backend = batch.model.backend
        self.error = batch.errors.get(row)  # if the case was refused, all else raises this

    def __repr__(self) -> str:
        leading = self.error or ", ".join(diagnosis.name for diagnosis in self.diseases[:3])
        return f"<{self.backend} result for case {self.case}: {leading}>"

    @property
    def case(self) -> str:
        return cell_text(self.batch.table.ids[self.row])

    @property
    def scores(self) -> Scores:
        if self.error:
            raise CaseError(self.error)
        return self.batch.scores

    @cached_property
    def order(self) -> Ints:
        """The positions of the diseases, best first; equals in alphabetical order."""
        return (-self.scores.ranking(self.row)).argsort(kind="stable")[: self.top]

    @cached_property
    def probabilities(self) -> dict[str, float | None]:
        """Best first. None where a disease is both proven and ruled out."""
        if not self.model.gives_probabilities:
            raise UsageError("CADIAG gives certainties, not probabilities; see `diseases`")
        names = map(self.model.diseases.__getitem__, self.order.tolist())
        values = self.scores.degree[self.row][self.order].tolist()
        return {name: value if value == value else None for name, value in zip(names, values)}

    @cached_property
    def diseases(self) -> list[Diagnosis]:
        """Best first."""
        if self.model.gives_probabilities:
            return [Diagnosis(name, value) for name, value in self.probabilities.items()]
        scores: Any = self.scores
        columns = (
            a[self.row][self.order].tolist() for a in (scores.status, scores.degree, scores.support)
        )
        return [
            Diagnosis(self.model.diseases[number], None, _STATUS_NAMES[status], certainty, support)
            for number, status, certainty, support in zip(self.order.tolist(), *columns)
        ]

    @property
    def reported(self) -> list[str]:
        """The diseases above the threshold, selected, or confirmed or generated; best first."""
        order = Result(self.batch, self.row).order
        return [self.model.diseases[n] for n in order[self.scores.reported[self.row][order]]]

    @property
    def contradictions(self) -> list[str]:
        """The diseases that are both proven and ruled out; `verdicts` says how."""
        status, degree = self.scores.status, self.scores.degree[self.row]
        found = np.isnan(degree) if status is None else status[self.row] == Status.CONTRADICTION
        return [self.model.diseases[number] for number in found.nonzero()[0]]

    @property
    def margin(self) -> float:
        """How far an approximate probability may be off, by estimate; 0 if the result is exact."""
        return 0.0 if self.scores.margin is None else float(self.scores.margin[self.row])

    @property
    def exact(self) -> bool:
        return self.margin == 0

    @cached_property
    def rounds(self) -> list[Round]:
        """What MD selected, in order, and the findings that each took out of play."""
        scores, names = self.scores, self.model.diseases
        chosen = [] if scores.selected is None else scores.selected[self.row].tolist()
        chosen = [number for number in chosen if number >= 0]
        return [
            Round(names[number], float(scores.degree[self.row, number]), tuple(findings))
            for number, findings in zip(chosen, self._coverage.taken_in_turn(chosen))
        ]

    @property
    def selected(self) -> list[str]:
        return [each.disease for each in self.rounds]

    @property
    def unexplained(self) -> list[str]:
        """The most specific present findings that no reported disease explains."""
        return self._coverage.unexplained(self.scores.reported[self.row].nonzero()[0])

    def probability(self, name: str) -> float | None:
        """Of a disease, or of a category: that the patient has at least one of its members."""
        from kbdsl.backends.categories import probability

        return probability(self, name)

    @cached_property
    def predictions(self) -> "Predictions":
        """BN's probability of each unknown finding that the network has a number for."""
        from kbdsl.backends.bn.predict import predict

        return predict(self)

    def suggestions(self, n: int = 5, skip: Collection[str] = ()) -> "list[Suggestion]":
        """What to examine next, the best first. `skip` names findings that cannot be had."""
        from kbdsl.backends.suggest import suggest

        return suggest(self, n, skip)

    def explain(self, disease: str) -> Explanation:
        """Why a disease stands where it does."""
        number, scores = self._position(disease), self.scores.of_case(self.row)
        with np.errstate(divide="ignore", invalid="ignore"):
            reasons = self.model.reasons(self.evidence, scores, number)
        omits = self._coverage.omitted(self.model.subjects(number))
        return Explanation(disease, tuple(reasons), self.verdicts(disease), tuple(omits))

    def verdicts(self, disease: str) -> Verdicts:
        """The lines of reasoning that prove a disease or rule it out."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.model.verdicts(self.evidence, self._position(disease))

    @cached_property
    def evidence(self) -> Evidence:
        return self.batch.evidence.one(self.row)

    def to_dict(self, explain: bool = False, suggest: bool = False) -> dict[str, Any]:
        """A line of `kbdsl diagnose --format jsonl`."""
        if self.error:
            return {"case": self.case, "backend": self.backend, "error": self.error}
        record: dict[str, Any] = {"case": self.case, "backend": self.backend}
        if self.scores.margin is not None:
            record["exact"] = self.exact
            if not self.exact:
                record["error_estimate"] = self.margin
        if self.scores.selected is not None:
            record |= {"selected": self.selected, "rounds": list(map(_plain, self.rounds))}
        entries = zip(self.diseases, self.order.tolist())
        record["diseases"] = [self._entry(entry, number, explain) for entry, number in entries]
        record["unexplained"] = self.unexplained
        if suggest:
            record["suggestions"] = to_builtins(self.suggestions())
        return record

    def _entry(self, found: Diagnosis, number: int, explain: bool) -> dict[str, Any]:
        entry: dict[str, Any] = {"name": found.name}
        if found.status is None:
            entry["probability"] = found.probability
        else:
            entry |= {
                "status": found.status,
                "certainty": found.certainty,
                "support": found.support,
            }
        if self.model.is_derived(number):
            entry["derived"] = True
        if found.status == "contradiction" or (found.probability is None and not found.status):
            entry["contradiction"] = _plain(self.verdicts(found.name))
        if explain:
            why = self.explain(found.name)
            entry |= {"why": _plain(why.reasons), "verdicts": _plain(why.verdicts)}
            entry["omits"] = list(why.omits)
        return entry

    @cached_property
    def _coverage(self) -> Coverage:
        evidence = self.batch.evidence
        state = evidence.of_case(evidence.state, self.row)
        return Coverage(self.model, state, evidence.of_case(evidence.low, self.row))

    def _position(self, disease: str) -> int:
        if disease not in self.model.position:
            raise UsageError(f"`{disease}` is not a disease that {self.backend} scores")
        return self.model.position[disease]


_STATUS_NAMES = [str(status) for status in Status]


def _plain(value: Any) -> Any:
    """As JSON can hold it: an infinite weight becomes null."""
    if isinstance(value, Struct):
        return {name: _plain(getattr(value, name)) for name in value.__struct_fields__}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Results(Sequence[Result]):
    """The results of many cases, in their order."""

    def __init__(self, batches: Iterable[Batch], top: int | None) -> None:
        self.top = top
        self._chunks = [self._kept(batch) for batch in batches]
        self._ends = list(accumulate(map(len, self._chunks)))

    def _kept(self, batch: Batch) -> "Batch | list[Result]":
        """A batch whole, or, where that would fill the memory, only what is shown of each case."""
        if batch.evidence.low.nbytes <= _KEPT_BYTES * len(batch):
            return batch
        return [_Summary(result) for result in batch.results(self.top)]

    def __len__(self) -> int:
        return self._ends[-1] if self._ends else 0

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> list[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | list[Result]:
        numbers = range(len(self))
        if isinstance(index, slice):
            return [self[number] for number in numbers[index]]
        at = bisect_right(self._ends, numbers[index])
        chunk = self._chunks[at]
        row = numbers[index] - self._ends[at] + len(chunk)
        return chunk[row] if isinstance(chunk, list) else Result(chunk, row, self.top)

    def __iter__(self) -> Iterator[Result]:
        for chunk in self._chunks:
            yield from chunk if isinstance(chunk, list) else chunk.results(self.top)


class _Summary(Result):
    """A result that keeps its ranking, and diagnoses its case again if more is asked of it."""

    def __init__(self, whole: Result) -> None:
        self.row, self.top, self.model = 0, whole.top, whole.model
        self.backend, self.error = whole.backend, whole.error
        self._case, self._settings = whole.batch.table.case(whole.row), whole.batch.settings
        if not self.error:
            self._margin = whole.margin
            if self.model.gives_probabilities:
                self.probabilities = whole.probabilities
            else:
                self.diseases = whole.diseases

    @cached_property
    def batch(self) -> Batch:  # type: ignore[override]
        return self.model.run(Table.of([self._case]), self._settings)

    @property
    def case(self) -> str:
        return self._case.id

    @property
    def margin(self) -> float:
        return super().margin if self.error else self._margin
