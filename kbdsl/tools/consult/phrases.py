"""What a typed line says: which findings, and what of each."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kbdsl.cases.readings import GAPS, NO, YES
from kbdsl.diagnostics import CaseError
from kbdsl.ir.vocabulary import Kind
from kbdsl.tools.consult.lexicon import Lexicon

Value = bool | float | str

_LONGEST = 2000  # characters of a line
_DEGREES: dict[Value, str] = {
    False: "no|not|never|without|denies|denied|absent|negative for|no sign of|no signs of",
    True: "has|with|present|positive for",
    0.25: "unlikely|doubtful|probably not|probably no",
    0.5: "maybe|perhaps|possible|possibly|uncertain|unsure",
    0.75: "probable|probably|likely",
}
MARKS = {word: degree for degree, words in _DEGREES.items() for word in words.split("|")}
_SIGNS: dict[str, Value] = {"+": True, "-": False, "−": False, "!": False, "?": 0.5}
_MARK = re.compile(
    rf"\s*(?:([-+−!?])|({'|'.join(sorted(MARKS, key=len, reverse=True))})\s)\s*", re.IGNORECASE
)
_BETWEEN = re.compile(r"\s*(?:[=:]|\s(?:is|was|of)\s)\s*|\s+|(?=[<>≤≥])", re.IGNORECASE)
_NUMERIC = re.compile(r"[<>≤≥=\s]*[-+−]?[.,]?\d")
SEPARATOR = re.compile(r";|,(?!\d)|(?<!\d),")  # not a decimal comma


class Phrase(NamedTuple):
    """One thing that was said. Unless it is `sure`, the user has to pick from the `names`."""

    text: str
    names: list[str]
    value: Value | None  # None if just the name was given
    sure: bool


def read_line(lexicon: Lexicon, line: str) -> list[Phrase]:
    if len(line) > _LONGEST:
        raise CaseError(f"a line can have at most {_LONGEST:,} characters")
    clauses, phrases = SEPARATOR.split(line), list[Phrase]()
    while clauses:
        # A label may hold commas of its own.
        for count in range(min(len(clauses), 4), 0, -1):
            text = ", ".join(clause.strip() for clause in clauses[:count])
            if phrase := _spelled(lexicon, text, whole=count > 1):
                phrases.append(phrase)
                break
        else:
            phrases += _joined(lexicon, text) or [_doubtful(lexicon, text)] if text else []
        clauses = clauses[count:]
    return phrases


def read_value(text: str) -> Value:
    """A word for a degree as that degree; anything else is left to the reader of cases."""
    text = text.strip(" ()")
    word = " ".join(text.casefold().split())
    return (
        MARKS[word]
        if isinstance(MARKS.get(word), float) or word in ("not", "never", "denied")
        else text
    )


def unmarked(text: str) -> tuple[str, Value | None]:
    """The text without a leading `no`, `maybe` or the like, and what that says."""
    if mark := _MARK.match(text):
        return text[mark.end() :], _SIGNS[mark[1]] if mark[1] else MARKS.get(mark[2].casefold())
    return text, None


def _readings(text: str) -> Iterator[tuple[str, Value | None]]:
    """The ways to cut a clause into a name and a value, the longest name first."""
    rest, mark = unmarked(text)
    if text.endswith("?") and not text.rstrip("? ").endswith("="):
        yield rest.rstrip("? "), 0.5
        return
    if text[:1] not in _SIGNS:
        yield text, None
    if mark is not None:
        yield rest, mark
    if text[:1] not in _SIGNS:
        for cut in reversed(list(_BETWEEN.finditer(text))):
            if cut.start() and text[cut.end() :]:
                yield text[: cut.start()], read_value(text[cut.end() :])


def _spelled(lexicon: Lexicon, text: str, whole: bool = False) -> Phrase | None:
    for words, value in _readings(text):
        names = lexicon.sure(words)
        if isinstance(value, str) and not _is_value(value):
            names = [name for name in names if lexicon.vocabulary[name].parts]
        if names and not (
            whole and isinstance(value, str) and SEPARATOR.search(text[len(words) :])
        ):
            return Phrase(words, names, value, len(names) == 1)
    return None


def _joined(lexicon: Lexicon, text: str) -> list[Phrase]:
    """`fever and cough`, or `no fever or cough`. What `no fever and cough` means is not clear."""
    rest, mark = unmarked(text)
    if mark not in (None, True, False):
        return []
    pieces = re.split(r"\s+n?or\s+" if mark is False else r"\s+and\s+", rest, flags=re.IGNORECASE)
    if len(pieces) == 1:
        return []
    pieces = [f"no {piece}" for piece in pieces] if mark is False else pieces
    phrases = [_spelled(lexicon, piece) for piece in pieces]
    return list(filter(None, phrases)) if all(phrases) else []


def _doubtful(lexicon: Lexicon, text: str) -> Phrase:
    plain = [(w, v) for w, v in _readings(text) if not isinstance(v, str) or _is_value(v)]
    words, value = next((each for each in plain if each[1] is not None), (text, None))
    names = lexicon.candidates(words)
    if isinstance(value, str) and _NUMERIC.match(value):
        measured = [name for name in names if lexicon.vocabulary[name].kind is Kind.MEASUREMENT]
        names = measured or names
    return Phrase(words, names, value, False)


def _is_value(text: str) -> bool:
    return text.casefold() in YES | NO | GAPS or bool(_NUMERIC.match(text))
