"""Where cases come from: files, folders, mappings and data frames."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from kbdsl.arrays import ints
from kbdsl.cases.names import fold
from kbdsl.cases.readings import cell_text
from kbdsl.cases.table import Case, Cases, Table, as_case, chunks
from kbdsl.diagnostics import CaseError, UsageError
from kbdsl.files import PathLike, read_bytes
from kbdsl.ir.vocabulary import Vocabulary


def read_files(
    paths: Sequence[PathLike], vocabulary: Vocabulary | None = None, target: str = "diagnosis"
) -> Cases:
    """The cases in files and folders. The vocabulary helps to find a table's header."""
    files = [file for path in paths for file in _files(Path(path))]

    def tables(size: int) -> Iterator[Table]:
        records = [file for file in files if file.suffix.lower() in (".json", ".jsonl")]
        cases = chain.from_iterable(_json_cases(file, target) for file in records)
        yield from map(Table.of, chunks(cases, size))
        for file in files:
            if file not in records:
                yield from _tables(file, size, target)

    return Cases(tables)


def as_cases(given: Any, target: str = "diagnosis") -> Cases:
    """From `Cases`, a pandas DataFrame, or any number of cases or mappings."""
    if isinstance(given, Cases):
        return given
    if hasattr(given, "iloc") and hasattr(given, "columns"):
        return Cases(partial(_frame_tables, given, target))
    return Cases.of(
        lambda: (as_case(case, n, f"case {n}", target) for n, case in enumerate(given, 1))
    )


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise UsageError(f"{path} does not exist")
    return sorted(path.glob("*.json*")) if path.is_dir() else [path]


def _json_cases(file: Path, target: str) -> Iterator[Case]:
    text = read_bytes(file).decode("utf-8-sig")
    lines = file.suffix.lower() == ".jsonl"
    loaded = [json.loads(line) for line in text.split("\n") if line] if lines else json.loads(text)
    for number, record in enumerate(loaded if isinstance(loaded, list) else [loaded], 1):
        if "phenotypicFeatures" in record:
            features = {
                f["type"]["id"]: not f.get("excluded") for f in record["phenotypicFeatures"]
            }
            diagnosis = [
                d["term"]["id"] for d in record.get("diseases", ()) if not d.get("excluded")
            ]
            record = {"id": record.get("id"), "findings": features, target: diagnosis}
        yield as_case(record, number, f"{file}, {'line' if lines else 'case'} {number}", target)


def _tables(file: Path, size: int, target: str) -> Iterator[Table]:
    with file.open(encoding="utf-8-sig", newline="") as stream:
        rows = csv.reader(stream, delimiter="\t" if file.suffix.lower() == ".tsv" else ",")
        header = next(rows, None)
        if not header:
            raise CaseError(f"{file} is empty")
        for chunk in chunks(enumerate(rows, 2), size):
            numbers, cells = zip(*chunk)
            columns = dict(zip(header, zip(*cells)))
            roles = {fold(name): name for name in columns}
            ids = columns.pop(roles.get("id", ""), [number - 1 for number in numbers])
            diagnoses = columns.pop(roles.get(fold(target), ""), None)
            origins = [f"{file}, row {number}" for number in numbers]
            coded = {name: _coded(column) for name, column in columns.items()}
            yield Table.of_columns(coded, ids=ids, diagnoses=diagnoses, origins=origins)


def _coded(column: Iterable[str]) -> Any:
    codes = {value: code for code, value in enumerate(dict.fromkeys(chain([""], column)))}
    return list(codes)[1:], ints(map(codes.__getitem__, column))


def _frame_tables(frame: Any, target: str, size: int) -> Iterator[Table]:
    arrays = {cell_text(name): column.array for name, column in frame.items()}
    roles = {fold(name): name for name in arrays}
    ids = arrays.pop(roles.get("id", ""), frame.index)
    diagnoses = arrays.pop(roles.get(fold(target), ""), None)
    for start in range(0, len(frame), size):
        part, columns = slice(start, start + size), {}
        for name, array in arrays.items():
            codes, values = array[part].factorize()
            columns[name] = values.tolist(), codes + 1
        gold = None if diagnoses is None else diagnoses[part]
        yield Table.of_columns(columns, ids=ids[part], diagnoses=gold)
