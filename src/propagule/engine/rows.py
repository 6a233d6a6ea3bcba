"""Rows of a sparse matrix in the form that the kernels take: a whole local graph, or one block of a cluster's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from propagule.engine.jit import COMPILED
from propagule.engine.product import AHEAD, CACHE_BYTES, aligned, multiply_rows
from propagule.engine.threads import parallel_map, spans

# Entries that are worth handing to another thread: about 0.1 ms of work.
GRAIN = 150_000
# Enough pieces to keep many cores busy and to notice Ctrl-C between them.
MOST_PIECES = 32


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Compressed sparse rows. Where every weight is 1, `weights` is empty, which saves two thirds of the memory."""

    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32
    weights: np.ndarray  # float64, or float32 where that is all the precision that they have

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "SparseRows":
        """Take over the arrays of `matrix`, which must not change afterwards."""
        precision = np.float32 if matrix.dtype == np.float32 else np.float64
        weights = np.empty(0) if (matrix.data == 1).all() else np.ascontiguousarray(matrix.data, precision)
        return cls(matrix.indptr.astype(np.int64), np.ascontiguousarray(matrix.indices, np.int32), weights)

    def __sizeof__(self) -> int:
        """Dask goes by this to move work to a block, and not the block to the work."""
        return self.indptr.nbytes + self.indices.nbytes + self.weights.nbytes

    @property
    def count(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def pieces(self) -> list[tuple[int, int]]:
        """Ranges of rows with about equal numbers of entries."""
        parts = int(np.clip(len(self.indices) // GRAIN, 1, MOST_PIECES))
        cuts = np.searchsorted(self.indptr, np.arange(1, parts) * (len(self.indices) // parts))
        return list(pairwise([0, *cuts.tolist(), self.count]))

    @cached_property
    def _single_weights(self) -> np.ndarray:
        return self.weights.astype(np.float32, copy=False)

    @cached_property
    def _double_weights(self) -> np.ndarray:
        return self.weights.astype(np.float64, copy=False)

    @cached_property
    def weight_range(self) -> tuple[float, float]:
        """The lowest and the highest weight."""
        return extremes(self.weights)

    def owners(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(self.count, dtype=np.int32), np.diff(self.indptr))

    def raised(self, power: float) -> "SparseRows":
        """The same entries with each weight to this power."""
        return SparseRows(self.indptr, self.indices, self.weights**power if power else np.empty(0))

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "SparseRows":
        """The same entries with the weights `function(weights)`."""
        weights = self.weights.astype(np.float64, copy=False) if len(self.weights) else np.ones(len(self.indices))
        return SparseRows(self.indptr, self.indices, function(weights))

    def sums(self) -> np.ndarray:
        """The sum of each row."""
        sums = np.diff(self.indptr).astype(np.float64)

        def add_up(piece: tuple[int, int]) -> None:
            filled = piece[0] + np.flatnonzero(sums[slice(*piece)])
            sums[filled] = np.add.reduceat(self.weights[: self.indptr[piece[1]]], self.indptr[filled], dtype=np.float64)

        parallel_map(add_up, self.pieces if len(self.weights) else [])
        return sums

    def product(self, block: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """These rows times `block`."""
        single = block.dtype == np.float32
        weights = self._single_weights if single else self._double_weights
        columns = np.require(block.reshape(len(block), -1), weights.dtype, ["C", "W"])
        if out is None:
            out = aligned((self.count, *block.shape[1:]), weights.dtype)
        target = out.reshape(self.count, columns.shape[1])
        if not COMPILED:
            target[:] = self.matrix(len(columns)) @ columns
            return out
        arrays = self.indptr, self.indices, weights, columns, target
        ahead = AHEAD if columns.nbytes > CACHE_BYTES else None
        parallel_map(lambda piece: multiply_rows(*arrays, ahead, *piece), self.pieces)
        return out

    def matrix(self, width: int | None = None) -> sparse.csr_array:
        """The rows for SciPy, square by default. Missing weights become booleans, at one byte each.

        The arrays are shared and a row's columns may be in any order, so SciPy must not sort them in place.
        """
        weights = self.weights if len(self.weights) else np.ones(len(self.indices), bool)
        indptr = self.indptr.astype(np.int32 if len(self.indices) < 2**31 else np.int64)
        shape = self.count, self.count if width is None else width
        return sparse.csr_array((weights, self.indices, indptr), shape=shape)

    def permuted(self, order: np.ndarray) -> "SparseRows":
        """W[order][:, order] of a square W."""
        moved = self.matrix()[order]
        weights = moved.data if len(self.weights) else self.weights
        return SparseRows(moved.indptr.astype(np.int64), places_in(order)[moved.indices], weights)

    def select(self, rows: np.ndarray, columns: np.ndarray | None, width: int) -> sparse.csr_array:
        """W[rows][:, columns] of a W that is `width` wide. None keeps every column."""
        if columns is not None:
            return self.matrix(width)[rows][:, columns].astype(np.float64, copy=False)
        # For a few rows, SciPy's matrix of them all would be the main cost.
        lengths = self.indptr[rows + 1] - self.indptr[rows]
        indptr = np.r_[0, np.cumsum(lengths)]
        entries = np.repeat(self.indptr[rows] - indptr[:-1], lengths) + np.arange(indptr[-1])
        weights = self.weights[entries].astype(np.float64) if len(self.weights) else np.ones(len(entries))
        return sparse.csr_array((weights, self.indices[entries], indptr), shape=(len(rows), width))


def extremes(weights: np.ndarray) -> tuple[float, float]:
    """The lowest and the highest, or ones if there are none. Each span is read twice while it is in cache."""
    found = parallel_map(lambda span: (weights[span].min(), weights[span].max()), spans(len(weights), GRAIN))
    return (float(np.min(found)), float(np.max(found))) if found else (1.0, 1.0)


def places_in(order: np.ndarray) -> np.ndarray:
    """The inverse of a permutation."""
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return places
