"""The files that an editor works on, saved or not, and the knowledge bases that they form."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from kbdsl.diagnostics import Diagnostic, KbdslError, in_order
from kbdsl.files import read_bytes
from kbdsl.ir.analysis import resolve_root
from kbdsl.ir.derive import derive
from kbdsl.ir.knowledge import KnowledgeBase
from kbdsl.syntax.includes import gather, read_source, roots
from kbdsl.syntax.parser import parse, plain
from kbdsl.syntax.tree import Include, Source

_MAX_FOLDERS = 5_000  # searched in one workspace, which may be a whole home folder
_INCLUDE = re.compile(r'(?im)^(?:[^\n#]*;)?[^\S\n]*+include[^\S\n]*["“„”].*')


def _real(file: str) -> str:
    return os.path.realpath(file)


@dataclass(eq=False)
class Snapshot:
    """One knowledge base at one moment."""

    kb: KnowledgeBase
    sources: dict[str, Source]
    errors: list[Diagnostic]  # of syntax and names

    @cached_property
    def reviewed(self) -> list[Diagnostic]:
        """All that `check` would show. Slow, and safe to ask for in another thread."""
        from kbdsl.verify import review

        return review(self.kb, in_order([*self.errors, *derive(self.kb).diagnostics]))


def verdicts(snapshots: list[Snapshot]) -> list[Diagnostic]:
    """What `check` would show beyond the errors of syntax and names."""
    from kbdsl.verify import merged

    known = {error for snapshot in snapshots for error in snapshot.errors}
    return [d for d in merged((s.kb, s.reviewed) for s in snapshots) if d not in known]


class Project:
    """Files go by their real paths, so that an open file stands in for every link to it."""

    def __init__(self) -> None:
        self.folders: list[Path] = []
        self.buffers: dict[str, str] = {}
        self.real = cache(_real)
        self._parsed: dict[str, tuple[object, Source]] = {}
        self._homes: dict[str, list[str]] | None = None  # the roots that reach each file
        self._snapshots: dict[str, Snapshot] = {}

    def edit(self, file: str, text: str) -> None:
        before = self.buffers.get(file)
        self.buffers[file] = text
        if before is None or _INCLUDE.findall(before) != _INCLUDE.findall(text):
            self.rescan()
        for root in self._homes.get(file, ()) if self._homes else ():
            self._snapshots.pop(root, None)

    def close(self, file: str) -> None:
        self.buffers.pop(file, None)
        self.rescan()

    def rescan(self) -> None:
        """For when files may have come, gone or changed on disk."""
        self._homes = None
        self._snapshots.clear()
        self.real.cache_clear()

    def read(self, path: Path) -> Source:
        """A file as the editor has it, else as saved. Only what has changed is parsed again."""
        file = str(path)
        stamp: object = (text := self.buffers.get(self.real(file)))
        if text is None:
            with suppress(OSError):
                status = path.stat()
                stamp = (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        if file not in self._parsed or self._parsed[file][0] != stamp:
            self._parsed[file] = stamp, read_source(path) if text is None else parse(text, file)
        return self._parsed[file][1]

    def snapshots(self, file: str) -> list[Snapshot]:
        """The knowledge bases that a file is part of. A file that nothing includes is its own."""
        if self._homes is None:
            self._homes = self._find_homes()
        return [self._snapshot(root) for root in self._homes.setdefault(file, [file])]

    def with_neighbours(self, snapshots: list[Snapshot]) -> list[Snapshot]:
        """These, and the knowledge bases that share a file with them and may use what it holds."""
        files = (self.real(file) for snapshot in snapshots for file in snapshot.sources)
        return list(dict.fromkeys(other for file in files for other in self.snapshots(file)))

    def _snapshot(self, root: str) -> Snapshot:
        if root not in self._snapshots:
            kb, errors = resolve_root(self.read(Path(root)), self.read)
            sources = {file: self._parsed[file][1] for file in kb.texts}
            self._snapshots[root] = Snapshot(kb, sources, in_order(errors))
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
        text = self.buffers.get(self.real(str(path)))
        if text is None:
            text = ""
            with suppress(KbdslError, OSError):
                text = read_bytes(path).decode("utf-8", "replace")
        lines = _INCLUDE.findall(plain(text)) if "include" in text.lower() else ()
        found = (d for line in lines for d in parse(line).declarations if isinstance(d, Include))
        return Source(str(path), "", tuple(found))
