"""Ten million edges in the untidy forms that users pass, to scores, beside scikit-network's PageRank.

The peer does only the tidying that its answer needs, by SciPy's and pandas's quickest ordinary means.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import propagule as pg
from benchmarks.speed import inputs
from benchmarks.speed.harness import Entry, Trial
from benchmarks.speed.networks import NODES, precision, residual

FORMS = [
    "A + A.T with self-loops",
    "unsorted",
    "float64 weights",
    "COO",
    "one direction",
    "one direction, COO",
    "arrows",
]
FRAME = "data frame with text ids"


def untidy(form: str, nodes: int) -> tuple[Any, sparse.csr_array]:
    """The input, and the matrix that it stands for."""
    rng = np.random.default_rng(0)
    sources, targets = inputs.heavy_tailed_edges(nodes, 10 * nodes)
    weights = rng.uniform(0.1, 1, len(sources)) if form == "float64 weights" else np.ones(len(sources))
    listed = sparse.coo_array((weights, (sources, targets)), shape=(nodes, nodes))
    arrows = listed.tocsr()
    if form in ("A + A.T with self-loops", "float64 weights"):
        given = arrows + arrows.T
    elif form in ("unsorted", "COO"):
        tidy = inputs.heavy_tailed(nodes).tocoo()
        order = rng.permutation(tidy.nnz)
        given = sparse.coo_array((tidy.data, (tidy.row[order], tidy.col[order])), shape=tidy.shape)
        if form == "unsorted":
            starts = np.searchsorted(tidy.row, np.arange(nodes + 1)).astype(np.int32)
            given = sparse.csr_array((tidy.data, given.col[np.argsort(given.row, kind="stable")], starts), tidy.shape)
    else:
        given = arrows if form in ("one direction", "arrows") else listed
    meant = given.tocsr(copy=True)
    meant = without_loops(meant if form == "arrows" else meant.maximum(meant.T))
    if form == FRAME:
        names = pd.array([f"n{node}" for node in range(nodes)], "string[pyarrow]")
        given = pd.DataFrame({"source": names.take(sources), "target": names.take(targets)})
    return given, meant


def without_loops(matrix: sparse.csr_array) -> sparse.csr_array:
    return matrix - sparse.diags_array(matrix.diagonal())


def ours(form: str, nodes: int = NODES) -> Trial:
    (given, meant), seeds = untidy(form, nodes), inputs.seeds()
    if form == FRAME:
        run = lambda: pg.rank(pg.Graph.from_edges(given), [f"n{seed}" for seed in seeds], "pagerank")  # noqa: E731
        return Trial(run, lambda ranking: residual(meant, seeds, by_number(ranking.nodes, ranking.scores, nodes)))
    return Trial(
        lambda: pg.rank(pg.Graph(given, directed=form == "arrows"), seeds, "pagerank").scores,
        partial(residual, meant, seeds),
    )


def by_default(form: str, nodes: int = NODES) -> Trial:
    given, _ = untidy(form, nodes)
    return Trial(lambda: pg.rank(pg.Graph(given, directed=form == "arrows"), inputs.seeds()), precision)


def by_number(names: pd.Index, scores: np.ndarray, nodes: int) -> np.ndarray:
    return np.bincount(names.str[1:].astype(int), scores, nodes)


def scikit_network(form: str, nodes: int = NODES) -> Trial:
    """It keeps the self-loops, so its residual is taken on the matrix that it solved.

    With arrows that residual is large, because it has another rule for a node from which none leads on.
    """
    from sknetwork.ranking import PageRank

    given, _ = untidy(form, nodes)

    def run() -> tuple[Any, ...]:
        matrix, seeds = given, inputs.seeds()
        if form == FRAME:
            codes, names = pd.factorize(pd.concat([given.source, given.target]))
            seeds = names.get_indexer([f"n{seed}" for seed in seeds]).tolist()
            matrix = sparse.coo_array((np.ones(len(given)), tuple(codes.reshape(2, -1))), shape=(len(names),) * 2)
        matrix = sparse.csr_matrix(matrix)
        if form == FRAME or form.startswith("one direction"):
            matrix = matrix.maximum(matrix.T)
        scores = PageRank(solver="piteration", n_iter=300, tol=1e-9).fit_predict(matrix, dict.fromkeys(seeds, 1))
        return matrix, seeds, scores

    return Trial(run, lambda answer: residual(sparse.csr_array(answer[0]), *answer[1:]))


def entries(data: Path) -> list[Entry]:
    contenders = {"propagule pagerank": ours, "propagule auto": by_default, "scikit-network": scikit_network}
    pairs = [
        (form, name) for form in (*FORMS, FRAME) for name in contenders if (form, name) != (FRAME, "propagule auto")
    ]
    return [Entry(form, name, contenders[name], (form,)) for form, name in pairs]
