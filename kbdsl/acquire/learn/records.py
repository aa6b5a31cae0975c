"""Diagnosed cases, held in memory column by column."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from kbdsl.arrays import Bools, Ints, bools, ints
from kbdsl.cases.names import Spellings, as_written, fold, fold_keeping_signs
from kbdsl.cases.readings import cell_text
from kbdsl.cases.table import Cases, Table
from kbdsl.diagnostics import CaseError, UsageError, counted, did_you_mean, quoted

Undiagnosed = Literal["healthy", "skip"]

_CHUNK = 2**14
_MANY_BLANKS = 0.2  # of the cases; so many are a group of their own, and no oversight


class Cells(NamedTuple):
    values: Sequence[object]  # distinct
    codes: Ints  # by case: 0 for no cell, otherwise counting the values from 1


@dataclass(frozen=True)
class Records:
    columns: Mapping[str, Cells]
    diagnoses: Sequence[tuple[str, ...]]
    ids: Sequence[object]
    origins: Sequence[str]
    left_out: tuple[str, ...] = ()  # columns that were there, and must not be learned from
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Ints) -> Self:
        """Some of the cases. Each column keeps all its values, and so stays of the same kind."""
        chosen = rows.tolist()
        return replace(
            self,
            columns={name: Cells(v, codes[rows]) for name, (v, codes) in self.columns.items()},
            diagnoses=[self.diagnoses[row] for row in chosen],
            ids=[self.ids[row] for row in chosen],
            origins=[self.origins[row] for row in chosen],
        )

    def without(self, headers: Iterable[str]) -> Self:
        gone = dict.fromkeys(headers)
        columns = {name: cells for name, cells in self.columns.items() if name not in gone}
        return replace(self, columns=columns, left_out=(*self.left_out, *gone))

    def cases(self) -> Cases:
        def tables(size: int) -> Iterator[Table]:
            for start in range(0, len(self), size):
                part = self.take(np.arange(start, min(start + size, len(self))))
                columns = {name: _in_use(cells) for name, cells in part.columns.items()}
                yield Table.of_columns(
                    columns, ids=part.ids, diagnoses=part.diagnoses, origins=part.origins
                )

        return Cases(tables)


def _in_use(cells: Cells) -> Cells:
    used, codes = np.unique(np.append(cells.codes, 0), return_inverse=True)
    return Cells([cells.values[code - 1] for code in used[1:].tolist()], codes[:-1])


def gather(
    cases: Cases, leave_out: Iterable[str] = (), undiagnosed: Undiagnosed | None = None
) -> Records:
    """Reads all the cases, and keeps those whose diagnosis is known."""
    tables = [table for table in cases.tables(_CHUNK) if len(table)]
    if not tables:
        raise CaseError("there are no cases to learn from")
    for table in tables:
        if table.problems:
            raise CaseError(table.problems[min(table.problems)])
        if table.diagnoses is None:
            raise CaseError(
                f"{table.origin(0)}: there is no column of diagnoses; "
                f"name one of {quoted(table.columns, 'or')} as the target"
            )
    rows = [(table, row) for table in tables for row in range(len(table))]
    records = Records(
        _columns(tables),
        [table.diagnosis(row) for table, row in rows],
        [table.ids[row] for table, row in rows],
        [table.origin(row) for table, row in rows],
    )
    is_blank = bools(_is_blank(cell) for table in tables for cell in _diagnosis_cells(table))
    records = _diagnosed(records, is_blank, undiagnosed)
    return records.without(_headers(records, leave_out))


def _diagnosis_cells(table: Table) -> Sequence[object]:
    return () if table.diagnoses is None else table.diagnoses


def _is_blank(cell: object) -> bool:
    return not len(cell) if isinstance(cell, list | tuple | np.ndarray) else not cell_text(cell)


def _columns(tables: Sequence[Table]) -> dict[str, Cells]:
    """Joins the chunks. Headers that differ only in spelling, and share no case, are one."""
    size, first = sum(map(len, tables)), 0
    joined: dict[str, tuple[dict[str, int], list[object], Ints]] = {}
    alike: dict[str, str] = {}
    for table in tables:
        rows, first = slice(first, first + len(table)), first + len(table)
        ends = [*table.starts.tolist()[1:], len(table.cells)]
        for header, start, end, own in zip(table.columns, table.starts.tolist(), ends, table.codes):
            name = alike.setdefault(fold_keeping_signs(header), header)
            if header in joined or (name in joined and joined[name][2][rows][own > 0].any()):
                name = header
            if name not in joined:
                joined[name] = {"": 0}, [], np.zeros(size, np.intp)
            code_of, values, codes = joined[name]
            recoded = [0]
            for _, value in table.cells[start:end]:
                recoded.append(code_of.setdefault(cell_text(value), len(code_of)))
                if recoded[-1] > len(values):
                    values.append(value)
            codes[rows] += ints(recoded)[own]
    for header in (header for table in tables for header in table.empty):
        if fold_keeping_signs(header) not in alike:
            joined[header] = {}, [], np.zeros(size, np.intp)
    return {name: Cells(values, codes) for name, (_, values, codes) in joined.items()}


def _diagnosed(records: Records, is_blank: Bools, undiagnosed: Undiagnosed | None) -> Records:
    """`?` and `NA` are unknown diagnoses. A blank may be one too, or may mean no disease."""
    if undiagnosed not in (None, "healthy", "skip"):
        raise UsageError(f"undiagnosed cases are `healthy` or to `skip`, not `{undiagnosed}`")
    kinds = set(records.diagnoses) - {()}
    if not kinds:
        raise CaseError("no case has a diagnosis; is the right column the target?")
    warnings, blanks = [], int(is_blank.sum())
    if undiagnosed is None:
        is_list = len(kinds) == 1 or any(len(kind) > 1 for kind in kinds)
        undiagnosed = "healthy" if is_list or blanks >= _MANY_BLANKS * len(records) else "skip"
        if blanks and undiagnosed == "healthy":
            warnings.append(
                f"a blank diagnosis is read as none of the diseases, in {counted(blanks, 'case')}; "
                "--undiagnosed skip leaves them out"
            )
    kept = bools(map(bool, records.diagnoses)) | (is_blank & (undiagnosed == "healthy"))
    if len(skipped := np.flatnonzero(~kept)):
        hint = "; --undiagnosed healthy reads a blank as none of the diseases"
        warnings.append(
            f"skipped {counted(len(skipped), 'case')} without a diagnosis, first "
            f"{records.origins[skipped[0]]}{hint if is_blank[skipped].any() else ''}"
        )
    return replace(records.take(np.flatnonzero(kept)), warnings=tuple(warnings))


def _headers(records: Records, wanted: Iterable[str]) -> Iterator[str]:
    """The columns that are meant. A text with commas is a list, unless it is a header itself."""
    spellings = Spellings(
        {name: [name] for name in records.columns}, [as_written, fold_keeping_signs, fold]
    )
    for text in [wanted] if isinstance(wanted, str) else wanted:
        for name in [text] if text in records.columns else filter(str.strip, text.split(",")):
            if not (found := spellings.matches(name)) and fold(name) != "id":
                meant = did_you_mean(spellings.nearest(name))
                raise UsageError(f"there is no column `{name}` to leave out{meant}")
            yield from found
