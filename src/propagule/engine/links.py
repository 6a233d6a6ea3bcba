"""The engine for nodes that are joined by the values that they share, such as a device or a card."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from propagule.engine import stepwise, traversal
from propagule.engine.jit import kernel
from propagule.engine.rows import SparseRows
from propagule.engine.threads import parallel_map


class LinkEngine:
    """W = B diag(w) Bᵀ without its diagonal, where B[i, v] is 1 if node i holds the value v.

    Each value joins all of its holders with the weight w[v]. Only B is stored, so time and memory are linear in the
    nodes however many hold one value.
    """

    patches = None

    def __init__(self, held: SparseRows, weights: np.ndarray) -> None:
        """`held` is B, and `weights` is w."""
        self.held, self.weights = held, weights
        self.size = held.count
        self.entries = 2 * len(held.indices)

    @cached_property
    def holders(self) -> SparseRows:
        """Bᵀ: each value's nodes, in rising order."""
        return SparseRows.of(self.held.matrix(len(self.weights)).T.tocsr())

    @cached_property
    def degrees(self) -> np.ndarray:
        return self.held.matrix(len(self.weights)) @ (self.weights * (np.diff(self.holders.indptr) - 1))

    @cached_property
    def weighted(self) -> bool:
        return bool((self.weights != self.weights[:1]).any())

    @cached_property
    def components(self) -> np.ndarray:
        first_holders = self.holders.indices[self.holders.indptr[self.held.indices]]
        return traversal.components([SparseRows(self.held.indptr, first_holders, np.empty(0))])

    def reweighted(self, power: float) -> "LinkEngine":
        """Each value's weight to this power."""
        return LinkEngine(self.held, self.weights**power)

    def product(self, block: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        precision = np.float32 if block.dtype == np.float32 else np.float64
        columns = np.require(block.reshape(self.size, -1), precision, ["C", "W"])
        out = np.empty(block.shape, precision) if out is None else out
        arrays = self.held.indptr, self.held.indices, self.weights, self.holders.product(columns), columns
        target = out.reshape(columns.shape)
        parallel_map(lambda piece: _from_other_holders(*arrays, target, *piece), self.held.pieces)
        return out

    def extend(self, values: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return stepwise.extend(self, values, known)

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "LinkEngine":
        return LinkEngine(self.held, function(self.weights))

    def epidemic(self, seeds: np.ndarray) -> np.ndarray:
        return stepwise.epidemic(self, seeds)

    def adjacent(self, rows: np.ndarray) -> sparse.csr_array:
        held = self.held.matrix(len(self.weights))[rows]
        pairs = (held @ sparse.diags_array(self.weights) @ self.holders.matrix(self.size)).tocoo()
        other = pairs.col != rows[pairs.row]
        return sparse.csr_array((pairs.data[other], (pairs.row[other], pairs.col[other])), shape=pairs.shape)

    def subgraph(self, rows: np.ndarray) -> sparse.csr_array:
        return self.among(rows).adjacent(np.arange(len(rows)))

    def among(self, rows: np.ndarray) -> "LinkEngine":
        held = self.held.matrix(len(self.weights))[rows]
        shared = np.flatnonzero(np.bincount(held.indices) > 1)
        return LinkEngine(SparseRows.of(held[:, shared]), self.weights[shared])


@kernel
def _from_other_holders(
    indptr: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    block: np.ndarray,
    out: np.ndarray,
    first: int,
    last: int,
) -> None:
    """out[i] = Σ weights[v] · (totals[v] − block[i]) over the values v of node i."""
    for node in range(first, last):
        for column in range(block.shape[1]):
            out[node, column] = 0
        for entry in range(indptr[node], indptr[node + 1]):
            value = values[entry]
            for column in range(block.shape[1]):
                out[node, column] += weights[value] * (totals[value, column] - block[node, column])
