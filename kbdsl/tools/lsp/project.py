"""The files that an editor works on, saved or not, and the knowledge bases that they form."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from kbdsl.diagnostics import KbdslError
from kbdsl.files import read_bytes
from kbdsl.syntax.includes import gather, read_source, roots
from kbdsl.syntax.parser import parse, plain
from kbdsl.syntax.tree import Include, Source
from kbdsl.tools.lsp.snapshots import Snapshot

_MAX_FOLDERS = 5_000  # searched in one workspace, which may be a whole home folder
_INCLUDE = re.compile(r'(?i)(?:[^#]*;)?\s*+include\s*["“„”]')


def _real(file: str) -> str:
    return os.path.realpath(file)


class Project:
    """Files go by their real paths, so that an open file stands in for every link to it."""

    def __init__(self) -> None:
        self.folders: list[Path] = []
        self.buffers: dict[str, str] = {}
        self.real = cache(_real)
        self._parsed: dict[str, tuple[object, Source]] = {}
        self._skimmed: dict[str, tuple[object, Source]] = {}
        self._homes: dict[str, list[str]] | None = None  # the roots that reach each file
        self._snapshots: dict[str, Snapshot] = {}
        self._current: set[str] = set()  # the roots whose snapshots have the present text

    def edit(self, file: str, text: str) -> None:
        before = self.buffers.get(file)
        self.buffers[file] = text
        if before is None or _include_lines(before) != _include_lines(text):
            self.rescan()
        self._current.difference_update(self._homes.get(file, ()) if self._homes else ())

    def close(self, file: str) -> None:
        self.buffers.pop(file, None)
        self.rescan()

    def rescan(self) -> None:
        """For when files may have come, gone or changed on disk."""
        self._homes = None
        self._current.clear()
        self._snapshots = {root: s for root, s in self._snapshots.items() if s.is_large}
        self.real.cache_clear()

    def read(self, path: Path) -> Source:
        """A file as the editor has it, else as saved. Only what has changed is parsed again."""
        file = str(path)
        stamp = self._stamp(path)
        if file not in self._parsed or self._parsed[file][0] != stamp:
            source = parse(stamp, file) if isinstance(stamp, str) else read_source(path)
            self._parsed[file] = stamp, source
        return self._parsed[file][1]

    def snapshots(self, file: str, *, exact: bool = False) -> list[Snapshot]:
        """The knowledge bases that a file is part of. A file that nothing includes is its own.

        Unless `exact`, those of a large one may be provisional.
        """
        if self._homes is None:
            self._homes = self._find_homes()
        return [self._snapshot(root, exact) for root in self._homes.setdefault(file, [file])]

    def adopt(self, snapshots: Iterable[Snapshot]) -> None:
        """Takes snapshots that were settled elsewhere in place of the provisional ones."""
        for snapshot in snapshots:
            if snapshot.is_large:
                self._snapshots[snapshot.kb.root] = snapshot
                self._current.discard(snapshot.kb.root)

    def with_neighbours(self, snapshots: list[Snapshot]) -> list[Snapshot]:
        """These, and the knowledge bases that share a file with them and may use what it holds."""
        files = (self.real(file) for snapshot in snapshots for file in snapshot.sources)
        return list(dict.fromkeys(other for file in files for other in self.snapshots(file)))

    def _stamp(self, path: Path) -> str | tuple[int, int, int] | None:
        """The text of an open file; for a saved one, what changes whenever its text does."""
        if (text := self.buffers.get(self.real(str(path)))) is not None:
            return text
        with suppress(OSError):
            status = path.stat()
            return status.st_mtime_ns, status.st_ctime_ns, status.st_size
        return None

    def _snapshot(self, root: str, exact: bool) -> Snapshot:
        if root not in self._current:
            last, source = self._snapshots.get(root), self.read(Path(root))
            if last and last.is_large:
                self._snapshots[root] = last.patched(gather(source, self.read)[0])
            else:
                self._snapshots[root] = Snapshot.of(source, self.read)
            self._current.add(root)
        if exact:
            self._snapshots[root] = self._snapshots[root].settled()
        return self._snapshots[root]

    def _find_homes(self) -> dict[str, list[str]]:
        homes: dict[str, list[str]] = {}
        includes = cache(self._includes)
        for root in roots(sorted(set(self._candidates())), includes):
            for source in gather(root, includes)[0]:
                homes.setdefault(self.real(source.file), []).append(root.file)
        return homes

    def _candidates(self) -> Iterator[Path]:
        """The files of the workspace, and those beside or above an open file."""
        for top in self.folders:
            for folder, inner, names in islice(os.walk(top), _MAX_FOLDERS):
                inner[:] = [name for name in inner if name[0] != "." and name != "node_modules"]
                yield from (Path(folder, name) for name in names if name.endswith(".kb"))
        for above in {folder for file in self.buffers for folder in Path(file).parents}:
            with suppress(OSError):
                yield from above.glob("*.kb")
        yield from map(Path, self.buffers)

    def _includes(self, path: Path) -> Source:
        """A file's includes alone, so that a huge file that is not being edited costs little."""
        file, stamp = str(path), self._stamp(path)
        if file not in self._skimmed or self._skimmed[file][0] != stamp:
            text = stamp if isinstance(stamp, str) else _saved_text(path)
            found = (d for line in _include_lines(text) for d in parse(line).declarations)
            includes = tuple(d for d in found if isinstance(d, Include))
            self._skimmed[file] = stamp, Source(file, "", includes)
        return self._skimmed[file][1]


def _saved_text(path: Path) -> str:
    try:
        return read_bytes(path).decode(errors="replace")
    except (KbdslError, OSError):
        return ""


def _include_lines(text: str) -> list[str]:
    lines = (line for line in plain(text).split("\n") if "include" in line.lower())
    return [line for line in lines if _INCLUDE.match(line)]
