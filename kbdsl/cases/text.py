"""Text files, in the encodings that people save them in."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from kbdsl.cases.readings import warn
from kbdsl.diagnostics import CaseError, UsageError

MAX_LINE = 2**24  # characters
_BLOCK = 2**16
# A table has too few words to tell one Windows code page from another.
_NARROW = ["utf_8", "cp1252"]
_WIDE = [*_NARROW, "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_REMEDY = "save it as UTF-8, or use --encoding"


class TextFile:
    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.path, self.name = path, name
        self.encoding = encoding or self._encoding()

    def lines(self, limit: int = MAX_LINE) -> Iterator[str]:
        """With their line ends, and without a byte-order mark."""
        try:
            with self.path.open(encoding=self.encoding, newline="") as stream:
                for number, line in enumerate(iter(partial(stream.readline, limit), ""), 1):
                    if len(line) == limit:
                        raise CaseError(
                            f"{self.name}, line {number} is longer than the limit of"
                            f" {limit:,} characters"
                        )
                    yield line.lstrip("\ufeff")
        except LookupError:
            raise UsageError(f"unknown encoding `{self.encoding}`") from None
        except UnicodeError:
            raise CaseError(
                f"{self.name} is not {self.encoding} text throughout; {_REMEDY}"
            ) from None

    def _encoding(self) -> str:
        """By the first block that is not plain ASCII, since the file need not fit in memory."""
        with self.path.open("rb") as stream:
            blocks = iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b"")
            telling = next((block for block in blocks if not block.isascii() or 0 in block), None)
        if telling is None:
            return "utf_8"
        from charset_normalizer import from_bytes

        if len(telling) > _BLOCK and 0 in telling:  # UTF-16 may be cut within its line end
            telling = telling[: len(telling) // 4 * 4]
        found = from_bytes(
            telling, cp_isolation=_WIDE if 0 in telling else _NARROW, threshold=10
        ).best()
        if found is None or "\0" in str(found):
            raise CaseError(f"{self.name} is not a text file in a known encoding; {_REMEDY}")
        if found.encoding == "cp1252":
            warn(f"{self.name} is read as Western Windows text; if it is not, {_REMEDY}")
        return found.encoding
