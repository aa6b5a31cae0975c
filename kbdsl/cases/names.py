"""Finding a concept by its name, label, synonym or code, however it is spelled."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from unicodedata import normalize

from kbdsl.diagnostics import CaseError, did_you_mean, nearest, quoted
from kbdsl.ir.vocabulary import Concept, Vocabulary

_ACCENTS = re.compile(r"[\u0300-\u036f]")
_PUNCTUATION = re.compile(r"[\s!-/:-@\[-`{-~\u00a1-\u00bf\u2000-\u206f\u3000-\u3003]")
# What changes a meaning: comparisons, a sign before a number or at the end, a decimal point.
_SIGNS = re.compile(r"[<>=≤≥≠≮≯+]|(?<!\w)-(?=\d)|-\s*$|(?<=\d)[.,](?=\d)")


class UnknownNameError(CaseError):
    pass


def fold(text: str) -> str:
    """The text without letter case, accents, spacing or punctuation."""
    return _PUNCTUATION.sub("", _ACCENTS.sub("", normalize("NFKD", text).casefold()))


def fold_keeping_signs(text: str) -> str:
    """Like `fold`, but `<5` stays apart from `>5`, `ER+` from `ER-`, and `1.0` from `10`."""
    return fold(text) + "".join(_SIGNS.findall(text)).replace(",", ".").strip()


class Spellings:
    """Finds a name by any of its spellings. The closest kind of match decides."""

    def __init__(self, spellings: dict[str, list[str]], folds: list[Callable[[str], str]]) -> None:
        """`spellings` lists for each name how it may be written, the name's own form first."""
        self.spellings, self._folds = spellings, folds
        self._tables: dict[tuple[int, bool], dict[str, dict[str, None]]] = {}

    def matches(self, text: str) -> list[str]:
        for number, folded in enumerate(self._folds):
            for own in (True, False):
                if (key := folded(text)) and (found := self._table(number, own).get(key)):
                    return list(found)
        return []

    def nearest(self, text: str) -> str | None:
        names = {spelling: name for name, known in self.spellings.items() for spelling in known}
        spelling = nearest(text, names)
        return names[spelling] if spelling else None

    def _table(self, number: int, own: bool) -> dict[str, dict[str, None]]:
        if (number, own) not in self._tables:
            table: dict[str, dict[str, None]] = {}
            for name, known in self.spellings.items():
                for spelling in known[:1] if own else known[1:]:
                    table.setdefault(self._folds[number](spelling), {})[name] = None
            self._tables[number, own] = table
        return self._tables[number, own]


def as_written(text: str) -> str:
    return normalize("NFC", text.strip())


class Names:
    """Looks up the concepts of a vocabulary, or only those in `among`."""

    def __init__(
        self, vocabulary: Vocabulary, among: Iterable[str] | None = None, what: str = "name"
    ) -> None:
        self.vocabulary, self.what = vocabulary, what
        self._among = vocabulary.index if among is None else dict.fromkeys(among)
        self.matches = lru_cache(maxsize=2**16)(self._matches)
        self._nearest = lru_cache(maxsize=2**12)(lambda text: self._spellings.nearest(text))

    def find(self, text: str) -> str:
        match self.matches(text):
            case [name]:
                return name
            case []:
                meant = did_you_mean(self._nearest(text[:200]))
                raise UnknownNameError(f"unknown {self.what} `{text[:200]}`{meant}")
            case several:
                raise CaseError(
                    f"`{text}` could be {quoted(several, 'or')}; use one of these names"
                )

    def _matches(self, text: str) -> list[str]:
        return [text] if text in self._among else self._spellings.matches(text)

    @cached_property
    def _spellings(self) -> Spellings:
        spellings = {name: list(self._known_as(self.vocabulary[name])) for name in self._among}
        return Spellings(spellings, [as_written, fold_keeping_signs, fold])

    def _known_as(self, concept: Concept) -> Iterator[str]:
        yield concept.name
        if (title := self.vocabulary.title(concept.name)) != concept.name:
            yield title
        yield from concept.synonyms
        yield from concept.codes
