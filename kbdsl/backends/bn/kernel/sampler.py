"""Past the budget: Gibbs sampling in independent runs, whose spread estimates the error."""

import math
from typing import NamedTuple

import numpy as np

from kbdsl.arrays import Floats, Ints
from kbdsl.backends.bn.kernel.jit import inlined, kernel
from kbdsl.backends.bn.kernel.problem import Problem, either, links_of

_RUNS = 16
_LINK_VISITS = 6e7  # in all runs together: most of a second
_WARM_UP = 0.15  # the share of a run that is not counted
_STANDARD_ERRORS = 3.5
_NEVER = 1e-200  # stands in for 0, so that a run can leave an impossible start


class Chain(NamedTuple):
    option: Ints  # by cause
    silent: Floats  # by bit: the chance that the links of the chosen options all fail
    count: Ints  # by bit: how many such links there are
    leak: Floats
    if_off: Floats
    if_on: Floats


@kernel
def sample(problem: Problem) -> tuple[float, float]:
    """Returns 0, or -inf if no run found a possible state, and the estimated error."""
    bits, causes, first = len(problem.leak), len(problem.gate), problem.first_option
    options, links = len(problem.chance), len(problem.bit)
    sweeps = max(int(_LINK_VISITS / _RUNS / (links + options + bits)), 20)
    warm = int(sweeps * _WARM_UP)
    rivals, first_rival = _causes_by_bit(problem)
    # By run: the posterior of each option, then the likelihoods of each leak being off and on.
    means, weights = np.zeros((_RUNS, options + 2 * bits)), np.empty(options)
    possible = False
    for run in range(_RUNS):
        chain = Chain(
            first[:causes].copy(),
            np.ones(bits),
            np.zeros(bits, np.intp),
            problem.leak.copy(),
            problem.if_off.copy(),
            problem.if_on.copy(),
        )
        for cause in range(causes):
            _choose(problem, chain, cause, first[cause], 0)
        for sweep in range(sweeps):
            if sweep <= warm:  # wide leaks at first, so that no early explanation gets stuck
                for bit in range(bits):
                    chain.leak[bit] = either(problem.leak[bit], max(1 - 2 * sweep / warm, 0.0) ** 8)
            share = (sweep >= warm) / (sweeps - warm)
            for cause in range(causes):
                _gibbs(problem, chain, cause, weights)
                for at in range(first[cause], first[cause + 1]):
                    means[run, at] += share * weights[at]
            for bit in range(bits):
                _exchange(problem, chain, rivals[first_rival[bit] : first_rival[bit + 1]])
            all_possible = True
            for bit in range(bits):
                likelihood, silent = _likelihood(chain, bit, 1.0), chain.silent[bit]
                all_possible &= likelihood > _NEVER
                off = (1 - silent) * chain.if_on[bit] + silent * chain.if_off[bit]
                means[run, options + 2 * bit] += share * off / likelihood
                means[run, options + 2 * bit + 1] += share * chain.if_on[bit] / likelihood
            possible |= all_possible and sweep >= warm

    error = 1e-6  # never 0, which means exact
    for at in range(options + 2 * bits):
        mean = squares = 0.0
        for run in range(_RUNS):
            mean += means[run, at] / _RUNS
        for run in range(_RUNS):
            squares += (means[run, at] - mean) ** 2
        spread = math.sqrt(squares / (_RUNS - 1) / _RUNS)
        if at < options:
            problem.given_option[at] = mean / problem.chance[at] if mean else 0.0
        else:
            bit, is_on = divmod(at - options, 2)
            problem.given_leak[bit, is_on] = mean
            spread *= problem.leak[bit] * is_on
        error = max(error, _STANDARD_ERRORS * spread)
    return 0.0 if possible else -np.inf, min(error, 1.0)


@kernel
def _causes_by_bit(problem: Problem) -> tuple[Ints, Ints]:
    """The causes with two options that have a link to each bit, and where each bit's start."""
    starts = np.zeros(len(problem.leak) + 2, np.intp)
    causes = np.empty(len(problem.bit), np.intp)
    for filling in range(2):
        for cause in range(len(problem.gate)):
            if problem.first_option[cause + 1] - problem.first_option[cause] == 2:
                for link in links_of(problem, cause):
                    at = problem.bit[link] + 2 - filling
                    if filling:
                        causes[starts[at]] = cause
                    starts[at] += 1
        for at in range(1, len(starts) * (1 - filling)):
            starts[at] += starts[at - 1]
    return causes, starts


@inlined
def _likelihood(chain: Chain, bit: int, also_silent: float) -> float:
    on = either(1 - chain.silent[bit] * also_silent, chain.leak[bit])
    return max(on * chain.if_on[bit] + (1 - on) * chain.if_off[bit], _NEVER)


@inlined
def _fails(problem: Problem, link: int) -> float:
    return max(1 - problem.strength[link], 1e-12)


@kernel
def _choose(problem: Problem, chain: Chain, cause: int, option: int, change: int) -> None:
    """Adds an option's links to the chain, or with a `change` of -1 takes them away."""
    for link in range(problem.first_link[option], problem.first_link[option + 1]):
        bit, fails = problem.bit[link], _fails(problem, link)
        chain.count[bit] += change
        silent = chain.silent[bit] * (fails if change > 0 else 1 / fails)
        chain.silent[bit] = min(max(silent, 1e-290), 1.0) if chain.count[bit] else 1.0
    chain.option[cause] = option if change > 0 else problem.first_option[cause]
    gate = problem.gate[cause]
    if gate >= 0:
        is_on = chain.option[cause] > problem.first_option[cause]
        chain.if_off[gate], chain.if_on[gate] = (
            problem.if_off[gate] * (not is_on),
            problem.if_on[gate] * is_on,
        )


@inlined
def _weight(problem: Problem, chain: Chain, cause: int, option: int) -> float:
    """Of an option, for a cause that has none at the moment."""
    weight = problem.chance[option]
    for link in range(problem.first_link[option], problem.first_link[option + 1]):
        bit = problem.bit[link]
        weight = min(
            weight
            * (_likelihood(chain, bit, _fails(problem, link)) / _likelihood(chain, bit, 1.0)),
            1e100,
        )
    gate = problem.gate[cause]
    if gate >= 0:
        on = either(1 - chain.silent[gate], chain.leak[gate])
        is_on = option > problem.first_option[cause]
        weight *= max(
            on * problem.if_on[gate] if is_on else (1 - on) * problem.if_off[gate], _NEVER
        )
    return weight


@inlined
def _gibbs(problem: Problem, chain: Chain, cause: int, weights: Floats) -> None:
    """Draws one cause given the others, and leaves its conditional distribution in `weights`."""
    first, last = problem.first_option[cause], problem.first_option[cause + 1]
    if chain.option[cause] != first:
        _choose(problem, chain, cause, chain.option[cause], -1)
    total = 0.0
    for option in range(first, last):
        weights[option] = _weight(problem, chain, cause, option)
        total += weights[option]
    left, drawn = np.random.random(), first
    for option in range(first, last):
        weights[option] /= total
        drawn = option if left >= 0 and weights[option] > 0 else drawn
        left -= weights[option]
    if drawn != first:
        _choose(problem, chain, cause, drawn, 1)


@kernel
def _exchange(problem: Problem, chain: Chain, rivals: Ints) -> None:
    """Lets one cause of a bit hand over to another, which single draws would rarely manage."""
    first, leaving, active = problem.first_option, -1, 0
    for cause in rivals:
        if chain.option[cause] != first[cause]:
            active += 1
            leaving = cause if np.random.random() * active < 1 else leaving
    if active == 0:
        return
    coming = rivals[int(np.random.random() * len(rivals))]
    if (
        chain.option[coming] != first[coming]
        or max(problem.gate[coming], problem.gate[leaving]) >= 0
    ):
        return
    _choose(problem, chain, leaving, first[leaving] + 1, -1)
    stay = _weight(problem, chain, leaving, first[leaving] + 1) * problem.chance[first[coming]]
    move = _weight(problem, chain, coming, first[coming] + 1) * problem.chance[first[leaving]]
    winner = coming if np.random.random() * stay < move else leaving
    _choose(problem, chain, winner, first[winner] + 1, 1)
