"""Beside the peers, on tables: labelling, neighbour search and the ensemble."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

import propagule as pg
from benchmarks.datasets import fashion_mnist
from benchmarks.speed import inputs
from benchmarks.speed.harness import Entry, Trial


def accuracy(classes: np.ndarray) -> Callable[[np.ndarray], str]:
    return lambda labels: f"accuracy {np.mean(labels == classes):.1%}"


def labelling(contender: str) -> Trial:
    pixels, classes = fashion_mnist()
    points, labels = pixels.astype(np.float32), inputs.first_labels(classes, 10)
    rows, marked = np.array(list(labels)), np.full(len(classes), -1)
    marked[rows] = classes[rows]
    if contender == "GraphLearning":
        import graphlearning as gl

        run = lambda: gl.ssl.poisson(gl.weightmatrix.knn(points, 10)).fit_predict(rows, marked[rows])  # noqa: E731
    elif contender == "scikit-learn":
        from sklearn.semi_supervised import LabelSpreading

        run = lambda: LabelSpreading(kernel="knn", n_jobs=-1).fit(points, marked).transduction_  # noqa: E731
    elif contender == "propagule, estimator":
        run = lambda: pg.GraphClassifier().fit(points, marked).transduction_  # noqa: E731
    else:
        run = lambda: pg.classify(pg.Graph.from_features(points), labels).labels  # noqa: E731
    return Trial(run, accuracy(classes))


def recall(points: np.ndarray, found: np.ndarray) -> float:
    """Of the 30 true neighbours of 700 rows. `found` may list a row as its own neighbour."""
    rows = np.linspace(0, len(points) - 1, 700).astype(int)
    distances = np.einsum("ij,ij->i", points, points) - 2 * points[rows] @ points.T
    distances[np.arange(len(rows)), rows] = np.inf
    truth = np.argpartition(distances, 30, axis=1)[:, :30]
    return float((truth[:, :, None] == found[rows][:, None]).any(axis=2).mean())


def hnsw(points: np.ndarray, links: int, effort: int) -> np.ndarray:
    import faiss

    index = faiss.IndexHNSWFlat(points.shape[1], links)
    index.hnsw.efSearch = effort
    index.add(points)
    return index.search(points, 31)[1]


def neighbours(table: str, contender: str) -> Trial:
    points = fashion_mnist()[0].astype(np.float32) if table == "Fashion-MNIST" else inputs.embeddings(200_000, 384)[0]
    if contender == "FAISS HNSW":
        # The cheapest of these settings that reaches the recall. The search for it is not timed.
        for setting in (16, 24), (16, 40), (32, 32), (32, 64), (32, 128):
            if recall(points, hnsw(points, *setting)) >= 0.95:
                break
        run = partial(hnsw, points, *setting)
    elif contender == "PyNNDescent":
        from pynndescent import NNDescent

        NNDescent(points[:3000].copy(), n_neighbors=31)
        run = lambda: NNDescent(points, n_neighbors=31, n_jobs=-1).neighbor_graph[0]  # noqa: E731
    else:
        run = lambda: pg.Graph.from_features(points, metric="euclidean").features.full.neighbours.rows  # noqa: E731
    return Trial(run, lambda found: f"recall {recall(points, found):.3f}")


def saved_fashion() -> tuple[Path, np.ndarray]:
    pixels, classes = fashion_mnist()
    return inputs.kept(
        "fashion.npz", lambda path: pg.Graph.from_features(pixels, metric="euclidean").save(path)
    ), classes


def ensemble(count: int, contender: str) -> Trial:
    """With two classes the peer solves for one column of ±1, as the paper does."""
    from propagule.neighbours.weights import directed
    from propagule.published.regularised import GRID_K, GRID_MU

    path, classes = saved_fashion()
    source, labels = pg.read_graph(path), {row: name % count for row, name in inputs.first_labels(classes, 10).items()}
    rows = np.array(list(labels))
    free, y = np.setdiff1d(np.arange(len(classes)), rows), np.eye(count)[list(labels.values())]

    def ours() -> np.ndarray:
        fresh = pg.Graph.assemble(source.nodes, features=source.features)  # It has the neighbours, and no weights yet.
        scores = pg.classify(fresh, labels, "ensemble").scores[free]
        return scores @ [[-1], [1]] if count == 2 else scores

    def scipy() -> np.ndarray:
        members = []
        for k in GRID_K:
            near = source.features.full.nearest(k)
            w = directed(near, np.exp(-near.distances / near.distances.mean(dtype=float)))
            w = w.maximum(w.T)[free]
            sources = w[:, rows] @ (y @ [[-1], [1]] if count == 2 else y)
            for mu in GRID_MU:
                system = sparse.diags_array(w.sum(axis=1) + 1 / mu) - w[:, free]
                jacobi = sparse.diags_array(1 / system.diagonal()) if "Jacobi" in contender else None
                members.append([cg(system.tocsr(), b, rtol=1e-9, M=jacobi)[0] for b in sources.T])
        return np.mean(members, axis=0).T

    if contender == "propagule":
        return Trial(ours, lambda f: accuracy(classes[free] % count)(f[:, 0] > 0 if count == 2 else f.argmax(axis=1)))
    return Trial(scipy, lambda scores: f"differs from ours by {abs(scores - ours()).max():.0e}")


def neighbour_graph() -> tuple[sparse.csr_matrix, np.ndarray]:
    """Fashion-MNIST's ten nearest neighbours under GraphLearning's usual weights, and the classes."""
    from propagule.neighbours.weights import self_tuned

    path, classes = saved_fashion()
    return sparse.csr_matrix(self_tuned(pg.read_graph(path).features.full.nearest(10)).rows.matrix()), classes


def entries(data: Path) -> list[Entry]:
    return [
        *(
            Entry("Fashion-MNIST to labels", name, labelling, (name,))
            for name in ("propagule", "propagule, estimator", "GraphLearning", "scikit-learn")
        ),
        *(
            Entry(f"30 neighbours, {table}", name, neighbours, (table, name))
            for table in ("Fashion-MNIST", "200,000 × 384")
            for name in ("propagule", "FAISS HNSW", "PyNNDescent")
        ),
        *(
            Entry(f"ensemble, {count} classes", name, ensemble, (count, name))
            for count in (10, 2)
            for name in ("propagule", "SciPy CG", "SciPy CG with Jacobi")
        ),
    ]
