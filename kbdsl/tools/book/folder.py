"""Replaces a book in its folder, all or nothing, and only what an earlier run wrote."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from kbdsl.diagnostics import KbdslError, listing

MANIFEST = ".kbdsl-book.json"  # the digest of each file, as it was written


def publish(folder: Path, files: Iterable[tuple[str, str]]) -> None:
    """Writes texts by relative path. The folder itself stays, as someone may be working in it."""
    try:
        _manifest(folder)  # refuse before the work
        with ExitStack() as undo:
            for missing in reversed([p for p in (folder, *folder.parents) if not p.exists()]):
                missing.mkdir(exist_ok=True)
                undo.callback(_remove_if_empty, missing)
            _replace(folder, files)
            undo.pop_all()
    except OSError as error:
        raise KbdslError(f"cannot write {folder}: {error.strerror or error}") from error


def _replace(folder: Path, files: Iterable[tuple[str, str]]) -> None:
    scratch = Path(tempfile.mkdtemp(prefix=".", suffix=".part", dir=folder))
    new, old = scratch / "new", scratch / "old"
    moved: list[tuple[Path, Path]] = []
    try:
        _write(new, files)
        old.mkdir()
        for source, target in _moves(folder, new, old):
            moved.append((source, target))
            source.rename(target)
        moved.clear()
    finally:
        # Should this fail, the scratch folder stays, with whatever was moved into it.
        for source, target in reversed(moved):
            if not _exists(source):
                target.rename(source)
        shutil.rmtree(scratch)


def _write(folder: Path, files: Iterable[tuple[str, str]]) -> None:
    digests, made = {}, set()
    for name, text in files:
        path, content = folder / name, text.encode()
        if path.parent not in made:
            path.parent.mkdir(parents=True, exist_ok=True)
            made.add(path.parent)
        path.write_bytes(content)
        digests[name] = _digest(content)
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(digests), indent=1))


def _moves(folder: Path, new: Path, old: Path) -> list[tuple[Path, Path]]:
    """Others' files go over into the new parts; then the old parts go out and the new come in."""
    written = _manifest(folder)
    for path in folder.iterdir():  # a section that has lost all its pages is replaced too
        if any(name.startswith(f"{path.name}/") for name in written):
            (new / path.name).mkdir(exist_ok=True)
    parts = sorted(path.name for path in new.iterdir())
    present = [name for name in parts if _exists(folder / name)]
    held = (name for part in present if part != MANIFEST for name in _within(folder, new, part))
    foreign = [name for name in held if not _is_as_written(folder / name, written.get(name))]
    if clashes := [name for name in foreign if (new / name).exists()]:
        raise KbdslError(
            f"cannot write {folder}: that would overwrite {listing(clashes, most=3)}, which "
            "`kbdsl book` did not write or which changed since; move that away first"
        )
    return [
        *((folder / name, new / name) for name in foreign),
        *((folder / name, old / name) for name in present),
        *((new / name, folder / name) for name in parts),
    ]


def _within(folder: Path, new: Path, part: str) -> list[str]:
    """The entries of a section; or the part itself, if it is anything else."""
    path = folder / part
    if path.is_dir() and not path.is_symlink() and (new / part).is_dir():
        return sorted(f"{part}/{each.name}" for each in path.iterdir())
    return [part]


def _is_as_written(path: Path, digest: str | None) -> bool:
    is_plain = digest is not None and path.is_file() and not path.is_symlink()
    return is_plain and _digest(path.read_bytes()) == digest


def _manifest(folder: Path) -> dict[str, str]:
    """What an earlier run wrote. A folder that is in use for something else is refused."""
    if not folder.exists():
        return {}
    if not folder.is_dir():
        raise KbdslError(f"cannot write {folder}: it is not a folder")
    if (folder / MANIFEST).is_file():
        with suppress(ValueError):
            return msgspec.json.decode((folder / MANIFEST).read_bytes(), type=dict[str, str])
    names = sorted(path.name for path in folder.iterdir())
    if used := [name for name in names if name == MANIFEST or not name.startswith(".")]:
        raise KbdslError(
            f"cannot write {folder}: it holds {listing(used, most=3)}, and no book that "
            "`kbdsl book` wrote; name a new or empty folder"
        )
    return {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _exists(path: Path) -> bool:
    return path.is_symlink() or path.exists()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
