"""Anybody's text, as the names, strings and comments of a `.kb` file."""

import re
from collections.abc import Iterable
from unicodedata import normalize

from kbdsl.diagnostics import printable

_LONGEST = 60  # characters of a name; the label keeps the rest
_LATIN_ACCENTS = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_SIGNS = str.maketrans(
    {"<": " lt ", ">": " gt ", "≤": " le ", "≥": " ge ", "+": " plus ", "%": " percent "}
)
_RESERVED = frozenset({"not"})  # the one keyword that a rule could not tell from a name


def identifier(text: str, *, value: bool = False) -> str:
    """A name that resembles the text: `CA 19-9` gives `ca_19_9`, and `<5` gives `lt_5`.

    With `value` it names a value or term, which may also be a whole number.
    """
    plain = _LATIN_ACCENTS.sub("", normalize("NFKD", text).casefold())
    plain = plain.replace("<=", "≤").replace(">=", "≥").translate(_SIGNS)
    plain = re.sub(r"(?<!\w)-(?=\d)|-\s*$", " minus ", normalize("NFC", plain))
    name = "_".join(re.findall(r"[^\W_]+", plain))[:_LONGEST].rstrip("_") or "unnamed"
    if value and re.fullmatch(r"[0-9]+", name):
        return name
    return f"_{name}" if name[0].isdigit() or name in _RESERVED else name


class Namespace:
    """Hands out names that differ from each other: `fever`, `fever_2`, `fever_3`."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._uses = dict.fromkeys(taken, 1)

    def __contains__(self, name: str) -> bool:
        return name in self._uses

    def claim(self, wanted: str) -> str:
        """`wanted`, which is an identifier, or the first free name that is numbered after it."""
        name = wanted
        while name in self._uses:
            self._uses[wanted] += 1
            name = f"{'_' * wanted[0].isdigit()}{wanted}_{self._uses[wanted]}"
        self._uses[name] = 1
        return name


def quote(text: str) -> str:
    """A string literal. Line breaks become spaces, and control characters U+FFFD."""
    return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"') + '"'


def comment(text: str) -> str:
    """A comment that ends where its line does."""
    return f"# {printable(text)}".rstrip()
