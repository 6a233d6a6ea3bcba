"""From lists of neighbours to weighted, undirected edges."""

import numpy as np
from scipy import sparse

from propagule.engine.local import LocalEngine
from propagule.neighbours.nearest import Neighbours


def directed(neighbours: Neighbours, weights: np.ndarray) -> sparse.csr_array:
    """The matrix with `weights` from each point to its neighbours."""
    size, count = weights.shape
    starts = np.arange(size + 1, dtype=np.int32 if weights.size < 2**30 else np.int64) * count
    return sparse.csr_array((weights.ravel(), neighbours.rows.ravel(), starts), shape=(size, size))


def gaussian(neighbours: Neighbours) -> LocalEngine:
    """Choi and Shin's equation 1: w = exp(−d² / σ²) wherever either point is among the other's neighbours.

    The paper leaves σ open. Here σ² is the mean of d² over the lists.
    """
    distances = neighbours.distances.astype(np.float64)
    matrix = directed(neighbours, np.exp(-distances / (distances.mean() if distances.any() else 1)))
    return LocalEngine(matrix.maximum(matrix.T))


def self_tuned(neighbours: Neighbours) -> LocalEngine:
    """The weights of Poisson learning: exp(−4 d² / r²), with r a point's last distance, and the two directions' mean.

    No edge is fainter than e⁻⁴ ÷ 2. That matters to methods which, unlike Choi and Shin's, have no decay of their own.
    """
    distances = neighbours.distances.astype(np.float64)
    reach = distances[:, -1:]
    matrix = directed(neighbours, np.exp(-4 * distances / np.where(reach > 0, reach, 1)) / 2)
    return LocalEngine(matrix + matrix.T)
