"""The order of a sweep: when each bit opens and closes, and when each cause is applied."""

from typing import NamedTuple

import numpy as np

from kbdsl.arrays import Bools, Ints
from kbdsl.backends.bn.kernel.jit import kernel
from kbdsl.backends.bn.kernel.problem import Problem, links_of

OPEN, CLOSE, APPLY = range(3)

_MOST_TRIES = 400
_ENTRIES_PER_STEP = 150  # table entries that take as long as planning for one bit or link


class Plan(NamedTuple):
    action: Ints
    subject: Ints  # a bit, or for APPLY a cause
    width: Ints  # the number of open bits before each step, and one more
    cost: float  # table entries touched on the way forward


@kernel
def plan(problem: Problem, budget: float) -> Plan:
    """The best of some greedy orders; more are tried while that is cheap beside the sweep."""
    bits, causes = len(problem.leak), len(problem.gate)
    near = np.zeros((bits, bits), np.bool_)
    waits = np.zeros((bits, bits), np.bool_)  # a cluster closes before what it causes
    links = 0
    for cause in range(causes):
        gate = problem.gate[cause]
        for link in links_of(problem, cause):
            links += 1
            own = problem.bit[link]
            if gate >= 0:
                near[gate, own] = waits[gate, own] = True
            for other in links_of(problem, cause):
                near[own, problem.bit[other]] = True
    for bit in range(bits):
        near[bit, bit] = True

    effort = _ENTRIES_PER_STEP * (links + bits * bits / 4)
    best = _schedule(problem, _greedy(near, waits, 0.0))
    for tries in range(1, _MOST_TRIES):
        if tries * effort > best.cost or best.cost > budget * 100:
            break
        other = _schedule(problem, _greedy(near, waits, 1.0 + tries % 3))
        if other.cost < best.cost:
            best = other
    return best


@kernel
def _greedy(near: Bools, waits: Bools, noise: float) -> Ints:
    """Events: `bit` opens it and `~bit` closes it. The next to close is what opens the fewest."""
    bits = len(near)
    unopened, blocked = np.zeros(bits, np.intp), np.zeros(bits, np.intp)
    for bit in range(bits):
        for other in range(bits):
            unopened[bit] += near[bit, other]
            blocked[other] += waits[bit, other]
    is_open = np.zeros(bits, np.bool_)
    events, count = np.empty(2 * bits, np.intp), 0
    for _ in range(bits):
        closing, least = -1, np.inf
        for bit in range(bits):
            if blocked[bit] == 0:
                price = unopened[bit] + (noise * np.random.random() if unopened[bit] else 0.0)
                if price < least:
                    closing, least = bit, price
        while unopened[closing]:
            opening = -1  # the one most tied to those already open lets causes be applied early
            for bit in range(bits):
                wanted = near[closing, bit] and not is_open[bit]
                if wanted and (opening < 0 or unopened[bit] < unopened[opening]):
                    opening = bit
            is_open[opening], events[count] = True, opening
            count += 1
            for bit in range(bits):
                unopened[bit] -= near[bit, opening]
        events[count], blocked[closing] = ~closing, -1
        count += 1
        for bit in range(bits):
            blocked[bit] -= waits[closing, bit]
    return events


@kernel
def _schedule(problem: Problem, events: Ints) -> Plan:
    """Puts each cause where the table is smallest while all of its bits are open."""
    bits, causes = len(problem.leak), len(problem.gate)
    opens, closes = np.empty(bits, np.intp), np.empty(bits, np.intp)
    before = np.zeros(len(events) + 1, np.intp)  # the width before each event
    for time, event in enumerate(events):
        if event >= 0:
            opens[event], before[time + 1] = time, before[time] + 1
        else:
            closes[~event], before[time + 1] = time, before[time] - 1

    # Each event has two slots before it: for plain causes, then for the cluster that it closes.
    slot, starts = np.empty(causes, np.intp), np.zeros(2 * len(events) + 1, np.intp)
    cost = 0.0
    for cause in range(causes):
        first, last = 0, len(events)
        for link in links_of(problem, cause):
            first = max(first, opens[problem.bit[link]] + 1)
            last = min(last, closes[problem.bit[link]])
        if problem.gate[cause] >= 0:
            first = last = closes[problem.gate[cause]]
        time = first
        for later in range(first + 1, last + 1):
            if before[later] < before[time]:
                time = later
        slot[cause] = 2 * time + (problem.gate[cause] >= 0)
        starts[slot[cause] + 1] += 1
        options = problem.first_option[cause + 1] - problem.first_option[cause]
        cost += (len(links_of(problem, cause)) + options) * 2.0 ** before[time]

    steps = len(events) + causes
    action, subject = np.empty(steps, np.intp), np.empty(steps, np.intp)
    width = np.zeros(steps + 1, np.intp)
    for time, event in enumerate(events):
        starts[2 * time + 1] += starts[2 * time]
        step = starts[2 * time + 2] + starts[2 * time + 1]
        starts[2 * time + 2] = step + 1
        action[step], subject[step] = (OPEN, event) if event >= 0 else (CLOSE, ~event)
        width[step] = before[time]
        cost += 2 * 2.0 ** before[time]
    for cause in range(causes):
        step = starts[slot[cause]]
        starts[slot[cause]] += 1
        action[step], subject[step], width[step] = APPLY, cause, before[slot[cause] // 2]
    return Plan(action, subject, width, cost)
