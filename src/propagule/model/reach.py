"""Which nodes the labelled ones can answer for, and how well they stand for them."""

import numpy as np

from propagule.graph.graph import Graph
from propagule.graph.views import View, default_edges, views_of
from propagule.model.coverage import coverages


def answerable(graph: Graph, rows: np.ndarray) -> np.ndarray:
    """A mask of nodes. Columns answer for every node, and edges only where there is a path to one of the `rows`."""
    if graph.features is not None:
        return np.ones(len(graph), bool)
    components = default_edges(graph).components
    return np.isin(components, components[rows])


def unlabelled(graph: Graph, rows: np.ndarray) -> np.ndarray:
    """The rows that the labelled `rows` should stand for: those with an answer, and of their kind."""
    others = answerable(graph, rows)
    if graph.sides is not None:
        others &= np.isin(graph.sides, graph.sides[rows])
    others[rows] = False
    return np.flatnonzero(others)


def coverage_views(graph: Graph) -> list[View]:
    """The network and the nearest rows. The last of each kind is without the weights, or is the text alone."""
    views = {view.kind: view for view in views_of(graph) if view.kind in ("network", "nearest rows")}
    return [view for view in views.values() if view.edges.entries]


def beyond(graph: Graph, rows: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each node's chance of being unlike all the `rows`. Where there are edges and columns, each has an equal say."""
    found = [each.beyond for each in coverages(coverage_views(graph), rows, folds, unlabelled(graph, rows))]
    return np.mean(found, axis=0) if found else np.zeros(len(graph))
