"""The figures of docs/labelling-accuracy.md: python -m benchmarks.labelling DATA_FOLDER [PART ...]"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import average_precision_score, f1_score

import propagule as pg
from benchmarks import datasets
from benchmarks.labelling_tasks import (
    NOISY,
    SETTINGS,
    Task,
    logistic,
    peers,
    plain_shapes,
    skewed,
    tasks,
    unit_variance,
    untuned,
)
from benchmarks.papers_output import show


def silent(engine, shown, *_):
    return np.zeros((engine.size, shown.marks.shape[1]), np.float32)


def silent_mixture(self, shown, start):
    return np.zeros_like(start)


def silent_fit(gram, targets, weights):
    return np.zeros_like(targets)


# Each ablation replaces names in the package, and applies to some kinds of data.
ABLATIONS = {
    "the default": ("table graph raw both", {}),
    "no rounds of consensus": ("table graph", {"labelling.edge_members.ROUNDS": 0}),
    "no nearby member": ("table graph", {"labelling.committee.nearby": silent}),
    "no block model": ("graph", {"labelling.committee.blocks": silent}),
    "no mixture": ("table raw both", {"labelling.committee.Mixture.scores": silent_mixture}),
    "no kernel regression": ("table raw both", {"labelling.supervised._fit_ridge": silent_fit}),
    "no logistic regression": ("table raw both", {"labelling.supervised._fit_logistic": silent_fit}),
    "doubted labels not discounted": ("table graph", {"labelling.auto.LEAST_TRUST": 1}),
    "no correction for sampling": ("table graph", {"labelling.auto.sampling_offsets": lambda *_: 0}),
    "components not shrunk": ("table", {"graph.compact.NOISE": 0}),
    "no shared neighbours": ("table", {"graph.cohesive.SHARING": 0}),
}
# The same for the steps that only some shapes need.
REPAIRS = {
    "the default": {},
    "foreign edges kept": {"graph.cohesive.FAINTEST": 1},
    "bridges kept": {"graph.cohesive.LEAK": 1},
    "copies fill the lists": {"graph.copies.HARMLESS": np.inf},
}


@contextmanager
def changed(changes: dict[str, object]) -> Iterator[None]:
    with ExitStack() as stack:
        for target, value in changes.items():
            stack.enter_context(patch(f"propagule.{target}", value))
        yield


def percent(frame: pd.DataFrame) -> None:
    show((100 * frame).map(lambda value: "" if np.isnan(value) else f"{value:.1f}"))


def pivot(frame: pd.DataFrame, index, columns, values="accuracy") -> pd.DataFrame:
    return frame.pivot_table(values, index, columns, sort=False)


@cache
def tuning_sets(root: Path) -> list[tuple[datasets.Dataset, pg.Graph]]:
    return [(data, data.graph()) for data in datasets.tables(root) + datasets.graphs(root) if data.truth is not None]


def measures(graph: pg.Graph, task: Task) -> dict[str, float]:
    """Accuracy, expected calibration error in ten bins, and how the estimate of the accuracy fares."""
    result = task.classify(graph)
    hits, confidence = task.hits(result.labels), np.delete(result.confidence, task.rows)
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), hits - confidence)
    value, low, high = result.accuracy or (np.nan,) * 3
    return {
        "accuracy": hits.mean(),
        "calibration error": np.abs(gaps).sum() / len(hits),
        "confidence less accuracy": -gaps.sum() / len(hits),
        "interval holds": float(low <= hits.mean() <= high) if result.accuracy else np.nan,
        "interval width": high - low,
        "estimate less accuracy": value - hits.mean(),
        "right labels doubted": (result.confidence[task.rows] < 0.5)[task.labels == task.truth[task.rows]].mean(),
    }


def accuracy(root: Path) -> None:
    """Against the peers' stored results on the same draws."""
    ours = pd.DataFrame(
        {"kind": data.kind, "set": data.name, "setting": setting, **measures(graph, task)}
        for data, graph in tuning_sets(root)
        for setting in SETTINGS
        for task in tasks(data.truth, setting)
    )
    theirs = pd.read_csv(root / "peers-classify.csv", dtype={"setting": str})
    theirs["accuracy"] = theirs.score / 100
    both = pd.concat([ours.assign(method="propagule"), theirs])
    percent(pivot(both, ["kind", "method"], "setting").sort_index(level=0, sort_remaining=False, ascending=False))
    by_set, best = pivot(ours, "set", "setting"), pivot(theirs, "set", "method").max(axis=1)
    percent(by_set.assign(**{"mean": by_set.mean(axis=1), "best peer's mean": best}))
    percent(ours.groupby(["kind", "setting"], sort=False).mean(numeric_only=True).drop(columns="accuracy"))


def unseen(root: Path) -> None:
    """Sets that were kept out of tuning: the mean over all settings."""
    rows = []
    for data in untuned():
        graph = data.graph()
        others = peers(data, graph)
        for task in (task for setting in SETTINGS for task in tasks(data.truth, setting, 3)):
            theirs = {name: task.hits(run(task)).mean() for name, run in others.items()}
            ours = measures(graph, task)
            rows.append({"set": data.name, "propagule": ours["accuracy"], **theirs, "holds": ours["interval holds"]})
    means = pd.DataFrame(rows).groupby("set", sort=False).mean()
    percent(pd.concat([means, means.mean().to_frame("mean").T]).rename_axis("set"))


def raw_tables(root: Path) -> Iterator[tuple[str, pg.Graph, np.ndarray]]:
    for file in sorted((root / "mixed").glob("*.csv.gz")):
        frame = pd.read_csv(file)
        truth = pd.factorize(frame.pop("label"))[0]
        yield file.name.split(".")[0], pg.Graph.from_features(frame), truth


def citations(folder: Path) -> tuple[sparse.csr_array, sparse.csr_array, pd.Series]:
    """The adjacency, the features and the labels of one of the planetoid sets."""
    edges, labels = (pd.read_csv(folder / f"{part}.csv.gz") for part in ("edges", "labels"))
    features = sparse.load_npz(folder / "features.npz")
    adjacency = sparse.csr_array((np.ones(len(edges)), (edges.source, edges.target)), (features.shape[0],) * 2)
    return adjacency.sign(), features, labels.set_index("node").label


def mixed(root: Path) -> None:
    """Raw tables at 10 labels a class, against logistic regression on the same encoding."""
    rows = []
    for title, graph, truth in raw_tables(root):
        scalings = {"logistic": graph.features.points, "logistic, unit variance": unit_variance(graph)}
        for task in tasks(truth, "10"):
            answers = {name: logistic(points, task).predict(points) for name, points in scalings.items()}
            answers = {"propagule": task.classify(graph).labels} | answers
            rows.append({"set": title} | {name: task.hits(a).mean() for name, a in answers.items()})
    percent(pd.DataFrame(rows).groupby("set").mean())


def planetoid(root: Path) -> None:
    """The public splits: trained on the training labels alone, and scored on the test nodes."""
    rows = {}
    for folder in sorted((root / "planetoid").iterdir()):
        (adjacency, features, truth), split = citations(folder), pd.read_csv(folder / "split.csv.gz")
        parts = split.groupby(split.columns[1]).node
        train, test = parts.get_group("train"), parts.get_group("test")
        graphs = {
            "edges": pg.Graph(adjacency),
            "features": pg.Graph.from_features(features),
            "both": pg.Graph(adjacency, features=features),
        }
        answers = {name: pg.classify(graph, truth[train]).labels for name, graph in graphs.items()}
        rows[folder.name] = {name: (found[test] == truth[test]).mean() for name, found in answers.items()}
    percent(pd.DataFrame(rows).T.rename_axis("set"))


def wrong_labels(root: Path) -> None:
    """Finding the labels that were made wrong. cleanlab gets five-fold held-out probabilities from two models."""
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    def held_out(task: Task, model) -> np.ndarray:
        folds = np.argsort(np.argsort(task.labels, kind="stable")) % 5
        probabilities = np.zeros((len(folds), task.truth.max() + 1))
        for fold in range(5):
            shown = Task(task.rows[folds != fold], task.labels[folds != fold], task.truth)
            probabilities[np.ix_(folds == fold, np.unique(shown.labels))] = model(shown, task.rows[folds == fold])
        return probabilities

    rows = []
    for data, graph in tuning_sets(root):
        models = {"Poisson": lambda task, rows, g=graph: task.classify(g, method="poisson").probabilities[rows]}
        if data.kind == "table":
            points = unit_variance(graph)
            models["logistic"] = lambda task, rows, p=points: logistic(p, task).predict_proba(p[rows])
        for task in tasks(data.truth, NOISY, 2):
            result = task.classify(graph)
            found = {"propagule": (result.confidence[task.rows], np.isin(task.rows, list(result.likelier)))}
            for name, model in models.items():
                given = task.labels, held_out(task, model)
                found[f"cleanlab, {name}"] = get_label_quality_scores(*given), find_label_issues(*given, n_jobs=1)
            wrong = task.labels != task.truth[task.rows]
            for name, (quality, flags) in found.items():
                rows.append((data.kind, name, average_precision_score(wrong, -quality), f1_score(wrong, flags)))
    frame = pd.DataFrame(rows, columns=["kind", "method", "average precision", "F1 of the flags"])
    percent(frame.groupby(["kind", "method"], sort=False).mean())


def small_sets(root: Path) -> list[datasets.Dataset]:
    """The sets of at most 20 classes, which are quick."""
    return [data for data, _ in tuning_sets(root) if len(data.groups) <= 20 or data.kind == "graph"]


def shares(root: Path) -> None:
    """What the true class shares add, as `class_prior`."""
    rows = []
    for data in small_sets(root):
        graph, sizes = data.graph(), np.bincount(data.truth)
        for setting, draws in {"2": tasks(data.truth, "2", 2), "skewed": skewed(data.truth, 2)}.items():
            for task in draws:
                for name, prior in {"without": None, "with": sizes}.items():
                    rows.append((data.kind, setting, name, task.hits(task.classify(graph, class_prior=prior).labels)))
    frame = pd.DataFrame(rows, columns=["kind", "setting", "shares", "accuracy"])
    percent(pivot(frame.assign(accuracy=frame.accuracy.map(np.mean)), ["kind", "setting"], "shares"))


def ablation_sets(root: Path) -> Iterator[tuple[str, np.ndarray, Callable[[], pg.Graph]]]:
    """Each set's kind, its classes, and how to build its graph."""
    for data in small_sets(root):
        yield data.kind, data.truth, data.graph
    for _, graph, truth in raw_tables(root):
        yield "raw", truth, lambda graph=graph: graph
    for folder in sorted((root / "planetoid").iterdir()):
        adjacency, features, labels = citations(folder)
        rows = labels.index.to_numpy()
        yield "both", pd.factorize(labels)[0], partial(pg.Graph, adjacency[rows][:, rows], features=features[rows])


def ablation(root: Path) -> None:
    """Accuracy with one part taken out, on three draws."""
    rows = []
    for kind, truth, build in ablation_sets(root):
        draws = {setting: list(tasks(truth, setting, 3)) for setting in ("2", "10", "20", NOISY)}
        draws["skewed"], usual = list(skewed(truth, 3)), build()
        for name, (kinds, changes) in ABLATIONS.items():
            if kind not in kinds.split():
                continue
            with changed(changes):
                graph = build() if any(target.startswith("graph") for target in changes) else usual
                for setting, some in draws.items():
                    rows += [(kind, name, setting, task.hits(task.classify(graph).labels).mean()) for task in some]
    percent(
        pivot(pd.DataFrame(rows, columns=["kind", "variant", "setting", "accuracy"]), ["kind", "variant"], "setting")
    )


def shapes(root: Path) -> None:
    """Generated shapes at two labels a class, beside the nearest label and `poisson`."""
    rows = []
    for draw in range(10):
        for title, (points, truth) in plain_shapes(draw).items():
            *_, task = tasks(truth, "2", draw + 1)
            answers = {}
            for name, changes in REPAIRS.items():
                with changed(changes):
                    answers[name] = task.classify(graph := pg.Graph.from_features(points)).labels
            answers["poisson"] = task.classify(graph, method="poisson").labels
            answers["nearest label"] = task.labels[cdist(points, points[task.rows]).argmin(axis=1)]
            rows.append({"shape": title} | {name: task.hits(found).mean() for name, found in answers.items()})
    percent(pd.DataFrame(rows).groupby("shape", sort=False).mean())


PARTS = {part.__name__: part for part in (accuracy, unseen, mixed, planetoid, wrong_labels, shares, ablation, shapes)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=f"any of {', '.join(PARTS)}")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.parts:
        print(f"## {name}\n")
        PARTS[name](arguments.data)


if __name__ == "__main__":
    main()
