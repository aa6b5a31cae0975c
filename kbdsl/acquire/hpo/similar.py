"""What a disease's annotations probably omit, judged by the diseases most like it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

NEIGHBOURS = 20
AGREEING = 0.2  # the share of them that must have a term
_AT_ONCE = 256  # diseases, which bounds the memory


def suggested(
    chances: Mapping[str, Mapping[str, float]], chosen: Sequence[str]
) -> Iterator[dict[str, float]]:
    """For each chosen disease, the mean chance among its neighbours of the terms they agree on."""
    from scipy import sparse

    terms = np.array(sorted({term for own in chances.values() for term in own}), dtype=object)
    column = {term: number for number, term in enumerate(terms)}
    row = {code: number for number, code in enumerate(chances)}
    table = sparse.csr_array(
        (
            [chance for own in chances.values() for chance in own.values()],
            [column[term] for own in chances.values() for term in own],
            np.cumsum([0, *map(len, chances.values())]),
        )
    )
    has = (table > 0).astype(float)

    # The cosine of two diseases, with rare terms weighing most.
    vectors = table.sqrt() @ sparse.diags_array(np.log((len(row) + 1) / has.sum(axis=0)))
    vectors = sparse.diags_array((vectors * vectors).sum(axis=1) ** -0.5) @ vectors
    for start in range(0, len(chosen), _AT_ONCE):
        rows = [row[code] for code in chosen[start : start + _AT_ONCE]]
        likeness = (vectors @ vectors[rows].T.toarray()).T.round(9)
        likeness[np.arange(len(rows)), rows] = 0
        least = np.partition(likeness, -NEIGHBOURS)[:, [-NEIGHBOURS]]
        near = (likeness >= least) & (likeness > 0)  # ties too, so that no order matters
        shares = sparse.csr_array(near / np.maximum(near.sum(axis=1, keepdims=True), NEIGHBOURS))
        means = ((shares @ table) * (shares @ has > AGREEING - 1e-9)).tocsr()
        for first, last in pairwise(means.indptr):
            yield dict(zip(terms[means.indices[first:last]], means.data[first:last].tolist()))
