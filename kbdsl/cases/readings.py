"""What one cell of a case says."""

import math
import re
from functools import cache
from numbers import Real
from typing import NamedTuple
from unicodedata import normalize

from kbdsl.cases.names import Names, Spellings, as_written, fold_keeping_signs
from kbdsl.diagnostics import CaseError, did_you_mean, quoted
from kbdsl.ir.vocabulary import Concept, Kind, Vocabulary

LARGEST = 1e300  # stands for "no bound" on a measurement

GAPS = frozenset(
    {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "unknown", "not done"}
)
YES = frozenset({"yes", "y", "x", "true", "t", "pos", "positive", "present", "+", "✓", "✔"})
NO = frozenset({"no", "n", "false", "f", "neg", "negative", "absent", "-"})

_NUMBER = r"[-+]?(?:\d+(?:[.,' ]\d+)*\.?|[.,]\d+)(?:e[-+]?\d+)?"
_QUANTITY = re.compile(rf"(<=|>=|<|>|≤|≥|=)?\s*({_NUMBER})\s*(.*)", re.IGNORECASE | re.DOTALL)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,](\d+))?")


class Reading(NamedTuple):
    """Bounds on a concept's degree or, for a measurement, on its value."""

    name: str
    low: float
    high: float


class Interpreter:
    """Reads cells in the terms of one vocabulary."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.names = Names(vocabulary)
        self._parts = cache(self._spellings_of_parts)

    def read(self, name: str, value: object) -> Reading | None:
        """None for a gap. Raises `CaseError` for a name or value that makes no sense."""
        text = cell_text(value)
        is_gap = text.casefold() in GAPS
        if is_gap and not self.names.matches(name):
            return None
        concept = self.vocabulary[self.names.find(name)]
        if not text or (concept.parts and (part := self._part(concept, text))):
            return Reading(part, 1.0, 1.0) if text else None
        if is_gap or (text == "-" and concept.parts):
            return None
        if concept.kind is Kind.MEASUREMENT:
            return _measurement(concept, text)
        if concept.kind is Kind.CHOICE:
            spellings = self._parts(concept.name)
            meant = spellings.nearest(text)
            values = quoted((own for own, *_ in spellings.spellings.values()), "or")
            hint = did_you_mean(meant and meant.partition(".")[2]) or f"; it takes {values}"
            raise CaseError(f"`{text[:80]}` is not a value of `{concept.name}`{hint}")
        degree = _degree(concept, text)
        return Reading(concept.name, degree, degree)

    def _part(self, concept: Concept, text: str) -> str | None:
        """The value or term that a text names."""
        spellings, is_choice = self._parts(concept.name), concept.kind is Kind.CHOICE
        if not is_choice and _QUANTITY.fullmatch(text):
            return None
        tries = [text, text.removeprefix(f"{concept.name}.")]
        if is_choice and re.fullmatch(r"[-+]?\d+([.,]0{1,2})?", text):
            tries.append(re.sub(r"^\+?0*(?=\d)|[.,]0+$", "", text))
        if is_choice and text.casefold() in YES | NO:
            tries += ("yes", "true", "1") if text.casefold() in YES else ("no", "false", "0")
            if "1" in tries or "0" in tries:  # only where the values are just 0 and 1
                tries = tries if len(concept.parts) == 2 else tries[:-1]
        for attempt in tries:
            if len(found := spellings.matches(attempt)) > 1:
                raise CaseError(f"`{text}` could be {quoted(found, 'or')}")
            if found:
                return found[0]
        return None

    def _spellings_of_parts(self, finding: str) -> Spellings:
        parts = map(self.vocabulary.__getitem__, self.vocabulary[finding].parts)
        spellings = {p.name: [p.name.partition(".")[2], *filter(None, [p.label])] for p in parts}
        return Spellings(spellings, [as_written, fold_keeping_signs])


def cell_text(value: object) -> str:
    """A cell as text: empty for None and NaN, and whole numbers without a decimal point."""
    if isinstance(value, str):
        return value.strip().replace("−", "-")
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value) if abs(value) < LARGEST else "inf"
    if isinstance(value, Real):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value)


def parse_number(text: str) -> float | None:
    """A number with a decimal point or comma, and perhaps grouped digits; None if it is none."""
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


def _degree(concept: Concept, text: str) -> float:
    word = text.casefold()
    if word in YES or word in NO:
        return float(word in YES)
    number = parse_number(text.removesuffix("%").strip())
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


def _measurement(concept: Concept, text: str) -> Reading:
    match = _QUANTITY.fullmatch(normalize("NFKC", text))
    number = parse_number(match[2]) if match else None
    if match is None or number is None:
        terms = quoted((part.partition(".")[2] for part in concept.parts), "or")
        takes = f"a number, or {terms}" if terms else "a number"
        raise CaseError(f"`{concept.name}` takes {takes}, not `{text[:80]}`")
    if match[3]:  # rounded, so that 0.7 times 10 is not just above 7
        number = float(f"{number * _factor(concept, match[3]):.14g}")
    if not abs(number) < LARGEST:
        raise CaseError(f"`{text[:80]}` is out of range for `{concept.name}`")
    sign = match[1] or "="
    gap = max(abs(number) * 1e-9, 1e-12) if sign in ("<", ">") else 0.0
    low = -LARGEST if sign[0] in "<≤" else number + gap
    high = LARGEST if sign[0] in ">≥" else number - gap
    return Reading(concept.name, low, high)


def _factor(concept: Concept, unit: str) -> float:
    def plain(name: str) -> str:
        return "".join(normalize("NFKC", name).replace("μ", "u").split())

    for same in (plain, lambda name: plain(name).casefold()):
        factors = {known.times for known in concept.units if same(known.name) == same(unit)}
        if len(factors) == 1:
            return factors.pop()
    declared = quoted((known.name for known in concept.units), "or")
    hint = f"use {declared}" if declared else "give the bare number"
    raise CaseError(f"`{unit[:80]}` is not a declared unit of `{concept.name}`; {hint}")
