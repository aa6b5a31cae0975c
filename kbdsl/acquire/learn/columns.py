"""What kind of finding each column is."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kbdsl.acquire.learn import terms
from kbdsl.acquire.learn.diseases import Diagnoses, in_natural_order, usual_spellings
from kbdsl.acquire.learn.records import Cells, Records
from kbdsl.acquire.text import Namespace, identifier, quote
from kbdsl.arrays import Floats, Ints, floats, ints
from kbdsl.cases.readings import (
    GAPS,
    LARGEST,
    NO,
    YES,
    Interpreter,
    cell_text,
    numeral,
    parse_number,
)
from kbdsl.diagnostics import CaseError, counted, quoted
from kbdsl.ir.scope import MAX_MAGNITUDE
from kbdsl.ir.vocabulary import Concept, Kind, Unit, Vocabulary

MOST_VALUES = 100  # of a column of categories; with more, it is free text
_MOST_GRADES = 10
_FREE_TEXT = "looks like an identifier or free text"
_SIGNS = "<>≤≥＜＞⩽⩾"
_WHOLE = re.compile(r"([0-9]{1,9})([.,]0{1,2})?")
_DATE = re.compile(r"(\d{4}-\d\d-\d\d|\d\d?([./])\d\d?\2(\d\d|\d{4}))([ T]\d\d?:.*)?")
_SERIAL = re.compile(
    r"(^|_)(id|mrn|no|nr|num|number|code|index|row|case|patient|subject|sample|record|unnamed)(_|$)"
    r"|(case|patient|subject|sample|record|study)id$"
)


@dataclass(frozen=True)
class Column:
    header: str
    body: Sequence[str] = ()  # the statements that declare it
    parts: Sequence[str] = ()  # its values or terms; without any, state 0 is yes and 1 is no
    states: Ints = field(default_factory=lambda: ints(()))  # by case; -1 for a gap
    is_ordered: bool = False
    warning: str = ""

    @property
    def size(self) -> int:
        return len(self.parts) or 2


@dataclass(frozen=True)
class Unused:
    header: str
    reason: str
    is_surprising: bool = False


def recognise(records: Records, diagnoses: Diagnoses) -> list[Column | Unused]:
    return [_Reader(*column, records).column(diagnoses) for column in records.columns.items()]


def names_for(texts: Sequence[str], wanted: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """A name for each text. None is another of the texts, which it would be taken for."""
    others = set(taken)
    namespace = Namespace([*texts, *others])
    return [
        name if name == text and name not in others else namespace.claim(name)
        for text, name in zip(texts, wanted)
    ]


def labelled(name: str, text: str) -> str:
    return name if name == text else f"{name} {quote(text)}"


class _Reader:
    def __init__(self, header: str, cells: Cells, records: Records) -> None:
        self.header, self.codes, self.origins = header, cells.codes, records.origins
        self.texts = ["", *map(cell_text, cells.values)]
        self.words = {text for text in self.texts if text.casefold() not in GAPS}
        if not any(word.casefold() in YES or "+" in word for word in self.words):
            self.words.discard("-")  # it means "no" only beside a "yes"
        uses = np.bincount(self.codes, minlength=len(self.texts)).tolist()
        self.uses = Counter({t: n for t, n in zip(self.texts, uses) if t in self.words})

    def column(self, diagnoses: Diagnoses) -> Column | Unused:
        if not self.uses.total():
            return Unused(self.header, "is empty")
        if self._is_yes_or_no():
            # A column of 0 and 1 may be a grade whose 2 is yet to come.
            body = ["others unknown"] * bool(self.whole_numbers)
            found = Column(self.header, body, states=self._by_case(map(_answer, self.texts)))
        elif all(map(_DATE.fullmatch, self.words)):  # no later patient has the same
            return Unused(self.header, "holds dates", is_surprising=True)
        elif self._is_serial():
            return Unused(self.header, "looks like an identifier", is_surprising=True)
        elif (unit := self._unit()) is not None:
            found = self._measurement(unit, diagnoses)
        elif self._is_free_text():
            units = set(self._quantities.values()) - {""}
            is_measured = len(self._quantities) == len(self.words) and 1 < len(units) < 5
            reason = f"mixes the units {quoted(sorted(units))}" if is_measured else _FREE_TEXT
            return Unused(self.header, reason, is_surprising=True)
        else:
            found = self._choice()
        known = found.states[found.states >= 0]
        if not len(known) or (known == known[0]).all():
            return Unused(self.header, "is the same in every case that has it")
        return found

    @cached_property
    def whole_numbers(self) -> set[int]:
        """The column's numbers, if it holds nothing else and none is negative."""
        matches = [_WHOLE.fullmatch(word) for word in self.words]
        return {int(match[1]) for match in matches if match} if all(matches) else set()

    def _by_case(self, states: Iterable[int]) -> Ints:
        known = (state if text in self.words else -1 for text, state in zip(self.texts, states))
        return ints(known)[self.codes]

    def _is_yes_or_no(self) -> bool:
        if any(_answer(word) < 0 for word in self.words):
            return False
        letters = {word.casefold() for word in self.words}
        if all(len(word) == 1 and word.isalpha() for word in letters):  # x, y and t may be codes
            return len(set(map(_answer, letters))) == len(letters)
        return True

    def _is_serial(self) -> bool:
        return (
            bool(_SERIAL.search(identifier(self.header)))
            and len(+self.uses) > max(0.8 * self.uses.total(), 3)
            and all(map(str.isdecimal, self.words))
        )

    def _is_free_text(self) -> bool:
        distinct, filled = len(+self.uses), self.uses.total()
        return (
            len(self.words) > MOST_VALUES
            or distinct > max(filled / 2, _MOST_GRADES)
            or distinct == filled >= 5
        )

    @cached_property
    def _quantities(self) -> dict[str, str]:
        """The words that are quantities, each with its unit."""
        return {word: unit for word in self.words if (unit := _unit_after(word)) is not None}

    def _unit(self) -> str | None:
        """The unit, or "", if the column is measured. A few odd cells do not change that."""
        units = self._quantities
        if len(self.words) <= _MOST_GRADES:  # `<5` and `>5`, or 1a and 1b, are categories
            is_plain = all(word in units and word[0] not in _SIGNS for word in self.words)
            return _only(set(units.values())) if is_plain else None
        if len(units) < 0.75 * len(self.words):
            return None
        return _only(set(units.values()) - {""} or {""})

    def _measurement(self, unit: str, diagnoses: Diagnoses) -> Column:
        odd = sorted(self.words.difference(self._quantities))
        low, high = self._bounds(unit)
        # A bound such as `<0.5` stands at its edge. Rounding leaves room for a cut between any two.
        edges = np.where(low == -LARGEST, high, low).tolist()
        values = floats(round(float(f"{edge:.10g}"), 50) for edge in edges)[self.codes]
        if len(np.unique(values[~np.isnan(values)])) < 2:
            return Column(self.header)
        grades = sorted(self.whole_numbers)
        if 0 < len(grades) <= min(_MOST_GRADES, max(self.uses.total() / 2, 3)):
            scale = terms.graded(grades)
        else:
            scale = terms.learned(values, diagnoses)
        body = [f"unit {quote(unit)}"] * bool(unit) + scale.statements()
        warning = ""
        if odd:
            body.append("others unknown")
            cells = counted(sum(map(self.uses.__getitem__, odd)), "cell")
            warning = (
                f"`{self.header}` is measured, so {cells} with {quoted(odd, 'or')} count as gaps"
            )
        states = scale.states(low, high)[self.codes]
        return Column(self.header, body, scale.names, states, is_ordered=True, warning=warning)

    def _bounds(self, unit: str) -> Floats:
        """Each text read as `diagnose` will read it: the least and the most that it can be."""
        concept = Concept(self.header, Kind.MEASUREMENT, units=(Unit(unit),) if unit else ())
        interpreter = Interpreter(Vocabulary((), (concept,), ()))
        bounds = np.full((len(self.texts), 2), np.nan)
        for code, text in enumerate(self.texts):
            try:
                if text in self._quantities and (reading := interpreter.read(self.header, text)):
                    bounds[code] = reading[1:]
            except CaseError as error:
                origin = self.origins[int((self.codes == code).argmax())]
                raise CaseError(f"{origin}, column `{self.header}`: {error}") from None
        return bounds.T

    def _choice(self) -> Column:
        usual = usual_spellings(self.uses)
        texts = in_natural_order(set(usual.values()))
        names = names_for(texts, (identifier(text, value=True) for text in texts))
        state = {text: number for number, text in enumerate(texts)}
        states = self._by_case(state.get(usual.get(text, ""), -1) for text in self.texts)
        body = [f"one of {', '.join(map(labelled, names, texts))}", "others unknown"]
        is_ranges = all(re.fullmatch(r"\d+\s*[-–]\s*\d+\+?|\d+\+?", text) for text in texts)
        return Column(self.header, body, names, states, is_ordered=is_ranges)


def _answer(text: str) -> int:
    """The state of a yes or a no, and -1 for anything else."""
    if whole := _WHOLE.fullmatch(text):
        return max(1 - int(whole[1]), -1)
    return 0 if text.casefold() in YES else 1 if text.casefold() in NO else -1


def _unit_after(text: str) -> str | None:
    """What follows the number in a cell such as `<5 mg/L`; None if it is no quantity, as `5-9`."""
    number = numeral(text)
    unit = text.lstrip(_SIGNS + "= ")[len(number) :].strip()
    try:
        value = parse_number(number)
    except CaseError:  # `1,200` is a number, and reading it will ask which
        value = 0
    is_number = value is not None and abs(value) < MAX_MAGNITUDE / 10
    return unit if is_number and re.match(r"[^\W\d_]|[%°/]|$", unit) else None


def _only(choices: set[str]) -> str | None:
    return choices.pop() if len(choices) == 1 else None
