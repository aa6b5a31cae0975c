"""Numbers, ranges and sources, as a clinician reads them."""

import math
import re
from functools import lru_cache

from markupsafe import Markup, escape

from kbdsl.diagnostics import printable
from kbdsl.ir.vocabulary import Range
from kbdsl.syntax.builder import DEGREE_WORDS
from kbdsl.tools.book.entries import Strength

STRENGTHS = {
    Strength.PROVES: "Proves",
    Strength.STRONG: "Strongly for",
    Strength.MODERATE: "Moderately for",
    Strength.WEAK: "Weakly for",
    Strength.UNSTATED: "Strength not stated",
    Strength.NEUTRAL: "Says nothing",
    Strength.AGAINST: "Against",
    Strength.RULES_OUT: "Rules out",
}
_RARE = 0.001  # below this, "1 in 2,000" reads better than a percentage or a word
_ADDRESS = re.compile(r"""(?<!\S)(https?://[^\s<>"]*[^\s<>".,;:])""")


def number(value: float, digits: int = 10) -> str:
    return f"{float(f'{value:.{digits}g}'):,.12g}".replace("inf", "∞").replace("-", "−")


def percent(share: float) -> str:
    """Only what is certain reads as 0% or 100%."""
    if 0 < share < _RARE:
        return f"1 in {number(1 / share, 2)}"
    if 1 - _RARE < share < 1:
        return ">99.9%"
    return f"{number(100 * share, 3 if share > 0.99 else 2)}%"


def one_in(share: float) -> str:
    """A small share as a count of patients, where `percent` does not give that already."""
    return f"about 1 in {number(round(1 / share), 2)}" if _RARE <= share <= 0.26 else ""


def ratio(value: float) -> str:
    """A ratio near 1 keeps the digit that says on which side it lies."""
    return number(value, 3 if 0.95 < value < 1.05 else 2)


@lru_cache(4096)
def word(share: float) -> str:
    """The nearest of the language's words. `never` and `always` mean just that."""
    if 0 < share < _RARE:
        return ""
    fitting = (w for w, value in DEGREE_WORDS.items() if 0 < value < 1 or value == share)
    return min(fitting, key=lambda w: abs(DEGREE_WORDS[w] - share))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def span(variant: Range) -> str:
    """Where a term holds."""
    start, end = variant.crisp
    if math.isinf(start):
        return f"below {number(end)}"
    return (
        f"{number(start)} or more" if math.isinf(end) else f"{number(start)} to below {number(end)}"
    )


def edges(variant: Range) -> str:
    """Where a term holds only in part."""
    ramps = {"fades in": variant.rise, "fades out": variant.fall}
    return "; ".join(
        f"{verb} from {number(ramp[0])} to {number(ramp[1])}"
        for verb, ramp in ramps.items()
        if ramp and ramp[0] < ramp[1]
    )


def cited(text: str) -> Markup:
    """The text, in which web addresses and nothing else are links."""
    link = Markup('<a href="{0}" rel="noreferrer">{0}</a>')
    pieces = _ADDRESS.split(printable(text))
    return Markup().join(link.format(p) if n % 2 else escape(p) for n, p in enumerate(pieces))
