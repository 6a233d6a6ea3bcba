"""The product with a block that is nearly all zeros, as in the first steps of a walk from a few nodes."""

import numpy as np

from propagule.engine.jit import kernel
from propagule.engine.product import aligned
from propagule.engine.rows import SparseRows

# Pushing a value along an edge costs about this many times as much as pulling it does, on all threads.
COST = 16


def few_rows(edges: SparseRows, block: np.ndarray) -> np.ndarray | None:
    """The rows of `block` that are not zero, or None if they have too many `edges` to push along."""
    columns = block.reshape(edges.count, -1)
    glance = columns[:: edges.count // 1000 + 1]
    if COST * glance.any(axis=1).sum() > len(glance):
        return None
    rows = np.flatnonzero(columns != 0) // columns.shape[1]
    rows = rows[np.diff(rows, prepend=-1) > 0]
    return rows if COST * (edges.indptr[rows + 1] - edges.indptr[rows]).sum() < len(edges.indices) else None


def product(edges: SparseRows, rows: np.ndarray, block: np.ndarray, out: np.ndarray | None) -> np.ndarray:
    """W @ block, for a symmetric W and a `block` that is zero outside these `rows`."""
    precision = np.float32 if block.dtype == np.float32 else np.float64
    if out is None:
        out = aligned(block.shape, precision, np.zeros)
    else:
        out.fill(0)
    values = block.reshape(edges.count, -1)[rows].astype(precision, order="C")
    _push(edges.indptr, edges.indices, edges.weights, rows, values, out.reshape(edges.count, -1))
    return out


@kernel
def _push(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, rows: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    for place in range(len(rows)):
        for entry in range(indptr[rows[place]], indptr[rows[place] + 1]):
            weight = weights[entry] if len(weights) else 1.0
            for column in range(values.shape[1]):
                out[indices[entry], column] += weight * values[place, column]
