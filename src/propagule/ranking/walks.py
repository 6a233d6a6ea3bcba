"""Short and long random walks from a block of sources, at a fixed cost."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from propagule.engine.protocol import Engine
from propagule.solvers import approach

# Below this degree, a node's share of a walk may overflow float32.
FAINT = 1e-12
# A walk has converged when no residual exceeds this multiple of the value that its sources have once spread evenly.
CONVERGED = 1.0
# On a small graph that is lax, so the residual must also be under this share of the largest at the start.
STRICT = 1e-4


@dataclass(frozen=True, eq=False)
class Terrain:
    """The edges that walks follow: a whole graph, or a region of one, whose walks are lost when they leave it."""

    engine: Engine
    whole: Engine
    rows: np.ndarray | None = None  # A region's rows in the whole graph, ascending.

    @property
    def size(self) -> int:
        return self.engine.size

    @cached_property
    def volume(self) -> float:
        """The total degree of the whole graph."""
        return float(self.whole.degrees.sum()) or 1.0

    @cached_property
    def degrees(self) -> np.ndarray:
        """A column of degrees in the whole graph, with 1 for an isolated node, in the precision to work in."""
        degrees = self.whole.degrees if self.rows is None else self.whole.degrees[self.rows]
        degrees = np.where(degrees > 0, degrees, 1)[:, None]
        return degrees if degrees.min() < FAINT else degrees.astype(np.float32)

    def inside(self, rows: np.ndarray) -> np.ndarray:
        """The positions here of rows of the whole graph."""
        return rows if self.rows is None else np.searchsorted(self.rows, rows)

    def block(self, positions: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Columns of zeros, with `values` at `positions`."""
        block = np.zeros((self.size, values.shape[1]), self.degrees.dtype)
        block[positions] = values
        return block

    def average(self, values: np.ndarray) -> np.ndarray:
        """D⁻¹ W values: the weighted mean over each node's neighbours."""
        means = self.engine.product(values)
        means /= self.degrees
        return means

    def walk(self, sources: np.ndarray, damping: float, steps: int) -> np.ndarray:
        """(D ÷ damping − W)⁻¹ sources, or personalised PageRank over degree, by conjugate gradients.

        Only the order of the values is used, and it settles long before they do, so at most `steps` are taken. Nodes
        that are more hops than that from every source get exactly 0.
        """
        even = np.einsum("ij->j", np.abs(sources)) * damping / self.volume
        return approach(self.engine, self.degrees[:, 0] / damping, sources, steps, STRICT, CONVERGED * even)
