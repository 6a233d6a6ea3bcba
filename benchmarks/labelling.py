"""The figures of docs/methods/labelling-accuracy.md: python -m benchmarks.labelling DATA_FOLDER [PART ...]"""

import argparse
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import average_precision_score, f1_score

import propagule as pg
from benchmarks import datasets, field_sets
from benchmarks.labelling_honesty import missing_class, similar_classes, situations, useless_evidence
from benchmarks.labelling_tasks import (
    FIELD_SETTINGS,
    HELD_OUT,
    NOISY,
    SETTINGS,
    Task,
    codes_by_row,
    evenly,
    field_score,
    field_tasks,
    logistic,
    measures,
    peers,
    percent,
    plain_shapes,
    skewed,
    tasks,
    unit_variance,
    untuned,
)
from propagule.model.targets.classes.answers import learn_classes
from propagule.model.targets.classes.given import Given
from propagule.model.targets.classes.target import SEMI_SUPERVISED, SUPERVISED


def pivot(frame: pd.DataFrame, index, columns, values="accuracy") -> pd.DataFrame:
    return frame.pivot_table(values, index, columns, sort=False)


@cache
def tuning_sets(root: Path) -> list[tuple[datasets.Dataset, pg.Graph]]:
    return [(data, data.graph()) for data in datasets.tables(root) + datasets.graphs(root) if data.truth is not None]


def accuracy(root: Path) -> None:
    """Against the peers' stored results on the same draws."""
    ours = pd.DataFrame(
        {"kind": data.kind, "set": data.name, "setting": setting, **measures(task.classify(graph), task)}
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
    shown = ["calibration error", "sure and wrong", "interval misses", "interval width", "right labels doubted"]
    percent(ours.groupby(["kind", "setting"], sort=False)[shown].mean())


def unseen(root: Path) -> None:
    """Sets that were kept out of tuning: the mean over all settings."""
    rows = []
    for data in untuned():
        graph = data.graph()
        others = peers(data, graph)
        for task in (task for setting in SETTINGS for task in tasks(data.truth, setting, 3)):
            theirs = {name: task.hits(run(task)).mean() for name, run in others.items()}
            ours = measures(task.classify(graph), task)
            rows.append({"set": data.name, "propagule": ours["accuracy"], **theirs, "misses": ours["interval misses"]})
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


def ablation(root: Path) -> None:
    """The change in the score when a line is taken off the list of members, on the sets that have its kind of view."""
    everyone, rows = SEMI_SUPERVISED + SUPERVISED, []
    sets = [(data.kind, data.graph(), data.truth) for data in small_sets(root) if data.size < 7000]
    for name in sorted(set(field_sets.names(root, "classify")) - set(HELD_OUT)):
        if len((loaded := field_sets.load(root, name))[0]) < 11_000:
            sets.append(("field", loaded[0], codes_by_row(*loaded)))
    for kind, graph, truth in sets:
        for task in (task for setting in ("10", "50") for task in field_tasks(truth, setting, 2)):
            order = np.argsort(task.rows)
            given = Given(task.rows[order], task.labels[order], np.arange(truth.max() + 1))
            whole = learn_classes(graph, given)
            used = {(type(member), member.view.kind) for member in whole.model.members}
            for spec in (spec for spec in everyone if spec[:2] in used):
                without = learn_classes(graph, given, specs=[other for other in everyone if other != spec])
                change = field_score(task, without.probabilities) - field_score(task, whole.probabilities)
                rows.append((f"{spec.member.__name__} on {spec.kind}", kind, change))
    percent(pivot(pd.DataFrame(rows, columns=["without", "kind", "accuracy"]), "without", "kind"))


def shapes(root: Path) -> None:
    """Generated shapes with few labels, beside the nearest label and `poisson`."""
    rows = []
    for draw in range(10):
        for title, (points, truth) in plain_shapes(draw).items():
            task, graph = evenly(truth, 1 if truth.max() > 50 else 2, draw), pg.Graph.from_features(points)
            answers = {method: task.classify(graph, method=method).labels for method in ("auto", "poisson")}
            answers["nearest label"] = task.labels[cdist(points, points[task.rows]).argmin(axis=1)]
            rows.append({"shape": title} | {name: task.hits(found).mean() for name, found in answers.items()})
    percent(pd.DataFrame(rows).groupby("shape", sort=False).mean())


def field(root: Path) -> None:
    """Against the best of the peers' stored results on the same draws, chosen with hindsight for each setting."""
    rows = []
    for name in field_sets.names(root, "classify"):
        graph, labels = field_sets.load(root, name)
        truth = codes_by_row(graph, labels)
        for setting in FIELD_SETTINGS:
            for task in field_tasks(truth, setting):
                result = task.classify(graph)
                found = {"propagule": field_score(task, result.probabilities), **measures(result, task)}
                rows.append({"set": name, **found})
    ours = pd.DataFrame(rows).groupby("set", sort=False).mean()
    stored = pd.read_csv(root / "field" / "peers-classify.csv", dtype={"setting": str})
    theirs = stored.pivot_table("score", ["set", "setting"], "method") / 100
    ours["best peer"] = theirs.loc[:, ~theirs.columns.str.startswith("release")].max(axis=1).groupby("set").mean()
    ours["random forest"] = theirs["random forest"].groupby("set").mean()
    ours = ours[["propagule", "best peer", "random forest", "calibration error", "sure and wrong", "interval misses"]]
    apart = ours.index.isin(HELD_OUT)
    means = {"mean, used in tuning": ours[~apart].mean(), "mean, kept out": ours[apart].mean(), "mean": ours.mean()}
    percent(
        pd.concat([ours[~apart], ours[apart].rename(index="{} †".format), pd.DataFrame(means).T]).rename_axis("set")
    )


PARTS = {
    part.__name__: part for part in (accuracy, field, unseen, mixed, planetoid, wrong_labels, shares, ablation, shapes)
} | {part.__name__: part for part in (situations, missing_class, similar_classes, useless_evidence)}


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
