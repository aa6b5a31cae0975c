"""What a typed line says: which findings, and what of each."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kbdsl.cases.readings import GAPS, NO, YES
from kbdsl.diagnostics import CaseError
from kbdsl.ir.vocabulary import Concept, Kind
from kbdsl.tools.consult.lexicon import Lexicon

Value = bool | float | str

_LONGEST = 2000  # characters of a line
_DEGREES: dict[Value, str] = {
    False: "no|not|never|without|denies|denied|absent|neither|negative for|no sign of"
    "|no signs of|no evidence of",
    True: "has|with|present|positive for|reports|complains of",
    0.25: "unlikely|doubtful|probably not|probably no",
    0.5: "maybe|perhaps|possible|possibly|uncertain|unsure",
    0.75: "probable|probably|likely",
}
_MARKS = {word: degree for degree, words in _DEGREES.items() for word in words.split("|")}
_SIGNS: dict[str, Value] = {"+": True, "-": False, "−": False, "!": False, "?": 0.5}
_MARK = re.compile(
    r"\s*(?:(?:s?he|(?:the )?patient|pt)\s+)?(?:(?:has|reports)\s+(?=no\s))?"
    rf"(?:([-+−!?])|({'|'.join(sorted(_MARKS, key=len, reverse=True))})\s)\s*",
    re.IGNORECASE,
)
# What may follow a name, beside all that a table of cases may hold.
_ANSWERS: dict[str, Value] = {
    **{word: degree for word, degree in _MARKS.items() if isinstance(degree, float)},
    **dict.fromkeys(("not", "never", "none", "denied", "not present", "-ve"), False),
    "+ve": True,
}
_NEGATION = re.compile(r"(?i)\b(?:no[nt]?|none|never|without|den(?:y|ies|ied)|absent|negative)\b")
_BETWEEN = re.compile(r"\s*(?:[=:]|\s(?:is|was|of)\s)\s*|\s+|(?=[<>≤≥])", re.IGNORECASE)
_NUMERIC = re.compile(r"[<>≤≥=\s]*[-+−]?[.,]?\d")
_AGE = re.compile(r"(?i)^\s*(?:an? )?(\d+)[- ]?(?:years?[- ]old|y/?o)\b")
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
    if len(age := lexicon.sure("age")) == 1:  # `64-year-old male` says two things
        line = _AGE.sub(rf"age \1{' years' * bool(lexicon.vocabulary[age[0]].units)}, ", line)
    clauses, phrases = SEPARATOR.split(line), list[Phrase]()
    while clauses:
        # A label may hold commas of its own.
        for count in range(min(len(clauses), 4), 0, -1):
            text = ", ".join(clause.strip() for clause in clauses[:count])
            if phrase := _spelled(lexicon, text, whole=count > 1):
                phrases.append(phrase)
                break
        else:
            phrases += _several(lexicon, text) if text else []
        clauses = clauses[count:]
    return phrases


def read_value(text: str, concept: Concept) -> Value:
    """A word for a degree as that degree. A finding's own values, such as `none`, stay words."""
    text = text.strip(" ()")
    return text if concept.parts else _ANSWERS.get(" ".join(text.casefold().split()), text)


def unmarked(text: str) -> tuple[str, Value | None]:
    """The text without a leading `no`, `maybe` or the like, and what that says."""
    if mark := _MARK.match(text):
        return text[mark.end() :], _SIGNS[mark[1]] if mark[1] else _MARKS.get(mark[2].casefold())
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
                yield text[: cut.start()], text[cut.end() :].strip(" ()")


def _spelled(lexicon: Lexicon, text: str, whole: bool = False) -> Phrase | None:
    for words, value in _readings(text):
        names = lexicon.sure(words)
        if isinstance(value, str) and not _is_value(value):
            names = [name for name in names if lexicon.vocabulary[name].parts]
        if names and not (
            whole and isinstance(value, str) and SEPARATOR.search(text[len(words) :])
        ):
            return _phrase(lexicon, words, names, value, len(names) == 1)
    return None


def _several(lexicon: Lexicon, text: str) -> list[Phrase]:
    """A clause such as `fever but no cough` or `+fever -cough`. One part in doubt puts all so."""
    turns = [r"but\s", *[r"(?=[-+−]\s*[^\W\d]{3})"] * (text[0] in _SIGNS)]
    if unmarked(text)[1] in (None, True):  # `no pain without exertion` denies neither
        turns.append(r"(?=with(?:out)?\s)")
    pieces = re.split(rf"(?i)\s+(?:{'|'.join(turns)})", " ".join(text.split()))
    known = [_joined(lexicon, piece) for piece in pieces]
    if not known[0]:
        return [_doubtful(lexicon, text)]
    phrases = [p for own, piece in zip(known, pieces) for p in own or [_doubtful(lexicon, piece)]]
    return phrases if all(known) else [phrase._replace(sure=False) for phrase in phrases]


def _joined(lexicon: Lexicon, text: str) -> list[Phrase]:
    """`fever and cough`, or `no fever or cough`. In `no fever and cough`, cough is asked about."""
    if whole := _spelled(lexicon, text):
        return [whole]
    rest, mark = unmarked(text)
    if mark not in (None, True, False):
        return []
    first, *others = re.split(rf"(?i)\s+({'and|n?or' if mark is False else 'and'})\s+", rest)
    phrases = [_spelled(lexicon, "no " * (mark is False) + first)]
    for link, piece in zip(others[::2], others[1::2]):
        is_denied = mark is False and unmarked(piece)[1] is None
        phrase = _spelled(lexicon, "no " * is_denied + piece)
        is_unclear = is_denied and link.casefold() == "and"
        phrases.append(phrase._replace(sure=False) if phrase and is_unclear else phrase)
    return list(filter(None, phrases)) if all(phrases) else []


def _doubtful(lexicon: Lexicon, text: str) -> Phrase:
    plain = [(w, v) for w, v in _readings(text) if not isinstance(v, str) or _is_value(v)]
    words, value = next((each for each in plain if each[1] is not None), (text, None))
    names = lexicon.candidates(words) or lexicon.candidates(_NEGATION.sub("", words))
    if isinstance(value, str) and _NUMERIC.match(value):
        measured = [name for name in names if lexicon.vocabulary[name].kind is Kind.MEASUREMENT]
        names = measured or names
    is_affirmative = names and not any(map(_NEGATION.search, lexicon.spellings[names[0]]))
    if is_affirmative and _NEGATION.search(words) and value in (None, True, *YES):
        value = False  # or a hasty yes to `non-smoker` would enter the opposite
    return _phrase(lexicon, words, names, value, False)


def _phrase(
    lexicon: Lexicon, words: str, names: list[str], value: Value | None, sure: bool
) -> Phrase:
    if names and isinstance(value, str):
        value = read_value(value, lexicon.vocabulary[names[0]])
    return Phrase(words, names, value, sure)


def _is_value(text: str) -> bool:
    return text.casefold() in YES | NO | GAPS | _ANSWERS.keys() or bool(_NUMERIC.match(text))
