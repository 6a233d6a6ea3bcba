"""The engine for a graph that fits in this process."""

from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from propagule.engine import infection, pushing, traversal
from propagule.engine.patches import grow
from propagule.engine.product import CACHE_BYTES
from propagule.engine.protocol import Patches
from propagule.engine.rows import SparseRows

# Under this modularity of its patches, a graph is much like a random one, and solvers converge quickly without them.
LOCAL = 0.25


class LocalOperator:
    """An `Operator` over a matrix in memory. It shares the matrix's arrays, which must not change."""

    def __init__(self, matrix: sparse.csr_array | SparseRows) -> None:
        self.rows = matrix if isinstance(matrix, SparseRows) else SparseRows.of(matrix)
        self.size = self.rows.count
        self.entries = len(self.rows.indices)

    def __reduce__(self) -> tuple[type, tuple[SparseRows]]:
        return type(self), (self.rows,)

    @cached_property
    def degrees(self) -> np.ndarray:
        return self.rows.sums()

    @property
    def weighted(self) -> bool:
        lowest, highest = self.rows.weight_range
        return lowest < highest

    def reweighted(self, power: float) -> Self:
        return type(self)(self.rows.raised(power)) if power != 1 and len(self.rows.weights) else self

    def product(self, block: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return self.rows.product(block, out)

    def extend(self, values: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        unknown = np.flatnonzero(~known).astype(np.int32)
        into = SparseRows.of(self.adjacent(unknown).T.tocsr())
        return traversal.extend(self.rows, SparseRows(into.indptr, unknown[into.indices], into.weights), values, known)

    def adjacent(self, rows: np.ndarray) -> sparse.csr_array:
        return self.rows.select(rows, None, self.size)


class LocalEngine(LocalOperator):
    """An `Engine` over a symmetric matrix in memory."""

    @cached_property
    def components(self) -> np.ndarray:
        return traversal.components([self.rows])

    @cached_property
    def patches(self) -> Patches | None:
        patch, links = grow(self.rows)
        shares = links / (links.sum() or 1)
        if np.trace(shares) - np.square(shares.sum(axis=0)).sum() <= LOCAL:
            return None
        # Runs of equally long rows let the processor predict where each ends.
        order = np.lexsort((np.diff(self.rows.indptr).clip(max=255).astype(np.uint8), patch))
        starts = np.searchsorted(patch[order], np.arange(len(links) + 1))
        return Patches(order, LocalEngine(self.rows.permuted(order)), starts, links)

    def product(self, block: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        if block.nbytes > CACHE_BYTES and (rows := pushing.few_rows(self.rows, block)) is not None:
            return pushing.product(self.rows, rows, block, out)
        return super().product(block, out)

    def extend(self, values: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return traversal.extend(self.rows, self.rows, values, known)

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "LocalEngine":
        return LocalEngine(self.rows.mapped(function))

    def epidemic(self, seeds: np.ndarray) -> np.ndarray:
        return infection.infect(self.rows, self.degrees, seeds)

    def subgraph(self, rows: np.ndarray) -> sparse.csr_array:
        return self.rows.select(rows, rows, self.size)

    def among(self, rows: np.ndarray) -> "LocalEngine":
        return LocalEngine(self.subgraph(rows))
