"""Rules and ranges as an author would say them."""

import math

from kbdsl.ir.vocabulary import AtLeast, Expression, Not, Range


def span(low: float, high: float) -> str:
    if math.isinf(low):
        return f"below {high:g}"
    return f"from {low:g} up" if math.isinf(high) else f"from {low:g} to {high:g}"


def spelled(expression: Expression, quote: str = "`", *, nested: bool = False) -> str:
    """`quote` goes around each name."""

    def listed(operands: tuple[Expression, ...]) -> str:
        return ", ".join(spelled(operand, quote) for operand in operands)

    match expression:
        case Not(AtLeast(needed, operands)) if 1 < needed < len(operands):
            return f"at most {needed - 1} of ({listed(operands)})"
        case Not(operand):
            return f"not {spelled(operand, quote, nested=True)}"
        case AtLeast(needed, operands) if word := connective(expression):
            text = f" {word} ".join(spelled(each, quote, nested=True) for each in operands)
            return f"({text})" if nested else text
        case AtLeast(needed, operands):
            return f"at least {needed} of ({listed(operands)})"
    return f"{quote}{expression}{quote}"


def connective(expression: Expression) -> str:
    """`and`, `or`, or nothing for any other expression."""
    if not isinstance(expression, AtLeast):
        return ""
    return "and" if expression.count == len(expression.operands) else "or" * (expression.count == 1)


def ramps(variant: Range) -> str:
    """A term's shape, without its condition."""
    sides = [
        f"{keyword} {'..'.join(f'{end:.15g}' for end in dict.fromkeys(ramp))}"
        for keyword, ramp in (("from", variant.rise), ("to", variant.fall))
        if ramp
    ]
    return " ".join(sides + ["smooth"] * variant.smooth)
