"""Rank from a score for many nodes: a two-groups model, in which a node's neighbours set its prior.

Each node is in an active group or not. With z the normal score of its own score's rank,

    m = σ(a + b·z)      the chance that it is active, given its own score alone
    π = σ(c + w·f)      the same given its neighbourhood f, which is measured with its own score hidden

and the likelihood of its score, over that of a score drawn at random from all nodes, is

    π · m ÷ m̄ + (1 − π) · (1 − m) ÷ (1 − m̄),      where m̄ is the mean of m.

That holds for any distribution of scores, with ties or heavy tails. It is 1 where the neighbourhood tells nothing, so
the sum of its logarithm tests a set of edges. docs/methods/other-jobs.md has the figures.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit, ndtri

from propagule.engine.protocol import Engine
from propagule.engine.sampling import signatures

# Scores are hidden a fold at a time, so a node's neighbourhood lacks one score in this many.
FOLDS = 16
# The lengths of the walks whose ends make up a neighbourhood.
HOPS = (1, 2, 4, 8)
# Columns of random signs, which count a node's effective neighbours to within about a sixth.
PROBES = 64
# Edges are used only if they gain this much log-likelihood, which shuffled scores do about once in twenty times.
LEAST_GAIN = 4.0
# The normal priors of a, log b and c, as means and deviations: a few nodes in a hundred are active.
PRIOR = np.array([[-3.5, np.log(1.5), -4.0], [2.0, 0.2, 4.0]])
# The weights are fitted on at most this many nodes.
SAMPLE = 200_000


@dataclass(frozen=True, eq=False)
class TwoGroups:
    """The parameters of the model, and the log-likelihood that they reach."""

    a: float
    b: float
    c: float
    w: np.ndarray
    gain: float


def smooth(engines: Sequence[Engine], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's expected excess over the inactive nodes, in standard deviations of `values`, which may have NaN.

    Also gives the shares of the evidence: that of the nodes' own scores, and then one for each set of edges.
    """
    normal = normal_scores(values)
    rows = np.flatnonzero(~np.isnan(values))
    rows = rows[:: -(-len(rows) // SAMPLE)]
    blocks = {}
    for index, engine in enumerate(engines):
        block = neighbourhoods(engine, normal)
        model = fit_two_groups(normal[rows], block[rows])
        if model.gain > LEAST_GAIN:
            blocks[index] = block
    columns = np.hstack([np.empty((len(values), 0), np.float32), *blocks.values()])
    if len(engines) > 1 or not blocks:
        model = fit_two_groups(normal[rows], columns[rows])
    own = model.a + model.b * np.nan_to_num(normal)
    prior = model.c + columns @ model.w
    active = expit(prior + own - logit(expit(own[rows]).mean()))

    spreads = np.zeros(1 + len(engines))
    spreads[0] = own.std()
    for (index, block), weights in zip(blocks.items(), model.w.reshape(-1, 2 * len(HOPS)), strict=True):
        spreads[1 + index] = (block @ weights).std()
    return active * _effects(values, expit(prior), active), spreads / spreads.sum()


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The quantile of the standard normal at each value's rank. Ties share their mean rank, and NaN stays."""
    ranks = pd.Series(values).rank()
    return ndtri((ranks.to_numpy() - 0.5) / ranks.count())


def neighbourhoods(engine: Engine, normal: np.ndarray) -> np.ndarray:
    """Standardised columns that say how active the other nodes around each node look.

    Each length of walk gives two: the mean of m where the walks end, and that times the root of the node's effective
    number of neighbours, since a mean over many is surer. A node's own score never comes back to it.
    """
    size = engine.size
    degrees = np.where(engine.degrees > 0, engine.degrees, 1)[:, None]
    places = np.empty(size, np.int64)  # They stand in for row numbers, so that the order of the nodes does not matter.
    places[np.lexsort((normal, signatures(engine)))] = np.arange(size)
    hidden = np.arange(size), places % FOLDS

    rng, variance = np.random.default_rng(0), np.zeros(size)
    for _ in range(PROBES // FOLDS):
        signs = rng.choice([-1.0, 1.0], (size, FOLDS))[places]
        variance += np.square(engine.product(signs) / degrees).sum(axis=1) / PROBES
    sureness = np.divide(1, np.sqrt(variance), out=np.zeros(size), where=variance > 0)

    chances = expit(PRIOR[0, 0] + np.exp(PRIOR[0, 1]) * normal)
    block = np.repeat(np.nan_to_num(chances - np.nanmean(chances))[:, None], FOLDS, axis=1)
    block[hidden] = 0
    columns = []
    for hop in range(1, max(HOPS) + 1):
        block = engine.product(block)
        block /= degrees
        if hop in HOPS:
            columns += [block[hidden], block[hidden] * sureness]
    return np.stack([_standardised(column).astype(np.float32) for column in columns], axis=1)


def fit_two_groups(normal: np.ndarray, columns: np.ndarray) -> TwoGroups:
    """The peak of the posterior. Each weight has a standard normal prior, and none is negative."""
    count, width = columns.shape
    columns = columns.astype(np.float64)
    means, deviations = np.hstack([PRIOR, [np.zeros(width), np.ones(width)]])

    def cost(point: np.ndarray) -> tuple[float, np.ndarray]:
        slope = np.exp(point[1])
        own, prior = expit(point[0] + slope * normal), expit(point[2] + columns @ point[3:])
        rate = own.mean()
        inside = prior * own / rate
        ratio = inside + (1 - prior) * (1 - own) / (1 - rate) + 1e-300
        active = inside / ratio
        by_rate = (active.mean() - rate) / (rate * (1 - rate))
        by_own, by_prior = active - own - by_rate * own * (1 - own), active - prior
        gradient = np.r_[by_own.sum(), slope * (by_own @ normal), by_prior.sum(), by_prior @ columns]
        away = (point - means) / deviations
        return (away @ away / 2 - np.log(ratio).sum()) / count, (away / deviations - gradient) / count

    bounds = [(-12, 12), (-2, 2), (-20, 20)] + [(0, 20)] * width
    start = np.r_[PRIOR[0], np.full(width, 0.1)]
    found = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12, "gtol": 1e-7})
    return TwoGroups(found.x[0], np.exp(found.x[1]), found.x[2], found.x[3:], -found.fun * count)


def _effects(values: np.ndarray, prior: np.ndarray, active: np.ndarray) -> np.ndarray:
    """How far each node would stand above the inactive ones if it were active.

    Inactive nodes differ by noise alone. If scores vary more in active neighbourhoods, that share of their variance is
    real, and a score above the active nodes' mean counts by it. So a heavy tail leads where the graph bears it out.
    """
    known = ~np.isnan(values)
    scaled = _standardised(values[known] / np.abs(values[known]).max())
    prior, active = prior[known].clip(1e-12, 1 - 1e-12), active[known].clip(1e-12, 1 - 1e-12)
    high, low = np.average(scaled, weights=active), np.average(scaled, weights=1 - active)
    squares = np.square(scaled - low - prior * (high - low))
    real = 1 - np.average(squares, weights=1 - prior) / np.average(squares, weights=prior)
    effects = np.full(len(values), abs(high - low))
    effects[known] += max(0, real) * np.maximum(scaled - high, 0)
    return effects


def _standardised(column: np.ndarray) -> np.ndarray:
    return (column - column.mean()) / (column.std() or 1)
