"""The coarse half of a two-level preconditioner."""

import numpy as np
from numpy.typing import DTypeLike

from propagule.engine.protocol import Patches
from propagule.engine.rows import SparseRows


class Coarse:
    """Solves the system with each patch taken as one node.

    Plain iterations carry information one hop at a time. Adding this correction carries it across the graph at once,
    which saves two thirds of them on a neighbour graph and nearly all on a grid.
    """

    def __init__(self, patches: Patches, diagonals: np.ndarray, precision: DTypeLike) -> None:
        """`diagonals` has a row for each system. They clamp the same nodes."""
        size, count, covered = diagonals.shape[1], len(patches.links), patches.starts[-1]
        patch = np.repeat(np.arange(count, dtype=np.int32), np.diff(patches.starts))
        degrees, free = patches.engine.degrees[:covered], diagonals[0, :covered] > 0
        # A clamped node drains its patch through all of its edges. A trace more keeps a singular system invertible.
        drains = np.where(free, np.maximum(diagonals[:, :covered] - degrees, 0), degrees)
        drains += np.finfo(np.empty(0, precision).dtype).eps ** (2 / 3) * degrees
        self.inverses = np.array([_inverse(patches.links, np.bincount(patch, drain)) for drain in drains])
        self.gather = SparseRows(patches.starts, np.arange(covered, dtype=np.int32), np.empty(0))
        self.scatter = SparseRows(np.cumsum(np.r_[0, free, np.zeros(size - covered, bool)]), patch[free], np.empty(0))

    def correct(self, residuals: np.ndarray) -> np.ndarray:
        """Write the correction over the `residuals`, whose columns go system by system. Gives their product."""
        totals = self.gather.product(residuals)
        by_system = totals.reshape(len(totals), len(self.inverses), -1).swapaxes(0, 1).astype(np.float64)
        levels = (self.inverses @ by_system).swapaxes(0, 1).reshape(totals.shape)
        self.scatter.product(levels.astype(residuals.dtype), residuals)
        return np.asarray((levels * totals).sum(axis=0))


def _inverse(links: np.ndarray, drain: np.ndarray) -> np.ndarray:
    own = links.sum(axis=1) + drain
    own[own == 0] = 1
    # Scaling to a unit diagonal keeps patches with faint edges from spoiling the inverse.
    scale = np.outer(own**-0.5, own**-0.5)
    return np.asarray(np.linalg.inv((np.diag(own) - links) * scale) * scale)
