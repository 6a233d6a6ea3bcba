"""How time and memory grow with the rows, the edges, the labels and the seeds."""

from pathlib import Path

import numpy as np

import propagule as pg
from benchmarks.speed import inputs, networks
from benchmarks.speed.harness import Entry, Trial
from benchmarks.speed.tables import accuracy


def table(rows: int, each: int = 5, classes: int = 20) -> Trial:
    points, truth = inputs.embeddings(rows, 128, classes)
    labels = inputs.first_labels(truth, each)
    return Trial(lambda: pg.classify(pg.Graph.from_features(points), labels).labels, accuracy(truth))


def network(nodes: int, each: int = 10) -> Trial:
    matrix, truth = inputs.heavy_tailed(nodes), np.arange(nodes) % 10
    labels = inputs.first_labels(truth, each)
    return Trial(lambda: pg.classify(pg.Graph(matrix), labels).labels, accuracy(truth))


def entries(data: Path) -> list[Entry]:
    return [
        *(Entry("classify, 128 columns", f"{rows:,} rows", table, (rows,)) for rows in (100_000, 1_000_000)),
        *(Entry("classify 100,000 rows", f"{20 * each:,} labels", table, (100_000, each)) for each in (5, 500)),
        *(Entry("classify a network", f"{10 * nodes:,} edges", network, (nodes,)) for nodes in (100_000, 1_000_000)),
        *(
            Entry(f"rank by {method}", f"{10 * nodes:,} edges", networks.ours, (method, nodes))
            for method in ("auto", "pagerank")
            for nodes in (100_000, 1_000_000, 10_000_000)
        ),
        *(
            Entry("scikit-network's PageRank", f"{10 * nodes:,} edges", networks.scikit_network, ("piteration", nodes))
            for nodes in (100_000, 1_000_000, 10_000_000)
        ),
        *(
            Entry("rank 10M edges", f"{count:,} seeds", networks.ours, ("auto", 1_000_000, count))
            for count in (40, 4000)
        ),
    ]
