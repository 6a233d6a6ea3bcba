"""A short vector for each node, such that nodes in one region of the graph point the same way.

Columns of noise are smoothed along the edges. The dot product of two rows then estimates how far walks from the two
nodes overlap, at the cost of a few products with the graph and with no eigenvectors.
"""

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.sampling import sample_rows

# Columns of noise. Unrelated nodes have a cosine of about 1 / √width. Large graphs trade some of that for memory.
WIDTH, NARROW_WIDTH, LARGE = 64, 32, 200_000
# The chance that a walk stays put. Below 1/3, the momentum would make the two sides of a bipartite graph oscillate.
STAY = 0.4
# The momentum builds up over about this many steps. Sooner, it keeps alive the noise that hides large communities.
DELAY = 10
# Smoothing ends after this many multiplications, a few seconds' worth, within these numbers of steps.
WORK, FEWEST_STEPS, MOST_STEPS = 4e9, 16, 1000


def likeness_vectors(engine: Engine, regions: float) -> np.ndarray:
    """Unit rows, smoothed until the graph falls into about `regions` regions of like nodes.

    Each step is z ← P (z + β (z − z′)), with P the lazy walk and z′ the last z. With Nesterov's β = t / (t + DELAY),
    t steps reach as far as about t² / 20 plain ones, which matters on chains and grids.
    """
    width = WIDTH if engine.size <= LARGE else NARROW_WIDTH
    degrees = np.maximum(engine.degrees, 1e-20).astype(np.float32)
    moving = (1 - STAY) / degrees[:, None]
    vectors = np.random.default_rng(0).standard_normal((engine.size, width), np.float32)
    vectors /= np.sqrt(degrees)[:, None]
    # What all nodes have in common would outlast everything else.
    vectors -= degrees @ vectors / degrees.sum()
    ahead, spare = vectors.copy(), np.empty_like(vectors)
    watched = sample_rows(engine.size, 1000)
    affordable = int(WORK / (width * (engine.entries + 10 * engine.size)))
    for step in range(1, min(max(affordable, FEWEST_STEPS), MOST_STEPS) + 1):
        last, vectors = vectors, engine.product(ahead, spare)
        vectors *= moving
        ahead *= STAY
        vectors += ahead
        if step > 1 and _overlap(vectors[watched]) >= 1 / regions:
            break
        np.subtract(vectors, last, out=ahead)
        ahead *= step / (step + DELAY)
        ahead += vectors
        spare = last
    return _unit(vectors)


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(lengths > 0, lengths, 1)[:, None]
    return vectors


def _overlap(vectors: np.ndarray) -> float:
    """The mean squared cosine between rows, less that of chance. Among r separate regions of one size it is 1 / r."""
    size, width = vectors.shape
    vectors = _unit(vectors)
    return float(np.square(vectors.T @ vectors).sum() / size**2 - 1 / width)
