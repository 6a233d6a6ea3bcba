"""What a method may ask of a graph's edges."""

from typing import Protocol

import numpy as np
from scipy import sparse

from propagule.engine.patches import Patches


class Engine(Protocol):
    """A symmetric matrix W of positive weights with an empty diagonal, wherever its entries are kept."""

    @property
    def size(self) -> int:
        """The number of nodes."""

    @property
    def entries(self) -> int:
        """The number of stored weights, which is twice the number of edges."""

    @property
    def degrees(self) -> np.ndarray:
        """The row sums of W, as float64."""

    @property
    def components(self) -> np.ndarray:
        """Each node's connected component, numbered from 0 in order of first appearance."""

    @property
    def patches(self) -> Patches | None:
        """The graph cut into patches of nearby nodes, or None where that would not help a solver."""

    def product(self, block: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """W @ block, for a float32 or float64 block of shape (n,) or (n, m). `out` is a C-ordered array to fill."""

    def extend(self, values: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Spread the `known` rows of `values` breadth first, and count the hops.

        Every other row becomes the weighted mean of its neighbours that are one hop nearer. A node with no path to a
        known one gets zeros, and -1 hops.
        """

    def epidemic(self, seeds: np.ndarray) -> np.ndarray:
        """The step at which each node is infected: 0 for the rows `seeds`, and -1 for never.

        Each step infects the nodes that have the highest share of their weight on infected neighbours.
        """

    def subgraph(self, rows: np.ndarray) -> sparse.csr_array:
        """W[rows][:, rows], for a set of distinct nodes that is small enough to hold in one process."""
