"""What would confirm, exclude or support CADIAG's hypotheses."""

import numpy as np

from kbdsl import graphs
from kbdsl.backends.cadiag.model import Cadiag
from kbdsl.backends.questions import Gain, Questions
from kbdsl.backends.scores import Scores, Status
from kbdsl.ir.vocabulary import Kind

_MOST = 50  # hypotheses; later ones weigh too little to change the order
_DECISIVE = 100.0  # points for settling a hypothesis, as many as a row can give in support


def prospects(model: Cadiag, scores: Scores, questions: Questions) -> dict[str, Gain]:
    """Points by question. The n-th hypothesis counts 1/n; without any, all open diseases do."""
    assert scores.status is not None
    order, status = (-scores.ranking(0)).argsort(kind="stable"), scores.status[0]
    hypotheses = order[status[order] == Status.HYPOTHESIS][:_MOST].tolist()
    weights = {model.diseases[each]: 1 / place for place, each in enumerate(hypotheses, 1)}
    if not weights and not (status == Status.CONFIRMED).any():
        undecided = np.flatnonzero(status == Status.NOT_GENERATED).tolist()
        weights = {model.diseases[each]: 1 / len(undecided) for each in undecided}

    def clusters_in(owner: str) -> list[str]:
        subjects = (row.subject for row in model.profiles[model.owner_of[owner]].rows)
        return [name for name in subjects if model.owner_of.get(name, 0) >= len(model.diseases)]

    nesting = {owner: clusters_in(owner) for owner in graphs.reachable(weights, clusters_in)}
    gains: dict[str, Gain] = {}
    for owner in reversed(graphs.in_dependency_order(nesting)):
        outer = gains.pop(owner, Gain())  # of a cluster, from the rows on it
        for row in model.profiles[model.owner_of[owner]].rows:
            is_disease = model.vocabulary[row.subject].kind is Kind.DISEASE
            if is_disease or not questions.is_unknown(row.subject):
                continue
            gain = gains.setdefault(questions.asking(row.subject), Gain())
            support = np.dot(model.weights, (row.occurs or 0, row.confirms or 0)) * (not row.never)
            if owner not in weights:
                settles = outer if row.confirms == 1 else Gain(outer.amount, outer.about)
                gain.add(settles, float(support))
                continue
            excludes, confirms = row.never or row.occurs == 1, row.confirms == 1
            points = weights[owner] * float(100 * support + _DECISIVE * (excludes + confirms))
            gain.amount += points
            if confirms:
                gain.confirms[owner] = None
            elif support:
                gain.about[owner] = gain.about.get(owner, 0) + points
            if excludes:
                gain.excludes[owner] = None
    return gains
