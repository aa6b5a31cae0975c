"""The exact sweep: a table over which open bits are on so far. It only adds, so it loses no digits."""

import math

import numpy as np
from numpy import uintp

from kbdsl.arrays import Floats, Ints
from kbdsl.backends.bn.kernel.jit import inlined, kernel
from kbdsl.backends.bn.kernel.plan import APPLY, CLOSE, OPEN, Plan
from kbdsl.backends.bn.kernel.problem import Problem, links_of

_SMALL = 2**17  # entries that stay in the cache, so that checkpoints would gain nothing


@kernel
def memory(plan: Plan) -> tuple[float, float]:
    """The entries that a sweep keeps between two checkpoints, and those that it needs in all."""
    total = largest = 0.0
    for width in plan.width:
        total += 2.0**width
        largest = max(largest, 2.0**width)
    stretch = min(total, max(_SMALL, math.sqrt(total * largest), 2 * largest))
    return stretch, 2 * stretch + 3 * largest


@kernel
def sweep(problem: Problem, plan: Plan) -> float:
    steps, stretch = len(plan.action), int(memory(plan)[0])
    stride, link_stride = _strides(problem, plan)

    # The table before each step has a place in one buffer. A stretch of steps fills the first part
    # of it; the table that starts each stretch, a checkpoint, lies beyond and is kept.
    place, is_kept = np.empty(steps + 1, np.intp), np.zeros(steps + 1, np.bool_)
    used, end, largest = 0, stretch, 1
    for step in range(steps + 1):
        size = 1 << plan.width[step]
        largest = max(largest, size)
        if step == 0 or used + size > stretch:
            place[step], is_kept[step], used = end, True, 0
            end += size
        else:
            place[step] = used
            used += size
    buffer, scale = np.empty(end + 3 * largest), np.ones(steps)
    scratch = buffer[end : end + largest]
    after, before = buffer[end + largest : end + 2 * largest], buffer[end + 2 * largest :]
    buffer[place[0]], after[0] = 1.0, 1.0

    log_likelihood, first, last = 0.0, 0, steps
    while (
        last > 0
    ):  # all the way forward at first, then each stretch again before going back over it
        for step in range(first, last):
            table = buffer[place[step] : place[step] + (1 << plan.width[step])]
            out = buffer[place[step + 1] : place[step + 1] + (1 << plan.width[step + 1])]
            subject = plan.subject[step]
            if plan.action[step] == OPEN:
                _open(table, out, problem.leak[subject])
            elif plan.action[step] == APPLY:
                _apply(problem, subject, link_stride, stride[step], table, out, scratch, table[:0])
            else:
                total = _close(
                    table, out, stride[step], problem.if_off[subject], problem.if_on[subject]
                )
                if not total > 0:
                    return -np.inf
                scale[step] = 1 / total
                log_likelihood += math.log(total) if last == steps else 0.0
        first = last - 1
        while not is_kept[first]:
            first -= 1
        for step in range(last - 1, first - 1, -1):
            table = buffer[place[step] : place[step] + (1 << plan.width[step])]
            subject, out = plan.subject[step], before[: len(table)]
            if plan.action[step] == OPEN:
                _open_back(table, after, out, problem.leak[subject], problem.given_leak[subject])
            elif plan.action[step] == APPLY:
                _apply(problem, subject, link_stride, stride[step], after, out, scratch, table)
            else:
                off, on = (
                    problem.if_off[subject] * scale[step],
                    problem.if_on[subject] * scale[step],
                )
                _close_back(after, out, stride[step], off, on)
            after, before = before, after
        last, first = first, max(first - 1, 0)
        while not is_kept[first]:
            first -= 1
    return log_likelihood


@kernel
def _strides(problem: Problem, plan: Plan) -> tuple[Ints, Ints]:
    """Where in the table each step's bit or gate lies (0 for none), and each link's bit."""
    of_bit, of_step = np.zeros(len(problem.leak), np.intp), np.zeros(len(plan.action), np.intp)
    of_link = np.empty(len(problem.bit), np.intp)
    for step, subject in enumerate(plan.subject):
        if plan.action[step] == OPEN:
            of_bit[subject] = 1 << plan.width[step]
        elif plan.action[step] == CLOSE:
            of_step[step] = of_bit[subject]
            for bit in range(len(of_bit)):
                of_bit[bit] >>= of_bit[bit] > of_step[step]
        else:
            of_step[step] = of_bit[problem.gate[subject]] if problem.gate[subject] >= 0 else 0
            for link in links_of(problem, subject):
                of_link[link] = of_bit[problem.bit[link]]
    return of_step, of_link


@kernel
def _apply(
    problem: Problem,
    cause: int,
    strides: Ints,
    gate: int,
    table: Floats,
    out: Floats,
    scratch: Floats,
    forward: Floats,
) -> None:
    """Mixes a cause's options. Going back, `forward` is the table that stood here on the way out."""
    size, none, going_back = len(out), problem.first_option[cause], len(forward) > 0
    for option in range(none + 1, problem.first_option[cause + 1]):
        for at in range(size):
            scratch[at] = table[at]
        for link in range(problem.first_link[option], problem.first_link[option + 1]):
            q = problem.strength[link]
            _switch(
                scratch,
                size,
                strides[link],
                1 - q,
                q if going_back else 0.0,
                0.0 if going_back else q,
            )
        chance, chance_of_none = problem.chance[option], problem.chance[none]
        if gate:
            for at in range(size):
                out[at] = scratch[at] if at & gate else table[at]
        elif option == none + 1:
            for at in range(size):
                out[at] = chance_of_none * table[at] + chance * scratch[at]
        else:
            for at in range(size):
                out[at] += chance * scratch[at]
        with_it = without = 0.0
        for at in range(len(forward)):
            with_it += forward[at] * scratch[at]
            without += forward[at] * table[at]
        if going_back:
            problem.given_option[option], problem.given_option[none] = with_it, without


@kernel
def _switch(table: Floats, size: int, stride: int, stays: float, down: float, up: float) -> None:
    """Moves weight between the entries that differ in one bit. Short loops need constant lengths."""
    if stride == 1:
        _switch_pairs(table, size, 1, stays, down, up)
    elif stride == 2:
        _switch_pairs(table, size, 2, stays, down, up)
    elif stride == 4:
        _switch_pairs(table, size, 4, stays, down, up)
    elif stride == 8:
        _switch_pairs(table, size, 8, stays, down, up)
    else:
        _switch_pairs(table, size, stride, stays, down, up)


@inlined
def _switch_pairs(
    table: Floats, size: int, stride: int, stays: float, down: float, up: float
) -> None:
    # Unsigned indices spare the check for negative ones, which would stop the loop vectorising.
    for block in range(size // (2 * stride)):
        for offset in range(stride):
            at = 2 * stride * block + offset
            off, on = table[uintp(at)], table[uintp(at + stride)]
            table[uintp(at)], table[uintp(at + stride)] = stays * off + down * on, on + up * off


@kernel
def _open(table: Floats, out: Floats, leak: float) -> None:
    for at in range(len(table)):
        out[at], out[uintp(at + len(table))] = (1 - leak) * table[at], leak * table[at]


@kernel
def _open_back(table: Floats, after: Floats, out: Floats, leak: float, given: Floats) -> None:
    if_off = if_on = 0.0
    for at in range(len(table)):
        off, on = after[at], after[uintp(at + len(table))]
        if_off += table[at] * off
        if_on += table[at] * on
        out[at] = (1 - leak) * off + leak * on
    given[0], given[1] = if_off, if_on


@kernel
def _close(table: Floats, out: Floats, stride: int, if_off: float, if_on: float) -> float:
    """Weighs a bit and drops it. Returns the sum of the table, which it then scales to 1."""
    total = 0.0
    for at in range(len(out)):
        off = at + (at & -stride)
        out[at] = if_off * table[uintp(off)] + if_on * table[uintp(off + stride)]
        total += out[at]
    for at in range(len(out)):
        out[at] *= 1 / total
    return total


@kernel
def _close_back(after: Floats, out: Floats, stride: int, if_off: float, if_on: float) -> None:
    for at in range(len(out) // 2):
        off = at + (at & -stride)
        out[uintp(off)], out[uintp(off + stride)] = if_off * after[at], if_on * after[at]
