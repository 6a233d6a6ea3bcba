"""Cut a graph into patches of nearby nodes. They put neighbours together in memory and give solvers a coarse view."""

import numpy as np

from propagule.engine.jit import kernel, prefetch
from propagule.engine.rows import SparseRows, places_in
from propagule.engine.traversal import STRIDE

# The coarse system is dense and is inverted for each solve.
MOST_PATCHES = 1500
# The edges of a node are fetched while it is this far down the queue.
AHEAD = 8


def grow(rows: SparseRows) -> tuple[np.ndarray, np.ndarray]:
    """Grow about 2√n patches breadth first from random nodes. Gives each node's patch, and the links among them.

    A node that no patch reaches gets the number after the last patch.
    """
    count = min(int(2 * rows.count**0.5), MOST_PATCHES, rows.count)
    queue = np.zeros(rows.count + 2 * AHEAD, np.int64)
    queue[:count] = np.sort(np.random.default_rng(0).choice(rows.count, count, replace=False))
    patch = np.full(rows.count, count, np.int16)
    patch[queue[:count]] = -1
    links, votes = np.zeros((count, count)), np.zeros(count)
    head, tail = 0, count
    while head < tail:
        head, tail = _grow(rows.indptr, rows.indices, rows.weights, patch, links, votes, queue, head, tail)
    links += links.T.copy()
    order = _tour(links)
    return np.append(places_in(order), count).astype(np.int16)[patch], links[order][:, order]


def _tour(links: np.ndarray) -> np.ndarray:
    """An order of the patches in which each is the most strongly linked to the last few, which are still in cache."""
    order, pull = np.empty(len(links), np.int64), np.zeros(len(links))
    for place in range(len(order)):
        order[place] = patch = pull.argmax()
        pull = 0.9 * pull + links[patch]
        pull[patch] = -np.inf
    return order


@kernel
def _grow(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    patch: np.ndarray,
    links: np.ndarray,
    votes: np.ndarray,
    queue: np.ndarray,
    head: int,
    tail: int,
) -> tuple[int, int]:
    """Each node joins the patch to which it has most weight so far. A node in the queue has the patch -1."""
    count, stop = len(votes), head + STRIDE
    while head < tail and head < stop:
        node, best, most = queue[head], head, -1.0
        prefetch(indptr, queue[head + 2 * AHEAD])
        soon = indptr[queue[head + AHEAD]]
        for place in range(soon, soon + 32, 8):
            prefetch(indices, place)
            prefetch(weights, place)
        for entry in range(indptr[node], indptr[node + 1]):
            other = patch[indices[entry]]
            if other == count:
                patch[indices[entry]], queue[tail] = -1, indices[entry]
                tail += 1
            elif other >= 0:
                votes[other] += weights[entry] if len(weights) else 1.0
                if votes[other] > most and head >= count:
                    best, most = other, votes[other]
        for entry in range(indptr[node], indptr[node + 1]):
            other = patch[indices[entry]]
            if other >= 0:
                links[best, other] += votes[other]
                votes[other] = 0
        patch[node] = best
        head += 1
    return head, tail
