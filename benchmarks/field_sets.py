"""The field sets, which `field/sets.csv` lists and credits: tables, and networks with features, arrows or layers."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

import propagule as pg

# No constant of the default ranker was tuned to these.
HELD_OUT = ("tolokers", "churn_mlc", "hypothyroid")


class Arrays(NamedTuple):
    """A set as its user would hold it. A table has no `layers`."""

    layers: dict[str, sparse.csr_array]
    features: Any
    directed: bool = False

    def graph(self) -> pg.Graph:
        if not self.layers:
            return pg.Graph.from_features(self.features)
        return pg.Graph(self.layers, features=self.features, directed=self.directed)


def names(root: Path, job: str) -> list[str]:
    """The sets that have tasks for a `job`."""
    sets = pd.read_csv(root / "field" / "sets.csv")
    return sets.name[sets.jobs.str.contains(job)].tolist()


def load(root: Path, name: str) -> tuple[pg.Graph, pd.Series]:
    """The graph, and the labels by row."""
    arrays, truth = read(root, name)
    return arrays.graph(), truth


def read(root: Path, name: str) -> tuple[Arrays, pd.Series]:
    """The arrays, and the labels by row. Rows are shuffled as for the peers, since ids may follow the class."""
    if (file := root / "field" / "tables" / f"{name}.csv.gz").exists():
        table = pd.read_csv(file).sample(frac=1, random_state=0).reset_index(drop=True)
        return Arrays({}, table.drop(columns="label")), table["label"]
    folder = root / "field" / "graphs" / name
    directed = bool(pd.read_csv(root / "field" / "sets.csv", index_col="name").directed[name])
    edges, labels = (pd.read_csv(folder / f"{part}.csv.gz") for part in ("edges", "labels"))
    edges = edges.assign(
        **{column: fill for column, fill in [("type", "edges"), ("weight", 1.0)] if column not in edges}
    )
    size, features = 1 + max(edges.source.max(), edges.target.max(), labels.node.max()), None
    if (folder / "features.npz").exists():
        features = sparse.csr_array(sparse.load_npz(folder / "features.npz"))
        size = features.shape[0]
    rows = np.random.default_rng(0).permutation(size)
    layers = {
        kind: sparse.csr_array((part.weight.astype(float), (rows[part.source], rows[part.target])), shape=(size, size))
        for kind, part in edges.groupby("type")
    }
    if features is not None:
        features = features[rows.argsort()]
        features = features if features.shape[1] >= 100 else features.toarray()
    truth = labels.label.set_axis(rows[labels.node]).sort_index()
    return Arrays(layers, features, directed), truth
