"""The network read forwards: how likely each concept is, given which diseases and clusters hold."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array

from kbdsl.arrays import Bools, Floats, Ints, expit, floats, ints, logit
from kbdsl.backends.bn.model import BayesianNetwork
from kbdsl.backends.bn.network import Causes, backgrounds, roots_of
from kbdsl.backends.factors import FrameTable
from kbdsl.backends.stored import NoisyOr

_CERTAIN = 2000.0  # stands for an infinite logarithm, so that sums of them stay numbers


class Chances:
    """A shared finding is a noisy-OR. Any other row moves its subject's odds away from the base
    rate, to `sens` if its owner holds and to `fpr` if not, which is exact for a lone root."""

    def __init__(self, model: BayesianNetwork) -> None:
        table, size = model.table, len(model.vocabulary.concepts)
        self.root = roots_of(table, model.stored.sets)
        self.prior = floats(frame.prior or 0 for frame in table.frames)
        for states in model.sets:
            self.prior[states] = np.exp(model.log_prior[states])
        owners = len(self.root)

        def matrix(values: Floats, concepts: Ints, causes: Ints) -> csr_array:
            return csr_array((values, (concepts, causes)), (size, owners))

        nodes = list(_unconditional(model))
        self.nodes = ints(model.vocabulary.index[node.node] for node in nodes)
        self.leak = floats(node.leak for node in nodes)
        effect = self.nodes.repeat([len(node.links) for node in nodes])
        cause = ints(table.owner_of[name] for node in nodes for name in node.links)
        strength = floats(q for node in nodes for q in node.links.values())
        self._silences = matrix(_log_complement(strength), effect, cause)[self.nodes]
        self._lists = matrix(np.ones(len(table.rows)), table.subject, table.owner)

        private = ~np.isin(table.subject * owners + table.owner, effect * owners + cause)
        rated = private & (table.sens + table.against > 0)
        # Where `sens 0` came without an `fpr`, the owner rules the subject out, and that is all.
        shift = np.where(rated, _log_odds(table.sens) - _log_odds(table.against), -_CERTAIN)
        self._shifts = matrix(shift[private], table.subject[private], table.owner[private])

        # The rows of one root on one subject are one source of its base rate.
        key = table.subject[rated] * owners + self.root[table.owner[rated]]
        _, first, source = np.unique(key, return_index=True, return_inverse=True)
        subject, without = table.subject[rated][first], table.against[rated][first]
        surplus = (self.prior[table.owner] * (table.sens - table.against))[rated]
        rate = _log_odds(np.clip(without + np.bincount(source, surplus), 1e-300, 1 - 1e-16))
        sources = np.bincount(subject, minlength=size)
        typical = np.bincount(subject, rate, size) / np.maximum(sources, 1)
        typical[self.nodes] = 0
        self._log_odds = typical + np.bincount(subject, _log_odds(without) - rate, size)
        self.rated: Bools = sources > 0  # whether the network has a number for the concept
        self.rated[self.nodes] = True

    def given(self, holds: csr_array) -> Floats:
        """Concepts × patients, from owners × patients. It is 1/2 for a concept without numbers."""
        log_odds = (self._shifts @ holds).toarray() + self._log_odds[:, None]
        silent = (self._silences @ holds).toarray() + _log_complement(self.leak)[:, None]
        with np.errstate(divide="ignore"):
            log_odds[self.nodes] += np.log(-np.expm1(silent)) - silent
        return expit(log_odds)

    def listed(self, holds: csr_array) -> Bools:
        """Concepts × patients: whether an owner that holds has a row on the concept."""
        listed: Bools = (self._lists @ holds).astype(np.bool_).toarray()
        return listed


def _unconditional(model: BayesianNetwork) -> Iterator[NoisyOr]:
    """The shared nodes. One that is given an ancestor is worked out again without it."""
    table, stored = model.table, model.stored
    below = set(table.subject[table.anchor >= 0].tolist()) & set(model.nodes.tolist())
    yield from (node for node, at in zip(stored.nodes, model.nodes.tolist()) if at not in below)
    if below:
        frames = [
            replace(frame, rows=tuple(replace(row, under=(), given=None) for row in frame.rows))
            for frame in stored.frames
        ]
        causes = Causes(FrameTable(model.vocabulary, frames, backgrounds(stored.sets)), stored.sets)
        yield from map(causes.noisy_or, sorted(below & set(table.subject[causes.is_link].tolist())))


def _log_odds(probability: Floats) -> Floats:
    return np.clip(logit(probability), -_CERTAIN, _CERTAIN)


def _log_complement(probability: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.maximum(np.log1p(-probability), -_CERTAIN)
