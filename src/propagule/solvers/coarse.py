"""The coarse half of a two-level preconditioner."""

import numpy as np
from numpy.typing import DTypeLike

from propagule.engine.patches import Patches
from propagule.engine.rows import Rows


class Coarse:
    """Solves the system with each patch taken as one node.

    Plain iterations carry information one hop at a time. Adding this correction carries it across the graph at once,
    which saves two thirds of them on a neighbour graph and nearly all on a grid.
    """

    def __init__(self, patches: Patches, diagonal: np.ndarray, precision: DTypeLike) -> None:
        size, count, covered = len(diagonal), len(patches.links), patches.starts[-1]
        patch = np.repeat(np.arange(count, dtype=np.int32), np.diff(patches.starts))
        degrees, free = patches.engine.degrees[:covered], diagonal[:covered] > 0
        # A clamped node drains its patch through all of its edges. A trace more keeps a singular system invertible.
        drain = np.where(free, np.maximum(diagonal[:covered] - degrees, 0), degrees)
        drain += np.finfo(np.empty(0, precision).dtype).eps ** (2 / 3) * degrees
        own = patches.links.sum(axis=1) + np.bincount(patch, drain)
        own[own == 0] = 1
        # Scaling to a unit diagonal keeps patches with faint edges from spoiling the inverse.
        scale = np.outer(own**-0.5, own**-0.5)
        self.inverse = np.linalg.inv((np.diag(own) - patches.links) * scale) * scale
        self.gather = Rows(patches.starts, np.arange(covered, dtype=np.int32), diagonal[:covered].astype(np.float64))
        self.scatter = Rows(np.cumsum(np.r_[0, free, np.zeros(size - covered, bool)]), patch[free], np.empty(0))

    def correct(self, z: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Write the correction for the residual r = diagonal · z to `out`, and give its product with r."""
        totals = self.gather.product(z)
        levels = self.inverse @ totals
        self.scatter.product(levels.astype(z.dtype), out)
        return np.asarray((levels * totals).sum(axis=0))
