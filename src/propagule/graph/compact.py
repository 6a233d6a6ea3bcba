"""The space in which the default methods look for neighbours, and the weights that they give to them."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from propagule.engine.jit import kernel, prefetch
from propagule.engine.local import LocalEngine
from propagule.engine.protocol import Engine
from propagule.engine.threads import each, spans
from propagule.graph.graph import Graph
from propagule.graph.nearest import Neighbours
from propagule.graph.projection import principal_components
from propagule.graph.space import Space
from propagule.graph.weights import directed

# Later components are mostly noise: neighbours found without them share a class more often.
COMPONENTS = 64
# The share of the last component's variance that is taken for noise. Under 1, so that a flat spectrum survives.
NOISE = 0.95
# Neighbours that get an edge, and neighbours that count when two rows' surroundings are compared.
LINKED, COMPARED = 15, 20
# A row's last edge weighs e⁻³ of its first.
DECAY = 3.0
# The power of the share of common neighbours. It cuts the stray links between clusters.
SHARING = 2


def compact_space(full: Space) -> Space:
    """The leading principal components of the encoded rows, each shrunk to the variance that it has above the noise."""
    if full.points.shape[1] <= COMPONENTS and not sparse.issparse(full.points):
        return full
    projection = principal_components(full.points, COMPONENTS)
    variances = projection.variances
    if min(full.points.shape) > COMPONENTS and variances[-1] > 0:
        signal = np.sqrt(1 - NOISE * variances[-1] / variances).astype(np.float32)
        projection = replace(projection, axes=projection.axes * signal)
    return Space(projection(full.points), projection)


def default_edges(graph: Graph) -> Engine:
    """The given edges or, where there are none, those between neighbouring rows."""
    return neighbour_edges(graph) if graph.edges is None else graph.edges


def neighbour_edges(graph: Graph) -> Engine:
    """The edges between neighbours in the compact space of a graph that has features."""
    features = graph.features
    assert features is not None
    return graph.derived(cohesive, lambda: cohesive(features.compact.neighbours))


def cohesive(neighbours: Neighbours) -> LocalEngine:
    """Edges that are heavy inside a cluster and faint across the gap between two.

    From a row to each of its nearest, w = s² exp(−3 (d² − d₁²) / (dₖ² − d₁²)). d₁ and dₖ are its first and last
    distances, so the scale is local. s is the share of their neighbours that the two rows have in common. The two
    directions add up.
    """
    linked = neighbours.first(LINKED)
    excess = linked.distances - linked.distances[:, :1]
    span = excess[:, -1:]
    weights = np.exp(-DECAY * (excess / np.where(span > 0, span, 1)))
    compared = np.ascontiguousarray(neighbours.first(COMPARED).rows, np.int32)
    common = np.zeros(weights.shape, np.float32)
    each(
        lambda part: _count_common(compared, common, np.full(len(compared), -1, np.int32), part.start, part.stop),
        spans(len(compared), max(-(-len(compared) // 8), 10_000)),
    )
    matrix = directed(linked, weights * ((common + 0.5) / (compared.shape[1] + 1)) ** SHARING)
    return LocalEngine(matrix + matrix.T)


@kernel
def _count_common(lists: np.ndarray, common: np.ndarray, marks: np.ndarray, first: int, last: int) -> None:
    """common[i, j] counts the rows shared by the lists of i and of its j-th neighbour. A row is in its own list."""
    for row in range(first, last):
        marks[row] = row
        for place in range(common.shape[1]):
            soon = lists[min(row + 2, last - 1), place] * np.int64(lists.shape[1])
            prefetch(lists, soon)
            prefetch(lists, soon + lists.shape[1] - 1)
        for place in range(lists.shape[1]):
            marks[lists[row, place]] = row
        for place in range(common.shape[1]):
            count = 1
            for other in range(lists.shape[1]):
                count += marks[lists[lists[row, place], other]] == row
            common[row, place] = count
