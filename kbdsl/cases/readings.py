"""What one cell of a case says."""

import math
import re
import reprlib
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from numbers import Integral, Rational, Real
from typing import NamedTuple

from kbdsl.cases.names import (
    Spellings,
    all_names,
    any_case,
    as_written,
    fold_keeping_signs,
    unit_factor,
)
from kbdsl.diagnostics import CaseError, CaseWarning, did_you_mean, quoted
from kbdsl.ir.vocabulary import Concept, Kind, Vocabulary

LARGEST = 1e300  # stands for "no bound" on a measurement

GAPS = frozenset(
    {"", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "\\n"}
    | {"unknown", "missing", "not done"}
)
YES = frozenset({"yes", "y", "x", "true", "t", "pos", "positive", "present", "+", "✓", "✔"})
NO = frozenset({"no", "n", "false", "f", "neg", "negative", "absent", "-"})
# A spreadsheet saves its truth values in the language that it is set to.
YES |= {"wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "ja", "oui", "sí", "si"}
NO |= {"falsch", "faux", "falso", "onwaar", "nein", "nee", "non"}

_WARNINGS = 3  # for each finding
_TYPOGRAPHY = str.maketrans("−–\u00a0\u2009\u202f’＜＞⩽⩾．，＋－", "--   '<>≤≥.,+-")
_NUMBER = r"[-+]?(?:\d+(?:[.,' ]\d+)*\.?|[.,]\d+)(?:e[-+]?\d+)?"
_QUANTITY = re.compile(rf"(<=|>=|<|>|≤|≥|=)?\s*({_NUMBER})\s*(.*)", re.IGNORECASE | re.DOTALL)
_DATE_GOES_ON = re.compile(r"[-/:]\d")  # or a time or a range, where a unit would stand
_WHOLE = re.compile(r"\+?(-?)0*(\d+)(?:[.,]0{1,2})?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,](\d+))?")


def warn(message: str) -> None:
    warnings.warn(message, CaseWarning, stacklevel=2)


class Reading(NamedTuple):
    """Bounds on a concept's degree or, for a measurement, on its value."""

    name: str
    low: float
    high: float


class Interpreter:
    """Reads cells in the terms of one vocabulary."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.names = all_names(vocabulary)
        self.warn: Callable[[str], None] = warn
        self._parts = cache(self._spellings_of_parts)
        self._passed_over = defaultdict[str, set[str]](set)

    def read(self, name: str, value: object) -> Reading | None:
        """None for a gap. Raises `CaseError` for a name or value that makes no sense."""
        text = cell_text(value).translate(_TYPOGRAPHY)
        is_gap = text.casefold() in GAPS
        if is_gap and not self.names.matches(name):
            return None
        concept = self.vocabulary[self.names.find(name)]
        if concept.ignored:
            return None
        if text and concept.parts and (part := self._part(concept, text)):
            return Reading(part, 1.0, 1.0)
        if is_gap or (text == "-" and concept.parts):
            return None
        if concept.kind is Kind.MEASUREMENT and _QUANTITY.fullmatch(text):
            return _measurement(concept, text, self.names.unit_in(name))
        try:
            return self._otherwise(concept, text)
        except CaseError:
            if not concept.others_unknown:
                raise
        self._pass_over(concept, text)
        return None

    def _otherwise(self, concept: Concept, text: str) -> Reading:
        """A cell that is no value, term or quantity can only be a degree."""
        if concept.kind is Kind.MEASUREMENT:
            raise _no_quantity(concept, text)
        if concept.kind is Kind.CHOICE:
            raise CaseError(f"{_no_value(concept, text)}{self._hint(concept, text)}")
        degree = _degree(concept, text)
        return Reading(concept.name, degree, degree)

    def _pass_over(self, concept: Concept, text: str) -> None:
        """Says that a value counts as a gap, for the first few values of each finding."""
        seen = self._passed_over[concept.name]
        if len(seen) < _WARNINGS and text not in seen:
            seen.add(text)
            hint = self._hint(concept, text) if concept.kind is Kind.CHOICE else ""
            self.warn(f"{_no_value(concept, text)}, and counts as unknown{hint}")

    def _hint(self, choice: Concept, text: str) -> str:
        spellings = self._parts(choice.name)
        meant = spellings.nearest(text[:200])
        values = quoted((own for own, *_ in spellings.spellings.values()), "or")
        return did_you_mean(meant and meant.partition(".")[2]) or f"; it takes {values}"

    def _part(self, concept: Concept, text: str) -> str | None:
        """The value or term that a text names."""
        spellings, is_choice = self._parts(concept.name), concept.kind is Kind.CHOICE
        if not is_choice and (quantity := _QUANTITY.fullmatch(text)) and not quantity[3]:
            return None
        tries = [text, text.removeprefix(f"{concept.name}.")]
        if is_choice:
            tries += _other_words(
                text, [own.casefold() for own, *_ in spellings.spellings.values()]
            )
        for attempt in tries:
            if len(found := spellings.matches(attempt)) > 1:
                raise CaseError(f"`{text}` could be {quoted(found, 'or')}")
            if found:
                return found[0]
        return None

    def _spellings_of_parts(self, finding: str) -> Spellings:
        parts = map(self.vocabulary.__getitem__, self.vocabulary[finding].parts)
        spellings = {p.name: [p.name.partition(".")[2], *filter(None, [p.label])] for p in parts}
        return Spellings(spellings, [as_written, any_case, fold_keeping_signs])


def _no_value(concept: Concept, text: str) -> str:
    return f"`{text[:80]}` is not a value of `{concept.name}`"


def _other_words(text: str, values: list[str]) -> list[str]:
    """What else a cell may mean among some values: `2` by `2.0`, `1` by `yes`, `male` by `M`."""
    word = whole[1] + whole[2] if (whole := _WHOLE.fullmatch(text)) else text.casefold()
    if {"female", "male"} <= set(values) and word in ("f", "m"):
        return ["female" if word == "f" else "male"]
    # Among three grades, 1 is no plain yes.
    sides = (YES | {"1"}, NO | {"0"}) if len(values) == 2 else (YES, NO)
    answers = [[value for value in values if value in side] for side in sides]
    if all(len(answer) == 1 for answer in answers):
        return [word, *(answer for side, [answer] in zip(sides, answers) if word in side)]
    return [word]


def cell_text(value: object) -> str:
    """A cell as text: empty for None and NaN, and whole numbers without a decimal point."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | Integral):
        return str(value) if abs(int(value)) < LARGEST else "inf"
    if isinstance(value, float | Real):  # by `str`, a float32 keeps the digits that it was given
        number = float(value) if isinstance(value, Rational) else value
        return "" if math.isnan(number) else str(number).removesuffix(".0")
    if isinstance(value, list | dict):
        return reprlib.repr(value)  # however deep or long
    return "" if value is None or type(value).__name__ == "NAType" else str(value)


def parse_number(text: str) -> float | None:
    """A number with a decimal point or comma, and perhaps grouped digits; None if it is none."""
    text = text.translate(_TYPOGRAPHY)
    if not re.fullmatch(_NUMBER, text, re.IGNORECASE):
        return None
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        whole, decimal = text.replace(",", ""), text.replace(",", ".")
        raise CaseError(f"`{text}` could mean {whole} or {decimal}; write it without the comma")
    if (grouped := _GROUPED.fullmatch(text)) and not re.fullmatch(r"[-+]?\d+\.\d+", text):
        text = text.replace(grouped[1], "")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def numeral(text: str) -> str:
    """The number in a cell such as `<1,200 U/L`, as it is written; or nothing."""
    match = _QUANTITY.fullmatch(text.strip().translate(_TYPOGRAPHY))
    return match[2] if match else ""


def _degree(concept: Concept, text: str) -> float:
    word = text.casefold()
    if word in YES or word in NO:
        return float(word in YES)
    # No degree runs to thousands, so `1,000` is one.
    number = parse_number(text.removesuffix("%").strip().replace(",", "."))
    if number is None:
        takes = "yes or no" if concept.kind is Kind.DISEASE else "yes, no or a degree from 0 to 1"
        raise CaseError(f"`{concept.name}` takes {takes}, not `{text[:80]}`")
    degree = number / 100 if text.endswith("%") else number
    if concept.kind is Kind.DISEASE and degree not in (0, 1):
        raise CaseError(f"`{concept.name}` is a disease, so it takes yes or no, not `{text[:80]}`")
    if not 0 <= degree <= 1:
        raise CaseError(
            f"`{text[:80]}` is out of range: a degree of `{concept.name}` is from 0 to 1"
        )
    return degree


def _no_quantity(concept: Concept, text: str) -> CaseError:
    terms = quoted((part.partition(".")[2] for part in concept.parts), "or")
    takes = f"a number, or {terms}" if terms else "a number"
    return CaseError(f"`{concept.name}` takes {takes}, not `{text[:80]}`")


def _measurement(concept: Concept, text: str, usual_unit: str) -> Reading:
    match = _QUANTITY.fullmatch(text)
    number = parse_number(match[2]) if match else None
    if match is None or number is None or _DATE_GOES_ON.match(match[3]):
        raise _no_quantity(concept, text)
    if unit := match[3] or usual_unit:  # rounded, so that 0.7 times 10 is not just above 7
        number = float(f"{number * _factor(concept, unit):.14g}")
    if not abs(number) < LARGEST:
        raise CaseError(f"`{text[:80]}` is out of range for `{concept.name}`")
    sign = match[1] or "="
    gap = max(abs(number) * 1e-9, 1e-12) if sign in ("<", ">") else 0.0
    low = -LARGEST if sign[0] in "<≤" else number + gap
    high = LARGEST if sign[0] in ">≥" else number - gap
    return Reading(concept.name, low, high)


def _factor(concept: Concept, unit: str) -> float:
    if (factor := unit_factor(concept, unit)) is not None:
        return factor
    declared = quoted((known.name for known in concept.units), "or")
    hint = f"use {declared}" if declared else "give the bare number"
    raise CaseError(f"`{unit[:80]}` is not a declared unit of `{concept.name}`; {hint}")
