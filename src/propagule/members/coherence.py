"""A test of whether seeds hang together better than random nodes of like degree."""

import math

import numpy as np

from propagule.engine.protocol import Engine
from propagule.members.committee import Committee
from propagule.members.group import some_of

# Each seed is compared with this many nodes, or with a tenth of a small graph.
PEERS = 200


def degree_order(edges: Engine, sides: np.ndarray | None) -> np.ndarray:
    """Rows by side and degree. Ties are shuffled, since neighbouring rows of a file are often linked."""
    # Positive floats sort as their bits do, so one integer holds the side, the degree and a random number.
    keys = edges.degrees.astype(np.float32).view(np.uint32).astype(np.int64) << 31
    keys |= np.random.default_rng(0).integers(0, 2**31, edges.size)
    return np.argsort(keys if sides is None else keys | (sides.astype(np.int64) << 62))


def chance_of_coherence(seeded: Committee, by_degree: np.ndarray) -> float:
    """The p-value of the hidden seeds' scores in the `seeded` far walk, against their peers in degree."""
    seeds, walks, size = seeded.folds.seeds, seeded.orders[-1].block, len(by_degree)
    tested = some_of(len(seeds.rows))
    rows, fold = seeds.rows[tested], seeded.folds.fold[tested, None]
    count = min(size, PEERS, max(20, size // 10))
    middles = np.empty(size, np.int32)
    middles[by_degree] = np.arange(size)
    peers = by_degree[np.clip(middles[rows] - count // 2, 0, size - count)[:, None] + np.arange(count)]
    theirs, own = walks[peers, fold], walks[rows[:, None], fold]
    others = ~np.isin(peers, seeds.marked)
    total = others.sum(axis=1) + 1
    return fisher_chance(
        ((theirs > own) & others).sum(axis=1) / total, (((theirs >= own) & others).sum(axis=1) + 1) / total
    )


def fisher_chance(low: np.ndarray, high: np.ndarray) -> float:
    """The p-value of shares u of other nodes that outscore each seed, where u lies between `low` and `high`.

    For a random node u is uniform, so −log u has mean and variance 1. Closeness is mutual, which at most doubles the
    variance of their sum.
    """
    surprise = 1 - (high * np.log(high) - low * np.log(np.where(low > 0, low, 1))) / (high - low)
    return _gamma_tail(surprise.sum() / 2, len(low) / 2)


def _gamma_tail(value: float, shape: float) -> float:
    """P(Gamma(shape) > value), by Wilson and Hilferty's cube root, which spares importing scipy.special."""
    z = ((value / shape) ** (1 / 3) - 1 + 1 / (9 * shape)) * math.sqrt(9 * shape)
    return math.erfc(z / math.sqrt(2)) / 2
