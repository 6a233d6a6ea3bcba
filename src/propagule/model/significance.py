"""Test each node against seeds or scores that are shuffled among nodes of like degree.

A node's statistic is what short walks bring it from the values y: t = Σ (α D⁻¹W)ᵏ D^−½ y, for k from 1. It is linear
in y, so its mean over all shuffles takes one column of products, and its variance a few columns of random signs. That
gives z. A few seeds make z very skewed, so p does not come from a normal tail, but from one of three sources.

1. A node's own shuffles, where enough of them reach its z.
2. Further out, the pooled shuffles of the nodes whose nulls have like shape.
3. For the most extreme nodes, which decide what passes the correction for multiple tests: one walk from the node gives
   the weight of every y in its t, and the saddlepoint approximation gives the tail from those.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.threads import spans
from propagule.model.saddlepoint import ShuffledSums

# The damping α of the walks, as usual for PageRank, and their greatest length.
DAMPING, STEPS = 0.85, 6
# Degrees are alike within this factor. A stratum takes in lower degrees until it has this many nodes.
ALIKE, FEWEST = 1.25, 20
# Columns that are walked together. One such panel of random signs gives each deviation to within about an eighth.
PANEL = 32
# Panels of shuffles. A small graph gets more, until they hold this many values.
FEWEST_PANELS, MOST_PANELS, DRAWS = 2, 128, 100_000
# Shuffles for each pool, so that its least p-value is near 1 ÷ (this × nodes).
SHUFFLES_A_POOL = 16
# A node needs no pool once so many of its own shuffles reach its z, which gives p to within about a third.
ENOUGH = 10
# Nodes under this p-value get a walk of their own, up to so many. Where more pass, the pools are fine enough for them.
EXTREME, MOST_EXTREME = 0.003, 256


@dataclass(frozen=True, eq=False)
class DegreeNull:
    """The `values` of some `rows`. Those are either seeds among zeros, or scores among nodes that have none."""

    engine: Engine
    sides: np.ndarray | None
    rows: np.ndarray
    values: np.ndarray
    seeds: bool = True

    @cached_property
    def tests(self) -> np.ndarray:
        """z, p and q for each node. Seeds get NaN, and so does a side of a bipartite graph that has none."""
        size = self.engine.size
        sides = np.zeros(size, np.int8) if self.sides is None else self.sides
        values = np.zeros(size, np.float32)
        values[self.rows] = self.values
        tested = np.isin(sides, sides[self.rows]) & (values == 0) if self.seeds else np.ones(size, bool)
        holders = np.arange(size) if self.seeds else self.rows
        strata = [rows for rows in degree_strata(self.engine, holders, sides) if values[rows].any()]
        z, p = self._shuffle(values, strata, tested)
        extreme = np.flatnonzero(tested & (p < EXTREME))
        if len(extreme := extreme[np.lexsort((-z[extreme], p[extreme]))[:MOST_EXTREME]]):
            sums = ShuffledSums(values, strata)
            for panel in spans(len(extreme), PANEL):
                p[extreme[panel]] = sums.tails(self._weights(extreme[panel]))
        tests = np.full((size, 3), np.nan)
        tests[tested] = np.c_[z[tested], p[tested], benjamini_hochberg(p[tested])]
        return tests

    def _shuffle(self, values: np.ndarray, strata: list[np.ndarray], tested: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each node's z, and its p-value from its own shuffles or from its pool's."""
        size, rng = len(values), np.random.default_rng(0)
        z, mean, deviation, shape = self._moments(values, strata, rng)
        panels = int(np.clip(DRAWS // (size * PANEL), FEWEST_PANELS, MOST_PANELS))
        order = np.flatnonzero(tested & np.isfinite(deviation))
        pools = np.array_split(order[np.argsort(shape[order])], panels * PANEL // SHUFFLES_A_POOL)
        # How many shuffles reach each z, and out of how many. The real values count as one, and ties count too.
        own, pooled, bar = np.ones((2, size)), np.ones((2, size)), z - 1e-3
        for _ in range(panels):
            block = np.zeros((size, PANEL), np.float32)
            for rows in strata:
                block[rows] = rng.permuted(np.broadcast_to(values[rows], (PANEL, len(rows))), axis=1).T
            shuffled = (self._walk(block) - mean[:, None]) / deviation[:, None]
            fair = (block == 0) | (not self.seeds)  # A candidate is no seed, so shuffles that make it one are void.
            own += np.count_nonzero(fair & (shuffled >= bar[:, None]), axis=1), np.count_nonzero(fair, axis=1)
            for rows in pools:
                null = np.sort(shuffled[rows][fair[rows]])
                pooled[0, rows] += len(null) - np.searchsorted(null, bar[rows])
                pooled[1, rows] += len(null)
        return z, np.where(own[0] >= ENOUGH, own[0] / own[1], np.minimum(pooled[0] / pooled[1], ENOUGH / own[1]))

    def _moments(self, values: np.ndarray, strata: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
        """Each node's z, the mean and deviation of its null, and a number that is larger where that is less skewed."""
        block = np.zeros((len(values), 3 + PANEL), np.float32)
        block[:, 0] = values
        for rows in strata:
            signs = rng.choice(np.array([-1, 1], np.float32), (len(rows), PANEL))
            block[rows, 1:3] = values[rows].mean(), values[rows].var()
            block[rows, 3:] = (signs - signs.mean(axis=0)) * values[rows].std() * (1 + 1 / len(rows)) ** 0.5
        block = self._walk(block)
        (observed, mean, reach), deviation = block[:, :3].T, np.sqrt(np.square(block[:, 3:]).mean(axis=1))
        deviation[deviation <= 1e-6 * np.abs(mean)] = np.inf  # No shuffle changes anything, so z is 0 and p is 1.
        # The last is about the root of the number of seeds that the node hears.
        return [(observed - mean) / deviation, mean, deviation, reach / deviation]

    def _weights(self, rows: np.ndarray) -> np.ndarray:
        """A column for each of `rows`, in proportion to the weight of each y in its t. Walks are reversible."""
        block = np.zeros((self.engine.size, len(rows)), np.float32)
        own = rows, np.arange(len(rows))
        block[own] = 1
        block = self._walk(block)
        block *= np.sqrt(self.engine.degrees)[:, None].astype(block.dtype)
        block[own] *= not self.seeds
        return block

    def _walk(self, block: np.ndarray) -> np.ndarray:
        """The statistic of every node, for each column of values."""
        degrees = np.where(self.engine.degrees > 0, self.engine.degrees, 1)[:, None]
        kind = np.float32 if degrees.min() > 1e-12 else np.float64  # Fainter edges would overflow.
        step, total = (DAMPING / degrees).astype(kind), np.zeros(block.shape, kind)
        block = block / np.sqrt(degrees).astype(kind)
        for _ in range(STEPS):
            block = self.engine.product(block)
            block *= step
            total += block
        return total


def chance_of_likeness(engine: Engine, sides: np.ndarray | None, values: np.ndarray) -> float:
    """The p-value of the likeness of neighbours' `values`, against shuffles among nodes of like degree. NaN is a gap.

    With r the departure from the stratum's mean, this is Moran's sum of rᵢ · (D^−½ W D^−½ r)ᵢ. Each edge enters two of
    its terms, which doubles its variance. That is measured on r and on random signs of the same spread, and the larger
    counts: the first guards against a few large terms, and the second against many tiny ones among equal values.
    """
    real, spreads = np.zeros((2, engine.size))
    for rows in degree_strata(engine, np.flatnonzero(~np.isnan(values)), sides):
        real[rows], spreads[rows] = values[rows] - values[rows].mean(), values[rows].std()
    scale = np.where(engine.degrees > 0, engine.degrees, 1) ** -0.5
    random = spreads * np.random.default_rng(0).choice([-1, 1], engine.size)
    terms, chance = (column * scale * engine.product(column * scale) for column in (real, random))
    variance = 2 * max(terms @ terms, chance @ chance)
    return math.erfc(terms.sum() / math.sqrt(2 * variance)) / 2 if variance else 1.0


def degree_strata(engine: Engine, rows: np.ndarray, sides: np.ndarray | None = None) -> list[np.ndarray]:
    """`rows` in groups of like degree and the same side, from the hubs down. Equal degrees are never parted."""
    if sides is not None:
        return [part for side in np.unique(sides[rows]) for part in degree_strata(engine, rows[sides[rows] == side])]
    rows = rows[np.argsort(-engine.degrees[rows], kind="stable")]
    levels = np.floor(np.log(np.maximum(engine.degrees[rows], 1e-300)) / np.log(ALIKE) + 1e-6)
    cuts, fewest = [0], min(FEWEST, len(rows) ** 0.5)  # In a tiny graph, more would mix the hubs with all others.
    for cut in (np.flatnonzero(np.diff(levels)) + 1).tolist():
        if min(cut - cuts[-1], len(rows) - cut) >= fewest:
            cuts.append(cut)
    return np.split(rows, cuts[1:])


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """For each p-value, the least false discovery rate at which it passes."""
    order, q = np.argsort(-p), np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q
