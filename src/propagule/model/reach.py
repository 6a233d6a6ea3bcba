"""Which nodes the labelled ones can answer for, and how well they stand for them."""

import numpy as np

from propagule.graph.graph import Graph
from propagule.graph.views import default_edges, views_of
from propagule.model.coverage import coverage


def answerable(graph: Graph, rows: np.ndarray) -> np.ndarray:
    """A mask of nodes. Columns answer for every node, and edges only where there is a path to one of the `rows`."""
    if graph.features is not None:
        return np.ones(len(graph), bool)
    components = default_edges(graph).components
    return np.isin(components, components[rows])


def beyond(graph: Graph, rows: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each node's chance of being unlike all the `rows`. Where there are edges and columns, each has an equal say."""
    others = answerable(graph, rows)
    if graph.sides is not None:
        others &= np.isin(graph.sides, graph.sides[rows])
    others[rows] = False
    views = {view.kind: view for view in reversed(views_of(graph)) if view.kind in ("network", "nearest rows")}
    found = [coverage(view.edges, rows, folds, np.flatnonzero(others)) for view in views.values() if view.edges.entries]
    return np.mean([each.beyond for each in found], axis=0) if found else np.zeros(len(graph))
