"""Syntax errors in the author's words, never the parser's."""

import re
from collections.abc import Collection

from kbdsl.diagnostics import Diagnostic, Edit, Place, did_you_mean, listing, nearest
from kbdsl.syntax.builder import DEGREE_WORDS

_THINGS = {
    "NAME": "a name",
    "REFERENCE": "a name",
    "VALUE": "a name or a whole number",
    "RATED_VALUE": "the name of a value",
    "DEGREE": "a probability (such as `0.6`, `60%`, `3/5` or `often`)",
    "NUMBER": "a number",
    "COUNT": "a whole number",
    "READING": "a value",
    "STRING": "a text in double quotes",
    "STATUS": "a status such as `confirmed`",
    "_OPEN": "`{`",
    "_CLOSE": "`}`",
    "_LEFT": "`(`",
    "_RIGHT": "`)`",
    "_COMMA": "`,`",
    "_EQUALS": "`=`",
    "_DOTS": "`..`",
    "_END": "the end of the line",
}
_OTHER_SPELLINGS = {
    "DEGREE": tuple(DEGREE_WORDS),
    "STATUS": ("confirmed", "excluded", "contradiction", "hypothesis", "not_generated"),
}


def describe(
    text: str, masked: str, offset: int, accepted: Collection[str], file: str, first_line: int
) -> Diagnostic:
    """The error at `offset` of a declaration, where the parser would take `accepted`."""

    def error(message: str, start: int, length: int = 1, repair: str | None = None) -> Diagnostic:
        line = first_line + text.count("\n", 0, start)
        place = Place(file, line, start - text.rfind("\n", 0, start), length)
        return Diagnostic(
            "syntax", message, place, suggestion=Edit(place, repair) if repair else None
        )

    before, rest = masked[:offset], masked[offset:]
    if not rest.strip():
        if (bracket := _unclosed(masked)) is not None:
            return error(f"this `{masked[bracket]}` is never closed", bracket)
        offset, rest = len(before.rstrip()), ""

    match = re.match(r'"+|\w+|.?', rest)
    word = match[0] if match else ""
    if "STRING" in accepted and word in ('"', "“", "„"):
        return error("this text has no closing quote on its line", offset)
    whole, decimals = re.search(r"(?<![\w.])\d+$", before[-20:]), re.match(r",\d+", rest)
    if whole and decimals:
        written, meant = whole[0] + decimals[0], f"{whole[0]}.{decimals[0][1:]}"
        message = f"`{written}` has a comma; write decimals with a point, as in `{meant}`"
        return error(message, offset - len(whole[0]), len(written), meant)

    keywords = sorted(_keyword(name) for name in accepted if name not in (*_THINGS, "$END"))
    things = dict.fromkeys(text for name, text in _THINGS.items() if name in accepted)
    expected = listing([*(f"`{keyword}`" for keyword in keywords), *things], "or", most=20)
    if not word:
        return error(f"expected {expected} before the line ends", offset)

    spellings = [*keywords, *(s for name in accepted for s in _OTHER_SPELLINGS.get(name, ()))]
    phrase, meant_word = _slip(rest, spellings)
    found = text[offset : offset + min(len(phrase or word), 40)]
    message = f"expected {expected}, but found `{found}`{did_you_mean(meant_word)}"
    if word == "{" and not before.rsplit("\n", 1)[-1].strip():
        message = "a `{` belongs on the line of the declaration that it opens"
    elif word[0].isdigit() and ("NAME" in accepted or "REFERENCE" in accepted):
        message += "; a name cannot start with a digit"
    return error(message, offset, len(found), meant_word)


def _keyword(terminal: str) -> str:
    return terminal.removeprefix("TEST_").strip("_").replace("_", " ").lower()


def _slip(rest: str, spellings: list[str]) -> tuple[str, str | None]:
    """The words that `rest` starts with and the keyword that they resemble, longest first."""
    for count in (4, 3, 2, 1):
        if match := re.match(rf"[^\W\d]\w*( +\w+){{{count - 1}}}", rest):
            alike = [s for s in spellings if count == 1 or s.count(" ") == count - 1]
            meant = nearest(match[0], alike)
            if meant and (count == 1 or abs(len(meant) - len(match[0])) < 3):
                return match[0], meant
    return "", None


def _unclosed(masked: str) -> int | None:
    opened: list[int] = []
    for match in re.finditer(r"[{}()]", masked):
        if match[0] in "{(":
            opened.append(match.start())
        elif opened:
            opened.pop()
    return opened[-1] if opened else None
