"""Connected components and breadth-first spreading."""

import numpy as np

from propagule.engine.jit import kernel
from propagule.engine.rows import SparseRows

# Nodes visited between two chances for Ctrl-C.
STRIDE = 200_000


def components(parts: list[SparseRows]) -> np.ndarray:
    """See `Engine.components`. Each edge must be in the row of its higher end, in one of the `parts`."""
    parents = np.arange(parts[0].count, dtype=np.int32)
    for rows in parts:
        join(rows, parents)
    return number_trees(parents)


def join(rows: SparseRows, parents: np.ndarray, offset: int = 0, step: int = 1) -> None:
    """Merge into the forest `parents` the two ends of each edge. Row r is the node offset + r · step."""
    for first, last in rows.pieces:
        _join(rows.indptr, rows.indices, parents, offset, step, first, last)


def number_trees(parents: np.ndarray) -> np.ndarray:
    """Number the trees of a forest from `join` in order of their roots, which are their lowest nodes."""
    while not np.array_equal(grandparents := parents[parents], parents):
        parents = grandparents
    return (np.cumsum(parents == np.arange(len(parents))) - 1)[parents]


@kernel
def _join(
    indptr: np.ndarray, indices: np.ndarray, parents: np.ndarray, offset: int, step: int, first: int, last: int
) -> None:
    for row in range(first, last):
        for entry in range(indptr[row], indptr[row + 1]):
            one, other = offset + row * step, indices[entry]
            if other > one:
                continue  # The edge comes again from its other end.
            # Rem's algorithm: climb from both ends, hanging the higher path on the lower.
            while parents[one] != parents[other]:
                if parents[one] < parents[other]:
                    one, other = other, one
                above = parents[one]
                parents[one] = parents[other]
                one = above


def extend(
    rows: SparseRows, onward: SparseRows, values: np.ndarray, known: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """See `Operator.extend`. It touches only the edges of nodes that are not known, which `onward` has transposed."""
    filled = np.array(values.reshape(len(values), -1), order="C")
    filled[~known] = 0
    hops = np.where(known, 0, -1)
    # Every unknown node is tried once as a neighbour of the known ones, and queued again when the search finds it.
    unknown = np.flatnonzero(~known)
    queue = np.r_[unknown, unknown]
    head, tail = 0, len(unknown)
    edges = rows.indptr, rows.indices, rows.weights, onward.indptr, onward.indices
    while head < tail:
        head, tail = _visit(*edges, filled, hops, queue, head, tail)
    return filled.reshape(values.shape), hops


@kernel
def _visit(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    onward_indptr: np.ndarray,
    onward_indices: np.ndarray,
    values: np.ndarray,
    hops: np.ndarray,
    queue: np.ndarray,
    head: int,
    tail: int,
) -> tuple[int, int]:
    stop = head + STRIDE
    while head < tail and head < stop:
        node = queue[head]
        trying = head < len(queue) // 2
        head += 1
        total = 0.0
        for entry in range(indptr[node], indptr[node + 1]):
            other = indices[entry]
            if trying:
                if hops[other] == 0:
                    hops[node], queue[tail] = 1, node
                    tail += 1
                    break
            elif 0 <= hops[other] < hops[node]:
                weight = weights[entry] if len(weights) else 1.0
                total += weight
                for column in range(values.shape[1]):
                    values[node, column] += weight * values[other, column]
        if total > 0:
            for column in range(values.shape[1]):
                values[node, column] /= total
            for entry in range(onward_indptr[node], onward_indptr[node + 1]):
                other = onward_indices[entry]
                if hops[other] < 0:
                    hops[other], queue[tail] = hops[node] + 1, other
                    tail += 1
    return head, tail
