"""Check a user's edges and hand them to an engine.

Engines hold weights divided by the largest one, the `unit`. Sums then neither overflow nor underflow in float32,
whatever the user measures in, and a graph whose weights are all equal stores none.
"""

from typing import Any

import numpy as np
from scipy import sparse

from propagule.engine.assembly import is_undirected, undirected
from propagule.engine.local import LocalEngine
from propagule.engine.rows import SparseRows
from propagule.errors import InputError

MOST_NODES = 2**31 - 1


def from_matrix(adjacency: Any) -> tuple[LocalEngine, float]:
    """The engine and the unit for a square matrix, which is left as it is."""
    if not sparse.issparse(adjacency):
        adjacency = np.asarray(adjacency)
    shape = adjacency.shape
    if len(shape) != 2 or shape[0] != shape[1] or adjacency.dtype.kind not in "biuf":
        raise InputError(
            f"An adjacency matrix is square and numeric, but this has shape {shape} and type {adjacency.dtype}. "
            "Use Graph.from_edges for a list of edges, or Graph.from_features for a table."
        )
    if not 0 < shape[0] <= MOST_NODES:
        raise InputError(f"A graph has from 1 to {MOST_NODES:,} nodes, but this matrix has {shape[0]:,} rows.")
    matrix = sparse.csr_array(adjacency if sparse.issparse(adjacency) else adjacency.astype(np.float64, copy=False))
    lowest, highest = _weight_range(matrix)
    if lowest > 0:
        rows = _scaled(matrix, matrix.indices.astype(np.int32), lowest, highest)
        if is_undirected(rows):
            return LocalEngine(rows), highest
    entries = matrix.tocoo()
    return from_ends(entries.row, entries.col, entries.data.astype(np.float64), shape[0])


def from_ends(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, size: int
) -> tuple[LocalEngine, float]:
    """The engine and the unit for edges between row numbers."""
    matrix = undirected(sources, targets, weights, size)
    lowest, highest = _weight_range(matrix)
    return LocalEngine(_scaled(matrix, matrix.indices.astype(np.int32, copy=False), lowest, highest)), highest


def _weight_range(matrix: sparse.csr_array) -> tuple[float, float]:
    if not matrix.nnz:
        return 1.0, 1.0
    lowest, highest = float(matrix.data.min()), float(matrix.data.max())
    if not 0 <= lowest <= highest < np.inf:
        entry = np.argmin(np.isfinite(matrix.data) & (matrix.data >= 0))
        row = np.searchsorted(matrix.indptr, entry, side="right") - 1
        raise InputError(
            f"The weight in row {row}, column {matrix.indices[entry]} is {matrix.data[entry]}, but weights must be "
            "finite and not negative. Correct it, or ignore the weights by passing `adjacency != 0`."
        )
    return lowest, highest


def _scaled(matrix: sparse.csr_array, indices: np.ndarray, lowest: float, highest: float) -> SparseRows:
    weights = np.empty(0) if lowest == highest else np.divide(matrix.data, highest, dtype=np.float64)
    return SparseRows(matrix.indptr.astype(np.int64), indices, weights)
