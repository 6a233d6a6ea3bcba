"""A test of whether seeds hang together better than random nodes of like degree."""

import math

import numpy as np

from propagule.ranking.judging import Folds
from propagule.ranking.region import believed_places

# Fewer seeds than this could not pass the test, however right they were.
FEWEST_SEEDS = 5
# Seeds whose p-value is above this get a warning.
LEVEL = 0.1
# Each seed is compared with this many nodes, or with a tenth of a small graph, and at most so many seeds are tested.
PEERS, MOST_SEEDS = 200, 1000


def degree_order(degrees: np.ndarray) -> np.ndarray:
    """Rows by degree. Ties are shuffled, since neighbouring rows of a file are often neighbours in the graph."""
    shuffled = np.random.default_rng(0).permutation(len(degrees))
    return shuffled[np.argsort(degrees.astype(np.float32)[shuffled], kind="stable")]


def chance_of_coherence(folds: Folds, walks: np.ndarray, by_degree: np.ndarray) -> float:
    """The p-value of the hidden seeds' scores in `walks`, which must not depend on any trust.

    uᵢ is the share of seed i's peers in degree that outscore it, so it is uniform for a random node, and −log uᵢ has
    mean and variance 1. Closeness is mutual, which at most doubles the variance of their sum.
    """
    terrain, size = folds.terrain, len(by_degree)
    tested = folds.order[:: -(-len(folds.order) // MOST_SEEDS)]
    fold = folds.fold[tested, None]
    count = min(size, PEERS, max(20, size // 10))
    middles = np.empty(size, np.int32)
    middles[by_degree] = np.arange(size)
    starts = np.clip(middles[folds.seeds.rows[tested]] - count // 2, 0, size - count)
    peers = by_degree[starts[:, None] + np.arange(count)]
    positions = np.minimum(terrain.inside(peers), terrain.size - 1)
    theirs, own = walks[positions, fold], walks[folds.positions[tested, None], fold]
    if terrain.rows is not None:
        # All that lies outside the region, or late in it, is one tie.
        floors = np.partition(walks, -believed_places(terrain), axis=0)[-believed_places(terrain)][fold]
        theirs, own = np.where(terrain.rows[positions] == peers, theirs.clip(floors), floors), own.clip(floors)
    others = ~np.isin(peers, folds.seeds.marked)
    total = others.sum(axis=1) + 1
    low, high = ((theirs > own) & others).sum(axis=1) / total, (((theirs >= own) & others).sum(axis=1) + 1) / total
    # The mean of −log u over each seed's interval.
    surprise = 1 - (high * np.log(high) - low * np.log(np.where(low > 0, low, 1))) / (high - low)
    return _gamma_tail(surprise.sum() / 2, len(tested) / 2)


def _gamma_tail(value: float, shape: float) -> float:
    """P(Gamma(shape) > value), by Wilson and Hilferty's cube root, which spares importing scipy.special."""
    z = ((value / shape) ** (1 / 3) - 1 + 1 / (9 * shape)) * math.sqrt(9 * shape)
    return math.erfc(z / math.sqrt(2)) / 2
