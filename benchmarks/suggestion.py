"""Simulate labelling in five batches, by `suggest`, at random, and by GraphLearning's acquisition rules.

    python -m benchmarks.suggestion DATA_FOLDER [--only NAME ...] [--no-peers]
    python -m benchmarks.suggestion --large

A batch has as many labels as there are classes. Accuracy is on the rows left unlabelled. The time is that of choosing
the batches, given the neighbour graph.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

import propagule as pg
from benchmarks import datasets
from propagule.progress import quietly

BATCHES = 5
# Random draws on a set with up to ten classes. One with more has so many labels that a single draw is steady.
DRAWS = 3


def suggested(graph: pg.Graph, truth: np.ndarray) -> np.ndarray:
    labels = {}
    for _ in range(BATCHES):
        labels |= {row: truth[row] for row in pg.suggest(graph, labels, truth.max() + 1)}
    return np.array(list(labels))


def at_random(truth: np.ndarray, per_class: int, draw: int) -> np.ndarray:
    """One row from each class, and the rest from anywhere, up to a third of all rows."""
    order = np.random.default_rng([per_class, draw]).permutation(len(truth))
    first = np.unique(truth[order], return_index=True)[1]
    return np.r_[order[first], np.delete(order, first)][: min(per_class * len(first), len(truth) // 3)]


def our_labels(graph: pg.Graph, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return pg.classify(graph, pd.Series(labels, rows)).labels


def trials(data: datasets.Dataset, with_peers: bool) -> Iterator[dict]:
    """One record for each way to choose the labels, each draw, and each classifier that is then given them."""
    print(data.name, file=sys.stderr, flush=True)
    graph, truth = data.graph(), data.truth
    pg.suggest(graph, dict(enumerate(truth[:20])), 1)  # Finds the neighbours and loads the kernels.
    draws = range(DRAWS if len(data.groups) <= 10 else 1)
    classifiers: dict[str, Callable] = {"propagule": partial(our_labels, graph)}
    choosers = [("suggest", partial(suggested, graph, truth))]
    choosers += [
        (f"random, {per_class} a class", partial(at_random, truth, per_class, draw))
        for per_class in (5, 10, 20)
        for draw in draws
    ]
    if with_peers:
        from benchmarks import suggestion_peers as peers

        links = peers.links(data, graph)
        classifiers |= {name: partial(peers.labels, name, links) for name in peers.CLASSIFIERS}
        choosers += [
            (rule, partial(peers.acquired, rule, links, truth, at_random(truth, 1, draw), BATCHES, draw))
            for rule in peers.RULES
            for draw in draws
        ]
    for chooser, choose in choosers:
        start = perf_counter()
        rows = choose()
        shared = {"kind": data.kind, "set": data.name, "chooser": chooser, "seconds": perf_counter() - start}
        shared["classes found"] = 100 * len(set(truth[rows])) / len(data.groups)
        yield shared | {
            name: 100 * np.delete(run(rows, truth[rows]) == truth, rows).mean() for name, run in classifiers.items()
        }


def simulate(root: Path, only: list[str] | None, with_peers: bool) -> None:
    sets = [data for data in datasets.tables(root) + datasets.graphs(root) if data.truth is not None]
    with quietly():
        records = [record for data in sets if not only or data.name in only for record in trials(data, with_peers)]
    means = pd.DataFrame(records).groupby(["kind", "set", "chooser"], sort=False).mean()
    print(means["propagule"].unstack(sort=False).round(1).to_string(), end="\n\n")
    print(means.groupby(["kind", "chooser"], sort=False).mean().round({"seconds": 3}).round(2).to_string())


def large(size: int = 1_000_000) -> None:
    """Time a batch of 50 from 50 groups, ten of which have labels already."""
    random = np.random.default_rng(0)
    network, truth = pg.planted_graph([size // 50] * 50, within=16, between=4)
    points = random.standard_normal((size, 128), np.float32) + random.standard_normal((50, 128), np.float32)[truth]
    labels = {row: truth[row] for row in random.choice(np.flatnonzero(truth < 10), 100)}
    for name, graph in (("rows of 128 columns", pg.Graph.from_features(points)), ("nodes", network)):
        start = perf_counter()
        found = len(set(truth[pg.suggest(graph, labels, 50)]) - set(labels.values()))
        print(f"{size:,} {name}: {perf_counter() - start:.1f} s, and {found} of the 40 groups without a label")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("data", type=Path, nargs="?")
    task.add_argument("--large", action="store_true", help="time a million rows and a million nodes")
    parser.add_argument("--only", nargs="+", help="names of data sets")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    if options.large:
        large()
    else:
        simulate(options.data, options.only, not options.no_peers)


if __name__ == "__main__":
    main()
