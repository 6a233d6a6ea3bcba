"""How the default ranker uses a graph's features."""

import numpy as np

from propagule.engine.local import LocalEngine
from propagule.engine.protocol import Engine
from propagule.engine.threads import spans
from propagule.graph.graph import Graph
from propagule.graph.views import neighbour_edges

# Rows with no path to a seed are measured against this many of the strongest seeds, so many rows at a time.
ANCHORS, BATCH = 256, 8192


def joined_edges(graph: Graph) -> Engine:
    """The edges between neighbouring rows, added to any given edges so that both kinds weigh the same in all."""
    neighbours = neighbour_edges(graph)
    if graph.edges is None or not graph.edges.entries:
        return neighbours
    rows = np.arange(len(graph))
    scale = graph.edges.degrees.sum() / neighbours.degrees.sum()
    return LocalEngine(graph.edges.subgraph(rows) + scale * neighbours.subgraph(rows))


def score_unreached(points: np.ndarray, seeds: np.ndarray, strengths: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Scores between 0 and ½ for `rows`, which fall with the distance to the nearest seed."""
    anchors = points[seeds[np.argsort(-strengths, kind="stable")[:ANCHORS]]].astype(np.float64)
    squares = np.empty(len(rows))
    for span in spans(len(rows), BATCH):
        batch = points[rows[span]].astype(np.float64)
        squares[span] = ((anchors**2).sum(axis=1) - 2 * batch @ anchors.T).min(axis=1) + (batch**2).sum(axis=1)
    squares = squares.clip(0)
    return 1 / (2 + squares / (squares.mean() or 1))
