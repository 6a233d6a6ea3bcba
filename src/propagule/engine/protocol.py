"""What a method may ask of a graph's edges."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse

from propagule.engine.rows import SparseRows, places_in


class Operator(Protocol):
    """A square matrix W of positive weights with an empty diagonal, wherever its entries are kept."""

    @property
    def size(self) -> int:
        """The number of nodes."""

    @property
    def entries(self) -> int:
        """The number of weights that a product reads. An undirected edge has two."""

    @property
    def degrees(self) -> np.ndarray:
        """The row sums of W, as float64."""

    @property
    def weighted(self) -> bool:
        """Whether the weights differ."""

    def reweighted(self, power: float) -> "Operator":
        """The same edges with each weight to this power, from 0 to 1. The power 0 makes every weight 1."""

    def product(self, block: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """W @ block, for a float32 or float64 block of shape (n,) or (n, m). `out` is a C-ordered array to fill."""

    def extend(self, values: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Spread the `known` rows of `values` breadth first, and count the hops.

        Every other row becomes the weighted mean of its neighbours that are one hop nearer. A node with no path to a
        known one gets zeros, and -1 hops.
        """

    def adjacent(self, rows: np.ndarray) -> sparse.csr_array:
        """W[rows], for a few distinct nodes: each one's neighbours, and its weight to them."""


class Engine(Operator, Protocol):
    """A symmetric `Operator`: undirected edges."""

    @property
    def components(self) -> np.ndarray:
        """Each node's connected component, numbered from 0 in order of first appearance."""

    @property
    def patches(self) -> "Patches | None":
        """The graph cut into patches of nearby nodes, or None where that would not help a solver."""

    def reweighted(self, power: float) -> "Engine":
        """See `Operator.reweighted`."""

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "Engine":
        """The same edges with the weights `function(weights)`, which must be positive."""

    def epidemic(self, seeds: np.ndarray) -> np.ndarray:
        """The step at which each node is infected: 0 for the rows `seeds`, and -1 for never.

        Each step infects the nodes that have the highest share of their weight on infected neighbours.
        """

    def subgraph(self, rows: np.ndarray) -> sparse.csr_array:
        """W[rows][:, rows], for a set of distinct nodes that is small enough to hold in one process."""

    def among(self, rows: np.ndarray) -> "Engine":
        """`subgraph` as an engine in this process. Unlike a matrix, it need not spell out the pairs of a link layer."""


@dataclass(frozen=True, eq=False)
class Patches:
    """`engine` is W[order][:, order], in which patch p is the nodes starts[p]:starts[p + 1].

    `links[p, q]` is the weight between two patches. Nodes after the last patch, in small components, belong to none.
    """

    order: np.ndarray
    engine: Engine
    starts: np.ndarray
    links: np.ndarray

    @cached_property
    def inward(self) -> SparseRows:
        """The permutation that takes a block to this order. As a product it is several times faster than indexing."""
        return SparseRows(np.arange(len(self.order) + 1), self.order.astype(np.int32), np.empty(0))

    @cached_property
    def outward(self) -> SparseRows:
        """The permutation that takes a block back."""
        return SparseRows(self.inward.indptr, places_in(self.order), np.empty(0))
