"""A test of whether seeds hang together better than random nodes of like degree."""

import math

import numpy as np

from propagule.ranking.folds import Folds

# Fewer seeds than this could not pass the test, however right they were.
FEWEST_SEEDS = 5
# Seeds whose p-value is above this get a warning.
LEVEL = 0.1
# Each seed is compared with this many nodes, or with a tenth of a small graph, and at most so many seeds are tested.
PEERS, MOST_SEEDS = 200, 1000


def degree_order(degrees: np.ndarray, sides: np.ndarray | None) -> np.ndarray:
    """Rows by side and degree. Ties are shuffled, since neighbouring rows of a file are often linked."""
    # Positive floats sort as their bits do, so one integer holds the side, the degree and a random number.
    keys = degrees.astype(np.float32).view(np.uint32).astype(np.int64) << 31
    keys |= np.random.default_rng(0).integers(0, 2**31, len(degrees))
    return np.argsort(keys if sides is None else keys | (sides.astype(np.int64) << 62))


def chance_of_coherence(folds: Folds, walks: np.ndarray, by_degree: np.ndarray) -> float:
    """The p-value of the hidden seeds' scores in `walks`, which cover the whole graph and do not depend on any trust.

    uᵢ is the share of seed i's peers in degree that outscore it, so it is uniform for a random node, and −log uᵢ has
    mean and variance 1. Closeness is mutual, which at most doubles the variance of their sum.
    """
    size = len(by_degree)
    tested = folds.order[:: -(-len(folds.order) // MOST_SEEDS)]
    fold = folds.fold[tested, None]
    count = min(size, PEERS, max(20, size // 10))
    middles = np.empty(size, np.int32)
    middles[by_degree] = np.arange(size)
    starts = np.clip(middles[folds.seeds.rows[tested]] - count // 2, 0, size - count)
    peers = by_degree[starts[:, None] + np.arange(count)]
    theirs, own = walks[peers, fold], walks[folds.positions[tested, None], fold]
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
