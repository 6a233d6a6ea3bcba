"""Short and long random walks from a block of sources, at a fixed cost."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from propagule.engine.blocks import scale_rows
from propagule.engine.protocol import Engine
from propagule.solvers import approach

# Below this degree, a node's share of a walk may overflow float32.
FAINT = 1e-12
# A walk has converged when no residual exceeds this multiple of the value that its sources have once spread evenly.
CONVERGED = 4.0
# On a small graph that is lax, so the residual must also be under this share of the largest at the start.
STRICT = 1e-2


@dataclass(frozen=True, eq=False)
class WalkOperator:
    """Walks along the edges of an `engine`. Each works on a block, with a row for each node.

    Every node has a further edge of the weight `leak`, on which a walk is lost. Faint edges then cannot hold a walk.
    """

    engine: Engine
    leak: float = 0.0

    @cached_property
    def volume(self) -> float:
        """The total degree."""
        return float(self.engine.degrees.sum()) or 1.0

    @cached_property
    def degrees(self) -> np.ndarray:
        """A column of degrees, with 1 for an isolated node, in the precision to work in."""
        degrees = self.engine.degrees + self.leak
        degrees = np.where(degrees > 0, degrees, 1)[:, None]
        return degrees if degrees.min() < FAINT else degrees.astype(np.float32)

    @cached_property
    def _shares(self) -> np.ndarray:
        return (self.engine.degrees / self.volume).astype(self.degrees.dtype)

    def block(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Columns of zeros, with `values` in these `rows`."""
        block = np.zeros((self.engine.size, values.shape[1]), self.degrees.dtype)
        block[rows] = values
        return block

    def average(self, values: np.ndarray) -> np.ndarray:
        """D⁻¹ W values: the weighted mean over each node's neighbours."""
        return scale_rows(self.engine.product(values), 1 / self.degrees)

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each column's mean, weighted by degree."""
        return self._shares @ values

    def walk(self, sources: np.ndarray, damping: float, steps: int) -> np.ndarray:
        """(D ÷ damping − W)⁻¹ sources, or personalised PageRank over degree, by conjugate gradients.

        Only the order of the values is used, and it settles long before they do, so at most `steps` are taken. Nodes
        that are more hops than that from every source get exactly 0.
        """
        even = np.einsum("ij->j", sources) * damping / self.volume
        return approach(self.engine, self.degrees[:, 0] / damping, sources, steps, STRICT, CONVERGED * even)

    def favour_degree(self, scores: np.ndarray, power: float = 0.5) -> np.ndarray:
        """Multiply what a node has above the mean by a power of its degree.

        At a power of ½ this is a z-score: a high mean over many neighbours says more than the same mean over one.
        """
        capped = np.tile(self.means(scores), (len(scores), 1))
        np.minimum(scores, capped, out=capped)
        return scale_rows(np.subtract(scores, capped, order="C"), self.degrees**power, onto=capped)
