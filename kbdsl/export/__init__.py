"""Models in files: kbdsl's own JSON, and the formats of other tools."""

from pathlib import Path

from kbdsl.backends import stored
from kbdsl.backends.model import Model
from kbdsl.diagnostics import UsageError, listing
from kbdsl.export.tables import frame_rows, relation_rows
from kbdsl.files import replacing, write_csv

SUFFIXES = {
    "mb": (".json", ".csv"),
    "md": (".json",),
    "bn": (".json",),
    "cadiag": (".json", ".csv"),
}


def check_suffix(backend: str, path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES[backend]:
        raise UsageError(
            f"a {backend} model is written as {listing(SUFFIXES[backend], 'or')}, not as {path.name}"
        )
    return suffix


def save(model: Model, path: Path) -> None:
    suffix, data = check_suffix(model.backend, path), model.stored
    with replacing(path) as scratch:
        if suffix == ".json":
            scratch.write_bytes(stored.encode(data))
        elif isinstance(data, stored.MbTables | stored.CadiagRelations):
            rows = frame_rows(data) if isinstance(data, stored.MbTables) else relation_rows(data)
            with scratch.open("w", encoding="utf-8", newline="") as stream:
                write_csv(stream, rows)
