"""Every method on Cora and on Fashion-MNIST's neighbour graph, from the same matrix as the peers."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import propagule as pg
from benchmarks.datasets import load_graph
from benchmarks.speed import inputs
from benchmarks.speed.harness import Entry, Trial
from benchmarks.speed.tables import accuracy, neighbour_graph

RANKERS = [
    "propagule pagerank",
    "propagule auto",
    "propagule diffusion",
    "propagule epidemic",
    "scikit-network PageRank",
]
CLASSIFIERS = [
    *(f"propagule {name}" for name in ("poisson", "auto", "laplacian", "sharpened", "ensemble")),
    *("GraphLearning Poisson", "GraphLearning Laplace", "scikit-network diffusion"),
]


def load(name: str, data: Path) -> tuple[sparse.csr_matrix, np.ndarray]:
    if name != "Cora":
        return neighbour_graph()
    cora = load_graph(data / "graphs" / "cora")
    return sparse.csr_matrix(cora.adjacency), cora.truth


def ranking(name: str, data: Path, contender: str) -> Trial:
    from sklearn.metrics import average_precision_score
    from sknetwork.ranking import PageRank

    matrix, classes = load(name, data)
    seeds = np.flatnonzero(classes == 0)[:20].tolist()

    def run() -> np.ndarray:
        if contender.startswith("propagule"):
            return pg.rank(pg.Graph(matrix), seeds, contender.split()[1]).scores
        return PageRank(n_iter=300, tol=1e-9).fit_predict(matrix, dict.fromkeys(seeds, 1))

    score = partial(average_precision_score, np.delete(classes, seeds) == 0)
    return Trial(run, lambda scores: f"average precision {score(np.delete(scores, seeds)):.1%}")


def labelling(name: str, data: Path, contender: str) -> Trial:
    import graphlearning as gl
    from sknetwork.classification import DiffusionClassifier

    matrix, classes = load(name, data)
    labels, (tool, method) = inputs.first_labels(classes, 10), contender.lower().split()

    def run() -> np.ndarray:
        if tool == "propagule":
            return pg.classify(pg.Graph(matrix), labels, method).labels
        if tool == "graphlearning":
            return getattr(gl.ssl, method)(matrix).fit_predict(np.array(list(labels)), np.array(list(labels.values())))
        return DiffusionClassifier().fit_predict(matrix, labels)

    return Trial(run, accuracy(classes))


def entries(data: Path) -> list[Entry]:
    return [
        Entry(f"{prepare.__name__} {name}", contender, prepare, (name, data, contender))
        for name in ("Cora", "Fashion-MNIST")
        for prepare, contenders in ((ranking, RANKERS), (labelling, CLASSIFIERS))
        for contender in contenders
    ]
