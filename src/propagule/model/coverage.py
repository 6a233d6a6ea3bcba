"""Which nodes the labelled ones do not stand for: a cluster that has no label, or all that lies beyond one corner.

Labels spread along the edges, and each node gets a flow. If the labelled nodes are a fair sample, then a hidden label
gets about as much flow as an unlabelled node does. If not, there is a level of flow below which unlabelled nodes are
common and hidden labels are not. The result is a mean over every such level, weighted by its posterior.
"""

from dataclasses import dataclass

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.sampling import sample_rows
from propagule.members.flow import WIDE
from propagule.solvers import solve

# Unlabelled nodes that the hidden labels are compared with, and the quantiles of their flow that are tried as levels.
SAMPLE, QUANTILES = 4000, np.linspace(0.005, 0.995, 100)
# Levels that are faint in themselves, as shares of the mean flow. They also catch a cluster too small to be counted.
FAINT = np.geomspace(0.003, 0.05, 5)
# The prior chances of no level, a faint one and a quantile.
PRIOR = 0.05, 0.65, 0.3
# How likely a node under the level is to be labelled, beside one above it.
LEAKS = np.array([0.005, 0.1])


@dataclass(frozen=True, eq=False)
class Coverage:
    """`flow` is 1 on average, and `beyond` is each node's chance of lying beyond what the labels stand for."""

    flow: np.ndarray
    beyond: np.ndarray
    share: float  # Of the unlabelled nodes that lie beyond.
    most: float  # The share exceeds this with a chance of 5%.


def coverage(engine: Engine, rows: np.ndarray, folds: np.ndarray, others: np.ndarray) -> Coverage:
    """How far the labelled `rows`, dealt into `folds`, stand for the unlabelled rows `others`."""
    parts = label_flows(engine, rows, folds + 1, WIDE)
    means = engine.degrees @ parts / (engine.degrees.sum() or 1)
    flow = np.einsum("ij->i", parts) / np.float32(means.sum() or 1)
    if not len(others):
        return Coverage(flow, np.zeros(engine.size), 0.0, 0.0)
    others = others[sample_rows(len(others), SAMPLE)]
    levels = np.r_[0, FAINT, np.quantile(flow[others], QUANTILES)]
    evidence = (
        np.log(np.repeat(np.divide(PRIOR, counts := (1, len(FAINT), len(QUANTILES))), counts)) + 0 * LEAKS[:, None]
    )
    for fold in range(folds.max() + 1):
        shown = (np.arange(len(means)) != fold + 1).astype(np.float32)
        shown /= means @ shown or 1
        hidden, unlabelled = (
            np.searchsorted(np.sort(parts[some] @ shown), levels) for some in (rows[folds == fold], others)
        )
        evidence += hidden * np.log(LEAKS)[:, None]
        evidence -= np.count_nonzero(folds == fold) * np.log1p((LEAKS[:, None] - 1) * unlabelled / len(others))
    order = np.argsort(levels, kind="stable")
    posterior = np.exp(evidence - evidence.max())[:, order]
    posterior /= posterior.sum()
    above = np.append(np.cumsum(((1 - LEAKS) @ posterior)[::-1])[::-1], 0)
    beyond = above[np.searchsorted(levels[order], flow, side="right")]
    most = levels[order][min(np.searchsorted(np.cumsum(posterior.sum(axis=0)), 0.95), len(levels) - 1)]
    return Coverage(flow, beyond, float(beyond[others].mean()), float((flow[others] < most).mean()))


def label_flows(engine: Engine, rows: np.ndarray, columns: np.ndarray, damping: float) -> np.ndarray:
    """(D ÷ damping − W)⁻¹ s, where each of the `rows` is a source of 1 in its own one of the `columns`."""
    sources = np.zeros((engine.size, columns.max() + 1), np.float32)
    sources[rows, columns] = 1
    tolerance = min(1e-3, 0.1 * len(rows) / engine.size)
    return np.maximum(solve(engine, engine.degrees / damping, sources, tolerance), 0)
