"""Exact inference over every joint option of the causes, for when these are few."""

import math

import numpy as np

from kbdsl.backends.bn.kernel.jit import kernel
from kbdsl.backends.bn.kernel.problem import Problem, either


@kernel
def enumeration_cost(problem: Problem) -> float:
    """In table entries of a sweep that would take as long."""
    cost = 4.0 * (len(problem.leak) + len(problem.gate) + 10)
    for cause in range(len(problem.gate)):
        cost *= problem.first_option[cause + 1] - problem.first_option[cause]
    return cost


@kernel
def enumerate_options(problem: Problem) -> float:
    bits, causes, first = len(problem.leak), len(problem.gate), problem.first_option
    option = first[:causes].copy()
    caused = np.zeros((causes + 1, bits))  # the chance that the first so many switch each bit on
    if_off, if_on, likelihood = problem.if_off.copy(), problem.if_on.copy(), np.empty(bits)
    mass, by_leak = problem.given_option, problem.given_leak
    total, log_unit, changed = 0.0, -np.inf, 0
    while changed >= 0:
        for cause in range(changed, causes):
            for bit in range(bits):
                caused[cause + 1, bit] = caused[cause, bit]
            for link in range(
                problem.first_link[option[cause]], problem.first_link[option[cause] + 1]
            ):
                bit = problem.bit[link]
                caused[cause + 1, bit] = either(caused[cause, bit], problem.strength[link])
            gate = problem.gate[cause]
            if gate >= 0:
                is_on = option[cause] > first[cause]
                if_off[gate], if_on[gate] = (
                    problem.if_off[gate] * (1 - is_on),
                    problem.if_on[gate] * is_on,
                )

        log_weight, product = 0.0, 1.0
        for at in range(bits + causes):
            if at < bits:
                on = either(caused[causes, at], problem.leak[at])
                factor = likelihood[at] = on * if_on[at] + (1 - on) * if_off[at]
            else:
                factor = problem.chance[option[at - bits]]
            if product * factor < 1e-150:
                log_weight, product = log_weight + math.log(product), 1.0
            product *= factor
        if product > 0:
            log_weight += math.log(product)
            if log_weight > log_unit:  # sums are kept in units of the largest weight so far
                shrink, log_unit = math.exp(log_unit - log_weight), log_weight
                total *= shrink
                for at in range(len(mass)):
                    mass[at] *= shrink
                for bit in range(bits):
                    by_leak[bit, 0] *= shrink
                    by_leak[bit, 1] *= shrink
            weight = math.exp(log_weight - log_unit)
            total += weight
            for cause in range(causes):
                mass[option[cause]] += weight
            for bit in range(bits):
                on, share = caused[causes, bit], weight / likelihood[bit]
                by_leak[bit, 0] += share * (on * if_on[bit] + (1 - on) * if_off[bit])
                by_leak[bit, 1] += share * if_on[bit]

        changed = causes - 1
        while changed >= 0 and option[changed] + 1 == first[changed + 1]:
            option[changed] = first[changed]
            changed -= 1
        if changed >= 0:
            option[changed] += 1
    for at in range(len(mass)):
        mass[at] = mass[at] / problem.chance[at] if mass[at] else 0.0
    return log_unit + math.log(total) if total else -np.inf
