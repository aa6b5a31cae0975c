"""Weights for columns that repeat each other, which Bayes' rule would count twice.

A weight w turns a frequency p into p^w × overall^(1 − w), scaled so that a column's states add up
to 1: at 1 it stands as counted, and at 0 it is the same for every disease. The weights are those
that best diagnose each case from all the others.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from kbdsl.acquire.learn.smoothing import Frequencies
from kbdsl.arrays import Floats, Ints

_MOST_ENTRIES = 2**22  # columns × cases × groups; beyond it, a sample of the cases decides
_TOWARDS_ONE, _TOWARDS_EACH_OTHER = 1.0, 3.0  # log likelihood per squared difference


def tempered(frequencies: Frequencies, weight: float) -> Floats:
    table: Floats = frequencies.table**weight * frequencies.overall ** (1 - weight)
    return table / table.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


def weights(columns: Sequence[Frequencies], states: Sequence[Ints], group: Ints) -> Floats:
    """All 1, unless other weights do better than chance would make them seem to."""
    from scipy.optimize import minimize

    sizes = np.bincount(group)
    most = max(_MOST_ENTRIES // (len(columns) * len(sizes)), 1)
    sample = np.random.default_rng(0).permutation(len(group))[:most]
    state = np.array([own[sample] for own in states])
    is_known, is_own = (state >= 0).astype(float), group[sample, None] == np.arange(len(sizes))
    priors = np.log(sizes + 1 - is_own)
    evidence = np.empty((len(columns), *is_own.shape))  # log ratios, each without its own case
    for number, (column, shown) in enumerate(zip(columns, state)):
        own, other = (np.log(table / column.overall).T[shown] for table in column.held_out())
        evidence[number] = np.where(is_own, own, other) * is_known[number, :, None]

    # All columns' states side by side, to scale every table at once.
    ratios = np.hstack([np.log(column.table / column.overall) for column in columns])
    overall = np.concatenate([column.overall for column in columns])
    widths = np.array([len(column.overall) for column in columns])
    starts = widths.cumsum() - widths

    def loss(weight: Floats) -> tuple[float, Floats]:
        unscaled = overall * np.exp(ratios * weight.repeat(widths))
        scale = np.add.reduceat(unscaled, starts, axis=1).T
        slope = np.add.reduceat(unscaled * ratios, starts, axis=1).T / scale
        scores = priors + np.tensordot(weight, evidence, 1) - is_known.T @ np.log(scale)
        posterior = log_softmax(scores, axis=1)
        error = np.exp(posterior) - is_own
        gradient = np.tensordot(evidence, error, 2) - (is_known @ error * slope).sum(axis=1)
        short, apart = weight - 1, weight - weight.mean()
        cost = _TOWARDS_ONE * short @ short + _TOWARDS_EACH_OTHER * apart @ apart
        pull = 2 * (_TOWARDS_ONE * short + _TOWARDS_EACH_OTHER * apart)
        return cost - posterior[is_own].sum(), gradient + pull

    ones = np.ones(len(columns))
    options = {"maxiter": 50, "ftol": 1e-5}
    best = minimize(loss, ones, jac=True, bounds=[(0, 1)] * len(ones), options=options)
    by_chance = 2 + len(columns) / 4
    found: Floats = best.x.round(2) if loss(ones)[0] - best.fun > by_chance else ones
    return found
