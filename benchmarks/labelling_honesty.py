"""The parts of `benchmarks.labelling` that ask whether the default classifier knows what it does not know."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, pairwise_distances_argmin_min, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import propagule as pg
from benchmarks import datasets
from benchmarks.labelling_tasks import Task, evenly, measures, percent
from benchmarks.papers_output import show


def _sets(root: Path, fewest: int = 2) -> Iterator[tuple[datasets.Dataset, pg.Graph]]:
    for data in datasets.graphs(root) + datasets.tables(root):
        if data.truth is not None and fewest <= len(data.groups) <= 50:
            yield data, data.graph()


def _drawn(truth: np.ndarray, pool: np.ndarray, count: int) -> Task:
    """Two rows of each class in the shuffled `pool`, and then its first rows."""
    late = pd.Series(truth[pool]).groupby(truth[pool]).cumcount().to_numpy() >= 2
    rows = pool[np.argsort(late, kind="stable")][: max(count, (~late).sum())]
    return Task(rows, truth[rows], truth)


def _habits(graph: pg.Graph, truth: np.ndarray, random: np.random.Generator) -> Iterator[tuple[str, Task]]:
    """Labels as people come by them."""
    sizes, order = np.bincount(truth), random.permutation(len(truth))
    budget, by_size = min(10 * len(sizes), len(truth) // 4), np.argsort(-sizes)
    yield "at random", _drawn(truth, order, budget)
    tosses = random.integers(2, size=len(truth))
    yield "coin tosses", Task(order[:60], tosses[order[:60]], tosses)
    if len(sizes) < 4:
        return
    yield "a class is missing", _drawn(truth, order[truth[order] != by_size[1 + random.integers(2)]], 2 * budget)
    rows = np.empty(0, int)
    for _ in range(3):
        rows = np.append(rows, pg.suggest(graph, pd.Series(truth[rows], rows), budget // 8))
    yield "from suggest", Task(rows, truth[rows], truth)

    def nearest(seeds: np.ndarray) -> np.ndarray:
        return np.argsort(-pg.rank(graph, seeds.tolist(), "pagerank").scores)

    yield "one corner", _drawn(truth, random.permutation(nearest(order[:1])[: len(truth) // 5]), budget)
    sought = (truth == by_size[len(sizes) // 2]).astype(int)
    queue = nearest(seeds := order[sought[order] == 1][:10])
    rows = np.union1d(seeds, queue[: np.flatnonzero(sought[queue] == 0)[19] + 1])
    yield "a reviewed queue", Task(rows, sought[rows], sought)


def situations(root: Path) -> None:
    """Confidence and the estimate, for six ways to come by labels, on two draws."""
    rows = [
        {"labels": name, **measures(task.classify(graph), task)}
        for data, graph in _sets(root)
        for draw in range(2)
        for name, task in _habits(graph, data.truth, np.random.default_rng(draw))
        if len(np.unique(task.labels)) > 1
    ]
    percent(pd.DataFrame(rows).groupby("labels", sort=False).mean().drop(columns="right labels doubted"))


def missing_class(root: Path) -> None:
    """ROC AUC for finding each of the three largest classes when it has no label and the others have ten."""
    rows = []
    for data, graph in _sets(root, fewest=4):
        truth = data.truth
        for missing in np.argsort(-np.bincount(truth))[:3]:
            kept = (known := evenly(truth, 10, 0).rows)[truth[known] != missing]
            task = Task(kept, truth[kept], truth)
            if data.kind == "graph":
                distances = dijkstra(data.adjacency, indices=kept, min_only=True)
            else:
                distances = pairwise_distances_argmin_min(graph.features.points, graph.features.points[kept])[1]
            found = {"novelty": task.classify(graph).novelty, "distance to the nearest label": distances}
            novel = truth[task.hidden] == missing
            rows.append(
                {"kind": data.kind} | {name: roc_auc_score(novel, at[task.hidden]) for name, at in found.items()}
            )
    percent(pd.DataFrame(rows).groupby("kind").mean())


def similar_classes(root: Path) -> None:
    """Every row has a label, and a twentieth have that of the nearest class. cleanlab gets logistic regression."""
    from cleanlab.filter import find_label_issues

    texts, vectors = pd.read_csv(root / "mixed" / "banking77.csv.gz"), np.load(root / "tables" / "banking77_minilm.npz")
    tables = {"raw text": (texts.drop(columns="label"), texts.label), "MiniLM": (vectors["X"], vectors["y"])}
    rows = {}
    for name, (table, classes) in tables.items():
        graph, truth = pg.Graph.from_features(table), pd.factorize(classes)[0]
        points = graph.features.points - graph.features.points.mean(axis=0)
        points /= points.var(axis=0).sum() ** 0.5
        centres = pd.DataFrame(points).groupby(truth).mean()
        similar = (np.corrcoef(centres) - 2 * np.eye(len(centres))).argmax(axis=1)
        wrong = np.random.default_rng(1).random(len(truth)) < 0.05
        labels, folds = np.where(wrong, similar[truth], truth), StratifiedKFold(5, shuffle=True, random_state=0)
        held = cross_val_predict(LogisticRegression(C=10), points, labels, cv=folds, method="predict_proba")
        ours = graph.nodes.isin(list(pg.classify(graph, labels).likelier))
        for method, flags in {"propagule": ours, "cleanlab": find_label_issues(labels, held, n_jobs=1)}.items():
            counts = {"wrong": wrong.sum(), "flagged": flags.sum(), "rightly": (flags & wrong).sum()}
            rows[name, method] = {**counts, "F1": f"{100 * f1_score(wrong, flags):.1f}"}
    show(pd.DataFrame(rows).T.rename_axis(["banking77", "method"]))


def useless_evidence(root: Path) -> None:
    """Accuracy at ten labels a class, on three draws, when evidence that says nothing is added."""
    random, rows = np.random.default_rng(0), []

    def noise(size: int, edges: int) -> sparse.csr_array:
        return sparse.csr_array((np.ones(edges), random.integers(size, size=(2, edges))), (size, size)).sign()

    for data, graph in _sets(root):
        if data.kind == "graph":
            amounts = sparse.csr_array(sparse.triu(data.adjacency))
            amounts.data = random.lognormal(0, 2.5, amounts.nnz)
            variants = {
                "20 columns": graph.with_features(random.normal(size=(data.size, 20))),
                "a layer": pg.Graph({"given": data.adjacency, "noise": noise(data.size, 15 * amounts.nnz)}),
                "weights": pg.Graph(amounts),
            }
        else:
            extra = random.normal(0, data.features.std(axis=0).mean(), (data.size, 20))
            variants = {
                "20 columns": pg.Graph.from_features(np.hstack([data.features, extra])),
                "a layer": pg.Graph(noise(data.size, 5 * data.size), features=data.features),
            }
        tasks = [evenly(data.truth, min(10, data.size // len(data.groups) // 4), draw) for draw in range(3)]
        plain, *others = (
            np.mean([task.hits(task.classify(each).labels).mean() for task in tasks])
            for each in (graph, *variants.values())
        )
        rows += [(data.kind, name, other - plain) for name, other in zip(variants, others, strict=True)]
    frame = pd.DataFrame(rows, columns=["kind", "added", "change"]).groupby(["kind", "added"], sort=False).change
    percent(frame.agg(**{"mean change": "mean", "worst change": "min"}))
