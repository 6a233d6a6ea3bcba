"""Which nodes the labelled ones do not stand for: a cluster that has no label, or all that lies beyond one corner.

Labels spread along the edges, and each node gets a flow. If the labelled nodes are a fair sample, then a hidden label
gets about as much flow as an unlabelled node does. If not, there is a level of flow below which unlabelled nodes are
common and hidden labels are not. The result is a mean over every such level, weighted by its posterior.
"""

from dataclasses import dataclass

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.sampling import sample_rows
from propagule.engine.threads import parallel_map
from propagule.graph.views import View
from propagule.members.flow import WIDE
from propagule.members.spreading import grouped
from propagule.solvers import solve

# Unlabelled nodes that the hidden labels are compared with, and the quantiles of their flow that are tried as levels.
SAMPLE, QUANTILES = 4000, np.linspace(0.005, 0.995, 100)
# Levels that are faint in themselves, as shares of the mean flow. They also catch a cluster too small to be counted.
FAINT = np.geomspace(0.003, 0.05, 5)
# The prior chances of no level, a faint one and a quantile.
PRIOR, COUNTS = (0.05, 0.65, 0.3), (1, len(FAINT), len(QUANTILES))
# How likely a node under the level is to be labelled, beside one above it.
LEAKS = np.array([[0.005], [0.1]])
# Two labels that are close each vouch for the other, so their likelihoods count some evidence twice.
TEMPER = 0.8


@dataclass(frozen=True, eq=False)
class Coverage:
    """`flow` is 1 on average, and `beyond` is each node's chance of lying beyond what the labels stand for."""

    flow: np.ndarray
    beyond: np.ndarray
    share: float  # Of the unlabelled nodes that lie beyond.
    most: float  # The share exceeds this with a chance of 5%.
    level: float = 0.0  # Of flow, under which they lie.


def coverages(views: list[View], rows: np.ndarray, folds: np.ndarray, others: np.ndarray) -> list[Coverage]:
    """The `coverage` in each of the `views`, side by side."""
    return parallel_map(lambda view: coverage(view, rows, folds, others), views)


def coverage(view: View, rows: np.ndarray, folds: np.ndarray, others: np.ndarray) -> Coverage:
    """How far the labelled `rows`, dealt into `folds`, stand for the unlabelled rows `others`."""
    engine, around = view.edges, grouped(view, rows)
    parts = around.expand(label_flows(around.edges, around.rows, folds + 1, WIDE), slice(None))
    means = engine.degrees @ parts / (engine.degrees.sum() or 1)
    flow = np.einsum("ij->i", parts) / np.float32(means.sum() or 1)
    if not len(others):
        return Coverage(flow, np.zeros(engine.size), 0.0, 0.0)
    others = others[sample_rows(len(others), SAMPLE)]
    levels = np.r_[0, FAINT, np.quantile(flow[others], QUANTILES)]
    prior = np.concatenate([np.full(count, mass / count) for mass, count in zip(PRIOR, COUNTS, strict=True)])
    # Hidden labels under each level, and as many as there would be in a fair sample.
    evidence, found, expected = np.zeros((len(LEAKS), len(levels))), np.zeros(len(levels)), np.zeros(len(levels))
    for fold in range(folds.max() + 1):
        shown, hidden = (np.arange(len(means)) != fold + 1).astype(np.float32), rows[folds == fold]
        shown /= means @ shown or 1
        under, unlabelled = (np.searchsorted(np.sort(parts[some] @ shown), levels) for some in (hidden, others))
        evidence += under * np.log(LEAKS) - len(hidden) * np.log1p((LEAKS - 1) * unlabelled / len(others))
        found, expected = found + under, expected + len(hidden) * unlabelled / len(others)
    posterior = np.exp(TEMPER * (evidence - evidence.max())).sum(axis=0) * prior
    posterior /= posterior.sum()
    missing = 1 - np.minimum(found / np.maximum(expected, 1e-9), 1)
    order = np.argsort(levels, kind="stable")
    above = np.append(np.cumsum((posterior * missing)[order][::-1])[::-1], 0)
    beyond = above[np.searchsorted(levels[order], flow, side="right")]
    shares = missing * np.searchsorted(np.sort(flow[others]), levels) / len(others)
    most = np.quantile(shares, 0.95, weights=posterior, method="inverted_cdf")
    return Coverage(flow, beyond, float(posterior @ shares), float(most), float(posterior @ levels))


def label_flows(engine: Engine, rows: np.ndarray, columns: np.ndarray, damping: float) -> np.ndarray:
    """(D ÷ damping − W)⁻¹ s, where each of the `rows` is a source of 1 in its own one of the `columns`."""
    sources = np.zeros((engine.size, columns.max() + 1), np.float32)
    sources[rows, columns] = 1
    tolerance = min(1e-3, 0.1 * len(rows) / engine.size)
    return np.maximum(solve(engine, engine.degrees / damping, sources, tolerance), 0)
