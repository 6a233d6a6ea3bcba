"""The edges that the default methods follow in a table: heavy inside a cluster, and faint across a gap."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from propagule.engine.jit import kernel, prefetch
from propagule.engine.local import LocalEngine
from propagule.engine.threads import parallel_map, spans
from propagule.neighbours.nearest import Neighbours
from propagule.neighbours.weights import directed

# Neighbours that get an edge, and neighbours that count when two rows' surroundings are compared.
LINKED, COMPARED = 15, 20
# A row's last edge weighs e⁻³ of its first.
DECAY = 3.0
# The power of the share of common neighbours. It cuts the stray links between clusters.
SHARING = 2
# An edge is foreign to its far end when its d² is this many times that end's last. It keeps at least FAINTEST.
FOREIGN, FAINTEST = 4.0, 1e-4
# An island is a set of at least so many rows that its members' first few neighbours do not leave.
ISLAND_ROWS, ISLAND_LINKS = 30, 4
# The share of an island's weight that may lead to others. Less than the longest walks lose in a step, yet not nothing.
LEAK = 3e-4


def cohesive(neighbours: Neighbours) -> LocalEngine:
    """From a row to each of its nearest, w = s² exp(−3 (d² − d₁²) / (dₖ² − d₁²)). The two directions add up.

    d₁ and dₖ are the row's first and last distances, so the scale is local. s is the share of their neighbours that
    the two rows have in common. Edges that a list holds only because it had to be filled are then weakened.
    """
    linked = neighbours.first(LINKED)
    excess = linked.distances - linked.distances[:, :1]
    span = excess[:, -1:]
    weights = np.exp(-DECAY * (excess / np.where(span > 0, span, 1)))
    weights *= _shared(neighbours) ** SHARING
    _weaken_foreign(linked, weights)
    _weaken_bridges(linked, weights)
    matrix = directed(linked, weights)
    return LocalEngine(matrix + matrix.T)


def _weaken_foreign(linked: Neighbours, weights: np.ndarray) -> None:
    """A cluster of a few rows must reach out, by edges far longer than any where they arrive."""
    usual = (FOREIGN * linked.distances[:, -1:]).take(linked.rows)
    foreign = np.nonzero(linked.distances > usual)
    weights[foreign] *= np.maximum((usual[foreign] / linked.distances[foreign]) ** 2, FAINTEST)


def _weaken_bridges(linked: Neighbours, weights: np.ndarray) -> None:
    """Thin curves that run side by side have each other among their later neighbours, and only there."""
    first = linked.first(ISLAND_LINKS)
    islands = connected_components(directed(first, np.ones(first.rows.shape)))[1]
    large = np.bincount(islands) >= ISLAND_ROWS
    if large.sum() < 2:
        return
    theirs = islands.take(linked.rows)
    bridges = np.nonzero((theirs != islands[:, None]) & large[theirs] & large[islands, None])
    homes = islands[bridges[0]]
    allowed = LEAK * np.bincount(islands, weights.sum(axis=1))
    weights[bridges] *= (allowed / np.maximum(np.bincount(homes, weights[bridges], len(large)), allowed))[homes]


def _shared(neighbours: Neighbours) -> np.ndarray:
    """For each edge, the share of their neighbours that its ends have in common. It is never quite 0."""
    lists = np.ascontiguousarray(neighbours.first(COMPARED).rows, np.int32)
    common = np.zeros(neighbours.first(LINKED).rows.shape, np.float32)

    def count(part: slice) -> None:
        _count_common(lists, common, np.full(len(lists), -1, np.int32), part.start, part.stop)

    parallel_map(count, spans(len(lists), max(len(lists) // 8 + 1, 10_000)))
    return (common + 0.5) / (lists.shape[1] + 1)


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
