"""The labelling tasks: which labels are shown, the sets that were kept out of tuning, and the peers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import datasets as bundled
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.semi_supervised import LabelSpreading

import propagule as pg
from benchmarks import datasets, field_sets
from benchmarks.papers_output import show
from propagule.graph.planted import planted_adjacency

# Labels a class, and the share of them that is made wrong.
SETTINGS = {"2": (2, 0.0), "5": (5, 0.0), "10": (10, 0.0), "20": (20, 0.0), "10, 30% wrong": (10, 0.3)}
NOISY = "10, 30% wrong"
FIELD_SETTINGS = {"10": (10, 0.0), "50": (50, 0.0), "50, 20% wrong": (50, 0.2)}
# These field sets were kept out while the classifier's design and most of its constants were chosen.
HELD_OUT = (
    *field_sets.HELD_OUT,
    "twitch_engb",
    "webkb_wisconsin",
    "freebase_multiplex",
    "cora_ml",
    "magic",
    "bitcoin_otc",
)


class Task(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray
    truth: np.ndarray  # -1 where it is not known.

    @property
    def hidden(self) -> np.ndarray:
        """The rows on which the answers are judged."""
        return np.setdiff1d(np.flatnonzero(self.truth >= 0), self.rows)

    def classify(self, graph: pg.Graph, **options) -> pg.Labelling:
        return pg.classify(graph, dict(zip(self.rows.tolist(), self.labels.tolist(), strict=True)), **options)

    def hits(self, answers: np.ndarray) -> np.ndarray:
        """Whether each unlabelled row is answered rightly."""
        return (answers == self.truth)[self.hidden]


def tasks(truth: np.ndarray, setting: str, draws: int = 5) -> Iterator[Task]:
    """At 2 labels a class, every class gets two. Otherwise each gets one and the rest are drawn from all rows."""
    (budget, wrong), classes = SETTINGS[setting], truth.max() + 1
    assured = budget if budget == 2 else 1
    for draw in range(draws):
        random = np.random.default_rng([budget, draw])
        members = [random.permutation(np.flatnonzero(truth == code)) for code in range(classes)]
        rows = np.concatenate([group[: np.clip(len(group) // 2, 1, assured)] for group in members])
        extra = min((budget - assured) * classes, len(truth) // 3)
        rows = random.permutation(np.append(rows, random.choice(np.delete(np.arange(len(truth)), rows), extra, False)))
        labels = truth[rows]
        flipped = random.permutation(len(rows))[: int(wrong * len(rows))]
        labels[flipped] += random.integers(1, classes, len(flipped))
        yield Task(rows, labels % classes, truth)


def evenly(truth: np.ndarray, count: int, draw: int) -> Task:
    """So many right labels of each class."""
    rows = np.random.default_rng(draw).permutation(len(truth))
    rows = rows[pd.Series(truth[rows]).groupby(truth[rows]).cumcount() < count]
    return Task(rows, truth[rows], truth)


def codes_by_row(graph: pg.Graph, labels: pd.Series) -> np.ndarray:
    """The codes of a field set's sorted classes, with -1 for a row that has no label."""
    truth = np.full(len(graph), -1)
    truth[labels.index] = pd.factorize(labels, sort=True)[0]
    return truth


def field_tasks(truth: np.ndarray, setting: str, draws: int = 3) -> Iterator[Task]:
    """Three labels of each class, and then random ones up to the budget or a third of all, as the peers had them."""
    (budget, wrong), classes = FIELD_SETTINGS[setting], truth.max() + 1
    for draw in range(draws):
        random = np.random.default_rng([budget, draw])
        rows = random.permutation(np.flatnonzero(truth >= 0))
        late = pd.Series(truth[rows]).groupby(truth[rows]).cumcount().to_numpy() >= 3
        rows = rows[np.argsort(late, kind="stable")][: max(min(budget * classes, len(rows) // 3), (~late).sum())]
        labels, flipped = truth[rows], random.permutation(len(rows))[: int(wrong * len(rows))]
        labels[flipped] += random.integers(1, classes, len(flipped))
        yield Task(rows, labels % classes, truth)


def field_score(task: Task, probabilities: np.ndarray) -> float:
    """ROC AUC for two classes, and accuracy for more."""
    if probabilities.shape[1] == 2:
        return roc_auc_score(task.truth[task.hidden], np.diff(probabilities[task.hidden])[:, 0])
    return task.hits(np.unique(task.labels)[probabilities.argmax(axis=1)]).mean()


def measures(result: pg.Labelling, task: Task) -> dict[str, float]:
    """Accuracy, expected calibration error in ten bins, and how the estimate fares. Sure is a confidence over 0.9."""
    hits, confidence = task.hits(result.labels), result.confidence[task.hidden]
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), hits - confidence)
    _, low, high = result.accuracy or (0, 0, 1)
    return {
        "accuracy": hits.mean(),
        "calibration error": np.abs(gaps).sum() / len(hits),
        "sure and right": (hits & (confidence > 0.9)).mean(),
        "sure and wrong": (~hits & (confidence > 0.9)).mean(),
        "estimate withheld": result.accuracy is None,
        "interval misses": not low - 0.02 <= hits.mean() <= high + 0.02,
        "interval width": high - low,
        "right labels doubted": np.isin(task.rows, list(result.likelier))[task.labels == task.truth[task.rows]].mean(),
    }


def percent(frame: pd.DataFrame) -> None:
    show((100 * frame).map(lambda value: "" if np.isnan(value) else f"{value:.1f}"))


def skewed(truth: np.ndarray, draws: int = 5) -> Iterator[Task]:
    """Ten labels a class on average, split among the classes with no regard to their sizes."""
    classes = truth.max() + 1
    for draw in range(draws):
        random = np.random.default_rng(draw)
        counts = 1 + random.multinomial(9 * classes, random.dirichlet(np.ones(classes)))
        members = [random.permutation(np.flatnonzero(truth == code)) for code in range(classes)]
        rows = np.concatenate([g[: np.clip(len(g) // 2, 1, count)] for g, count in zip(members, counts, strict=True)])
        yield Task(rows, truth[rows], truth)


def untuned() -> Iterator[datasets.Dataset]:
    """Sets on which no constant of the default was chosen."""
    for name in ("iris", "wine", "breast_cancer"):
        yield datasets.table(name, *getattr(bundled, f"load_{name}")(return_X_y=True))
    for name in ("g241n", "BCI"):
        yield datasets.table(name, *datasets.ssl_book(datasets.SSL_BOOK[name])[:2])
    yield datasets.table("two moons, 9 to 1", *bundled.make_moons((1800, 200), noise=0.12, random_state=0))
    pixels, classes = (part[:12_000] for part in datasets.fashion_mnist())
    yield datasets.table("Fashion-MNIST, 4,000 rows", pixels[:4000], classes[:4000])
    kept = np.random.default_rng(0).random(len(classes)) < 0.65**classes
    yield datasets.table("Fashion-MNIST, sizes 50 to 1", pixels[kept], classes[kept])
    yield datasets.table("Fashion-MNIST, bags or not", pixels[:4000], classes[:4000] == 8)
    for name, sizes in {"planted, equal": (600,) * 4, "planted, 20 to 1": (2000, 500, 200, 100)}.items():
        adjacency, classes = planted_adjacency(sizes, 8, 3 * sizes[-1] / sizes[0] if sizes[0] > 600 else 3)
        yield datasets.Dataset(name, [np.flatnonzero(classes == code) for code in range(4)], adjacency=adjacency)


def plain_shapes(seed: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Points in the plane whose classes anyone can see."""
    many, few = (bundled.make_moons(size, noise=0.07, random_state=seed) for size in (3000, 100))
    jitter = 1e-3 * np.random.default_rng(seed).normal(size=(2000, 2))
    return {
        "two close circles": bundled.make_circles(200, random_state=seed),
        "the same, noisy": bundled.make_circles(500, noise=0.02, random_state=seed),
        "12 rows far from 1,000": bundled.make_blobs([1000, 12], centers=[[0, 0], [20, 0]], random_state=seed),
        "60 rows touching 3,000": bundled.make_blobs([3000, 60], centers=[[0, 0], [5, 0]], random_state=seed),
        "100 classes of 5 rows": bundled.make_blobs(500, 10, centers=100, random_state=seed),
        "moons, rounded to 0.1": (many[0].round(1), many[1]),
        "moons, 20 near copies a row": (few[0].repeat(20, axis=0) + jitter, few[1].repeat(20)),
    }


def logistic(points, task: Task) -> LogisticRegression:
    """Fitted to the labelled rows of encoded `points`."""
    return LogisticRegression(max_iter=1000).fit(points[task.rows], task.labels)


def unit_variance(graph: pg.Graph):
    """The graph's encoded rows, scaled as a whole so that logistic regression's default penalty suits them."""
    points = graph.features.points
    return points if sparse.issparse(points) else (points - points.mean(axis=0)) / points.var(axis=0).mean() ** 0.5


def peers(data: datasets.Dataset, graph: pg.Graph) -> dict:
    """Each peer as a function from a task to its answers. On a table they are given the same encoded rows."""
    import graphlearning

    points = None if graph.features is None else unit_variance(graph)
    if points is None:
        weights = sparse.csr_matrix(data.adjacency, dtype=float)
    else:
        found = graph.features.full.nearest(10)
        lists = np.c_[np.arange(data.size), found.rows], np.c_[np.zeros(data.size), found.distances] ** 0.5 + 1e-9
        weights = graphlearning.weightmatrix.knn(None, 10, knn_data=lists)

    def learner(model):
        def run(task: Task) -> np.ndarray:
            classes, codes = np.unique(task.labels, return_inverse=True)
            return classes[model.fit_predict(task.rows, codes)]

        return run

    def spreading(task: Task) -> np.ndarray:
        marked = np.full(data.size, -1)
        marked[task.rows] = task.labels
        model = LabelSpreading(kernel=lambda *_: weights.copy(), alpha=0.95, max_iter=300)
        return model.fit(np.zeros((data.size, 1)), marked).transduction_

    found = {
        "Poisson": learner(graphlearning.ssl.poisson(weights, solver="gradient_descent")),
        "Laplace": learner(graphlearning.ssl.laplace(weights, mean_shift=True)),
        "spreading": spreading,
    }
    return found if points is None else found | {"logistic": lambda task: logistic(points, task).predict(points)}
