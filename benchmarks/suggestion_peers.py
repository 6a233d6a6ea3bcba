"""GraphLearning's active learning, set up as in its documentation.

It needs a label from each class to start from, so its first batch is one: a head start that `suggest` does not get.
"""

from functools import partial

import graphlearning as gl
import numpy as np
from graphlearning import active_learning as rules
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

import propagule as pg
from benchmarks.datasets import Dataset

CLASSIFIERS = {
    "Laplace": partial(gl.ssl.laplace, mean_shift=True),
    # Its default solver does not converge on a graph with several components.
    "Poisson": partial(gl.ssl.poisson, solver="gradient_descent"),
}
# The model whose scores a rule reads, the rule, and how a batch is taken from its values.
RULES = {
    "margin, Laplace": (CLASSIFIERS["Laplace"], rules.unc_sampling, "max"),
    "margin, Poisson": (CLASSIFIERS["Poisson"], rules.unc_sampling, "max"),
    "margin, sampled": (CLASSIFIERS["Laplace"], rules.unc_sampling, "prop"),
    "V-optimal": (CLASSIFIERS["Laplace"], rules.var_opt, "singly"),
    "Σ-optimal": (CLASSIFIERS["Laplace"], rules.sigma_opt, "singly"),
    "model change": (CLASSIFIERS["Laplace"], rules.model_change, "singly"),
    "model change, V-optimal": (CLASSIFIERS["Laplace"], rules.model_change_var_opt, "singly"),
}


def links(data: Dataset, graph: pg.Graph) -> sparse.csr_matrix:
    """The given edges, or GraphLearning's weights on exact neighbours among the same encoded rows as ours."""
    if data.kind == "graph":
        return sparse.csr_matrix(data.adjacency)
    points = graph.features.points.astype(float)
    distances, rows = NearestNeighbors(n_neighbors=11).fit(points).kneighbors(points)
    return gl.weightmatrix.knn(None, 10, knn_data=(rows, distances + 1e-9))


def labels(classifier: str, weights: sparse.csr_matrix, rows: np.ndarray, given: np.ndarray) -> np.ndarray:
    classes, codes = np.unique(given, return_inverse=True)
    return classes[CLASSIFIERS[classifier](weights).fit_predict(rows, codes)]


def acquired(
    name: str, weights: sparse.csr_matrix, truth: np.ndarray, rows: np.ndarray, batches: int, draw: int
) -> np.ndarray:
    """`rows` and further batches of their size. A rule with a covariance updates it after each pick, for variety."""
    make_model, make_rule, policy = RULES[name]
    model, size, random = make_model(weights), len(rows), np.random.default_rng(draw)
    if policy == "singly":
        values, vectors = model.graph.eigen_decomp(normalization="normalized", k=50)
        rule = make_rule(C=np.diag(1 / (np.maximum(values, 0) + 1e-11)), V=vectors)
        rule.update(rows, None)
    else:
        rule = make_rule()
    # The rules that ignore the scores are spared the fits.
    scored = make_rule not in (rules.var_opt, rules.sigma_opt)
    for _ in range(batches - 1):
        scores = model.fit(rows, truth[rows]) if scored else None
        for _ in range(size if policy == "singly" else 1):
            free = np.delete(np.arange(len(truth)), rows)
            worth = rule.compute(scores, free)
            if policy == "prop":
                odds = np.exp(worth - worth.max())
                picks = random.choice(free, size, replace=False, p=odds / odds.sum())
            else:
                picks = free[np.argsort(-worth)[: size if policy == "max" else 1]]
            rule.update(picks, None)
            rows = np.r_[rows, picks]
    return rows
