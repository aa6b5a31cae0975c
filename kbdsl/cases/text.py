"""Text files, in the encodings that people save them in."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from kbdsl.cases.layout import Layout
from kbdsl.diagnostics import CaseError, UsageError
from kbdsl.ir.vocabulary import Vocabulary

MAX_LINE = 2**24  # characters
_BLOCK = 2**16
_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1257", "cp932", "gbk", "cp949"]


class TextFile:
    def __init__(self, path: Path, name: str, layout: Layout) -> None:
        self.path, self.name = path, name
        self.encoding = layout.encoding or self._encoding(layout.vocabulary)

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
                f"{self.name} is not {self.encoding} text throughout; save it as UTF-8"
            ) from None

    def _encoding(self, vocabulary: Vocabulary | None) -> str:
        with self.path.open("rb") as stream:
            blocks = iter(lambda: stream.read(_BLOCK) + stream.readline(_BLOCK), b"")
            telling = next((block for block in blocks if not block.isascii() or 0 in block), None)
        if telling is None:
            return "utf_8"
        from charset_normalizer import from_bytes

        telling += b"\0" * (len(telling) > _BLOCK and 0 in telling and len(telling) % 2)
        candidates = [*(_UNICODE if 0 in telling else _UNICODE[:1]), _code_page(vocabulary)]
        found = from_bytes(telling, cp_isolation=candidates, threshold=10).best()
        if found is None or "\0" in str(found)[:-1]:
            raise CaseError(f"{self.name} is not a text file in a known encoding; save it as UTF-8")
        return found.encoding


def _code_page(vocabulary: Vocabulary | None) -> str:
    """The Windows encoding for the language of a knowledge base.

    A table has too few words to tell these apart, and a wrong guess would garble it.
    """
    concepts = vocabulary.concepts if vocabulary else ()
    words = (
        word for c in concepts for word in (c.name, c.label, *c.synonyms) if not word.isascii()
    )
    letters = "".join(filter(str.isalpha, "".join(words)))
    common = len(letters) > len(concepts)  # more than the odd Greek letter in an English name
    kept = {page: len(letters.encode(page, "ignore").decode(page)) for page in _CODE_PAGES}
    return max(kept, key=kept.__getitem__) if common else _CODE_PAGES[0]
