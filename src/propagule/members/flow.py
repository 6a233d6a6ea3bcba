"""What the members that spread labels along edges have in common."""

import numpy as np

from propagule.engine.blocks import fill
from propagule.engine.protocol import Engine
from propagule.engine.softmax import contrast, row_sizes
from propagule.members.labels import Labels
from propagule.solvers import extend_to_far_nodes, solve
from propagule.solvers.far import MARGIN

# α in (D/α − W)⁻¹, which spreads a label over about 1 / (1 − α) steps of a walk.
WIDE = 0.998


def poisson_flow(engine: Engine, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Poisson learning with a slight decay, u = (D/α − W)⁻¹ (y − ȳ), and the flow from all labels alike.

    That flow is positive exactly at the nodes that have a path to a label.
    """
    # A class with n labels pushes as √n: more labels hint at a larger class, but may only mean a keener labeller.
    weights = labels.weights / (labels.targets @ np.sqrt(labels.counts))
    sources = np.zeros((engine.size, labels.targets.shape[1] + 1), np.float32)
    sources[labels.rows, :-1] = labels.centred(weights) * weights[:, None]
    sources[labels.rows, -1] = weights
    flow = solve(engine, engine.degrees / WIDE, sources, spread_tolerance(engine, labels))
    flow, reached = extend_to_far_nodes(engine, flow, _resolution(flow[:, -1]) / MARGIN, labels.rows[weights > 0])
    total = np.maximum(flow[:, -1], np.finfo(np.float32).tiny) * reached
    return flow[:, :-1] / (total.max() or 1), total


def typical_contrast(scores: np.ndarray, labels: Labels) -> np.floating:
    """The mean root mean square of the unlabelled rows that are not flat. Each row's mean is taken off, in place."""
    sizes = fill(np.empty((len(scores), 1), np.float32), lambda part: contrast(scores[part]), scores.shape[1])[:, 0]
    sizes[labels.rows[labels.weights > 0]] = 0
    return sizes[sizes > 0].mean() if sizes.any() else np.float32(1)


def levelled(scores: np.ndarray, typical: np.floating) -> np.ndarray:
    """Centred `scores` on a common scale: a root mean square of 1 in a row of `typical` contrast, and never over 2."""
    return fill(np.empty_like(scores), lambda part: scores[part] / ((row_sizes(scores[part]) + typical) / 2))


def spread_tolerance(engine: Engine, labels: Labels) -> float:
    """The labels of a class start as peaks and end spread over all nodes, lower by about this ratio."""
    return min(0.01, float(labels.counts.mean()) / engine.size)


def _resolution(flow: np.ndarray) -> float:
    """The share of the peak below which the flow is only the solver's error, which shows where the flow is negative."""
    error = min(-3 * float(flow.min()), float(flow.mean()) / 10)
    return max(error / (float(flow.max()) or 1), float(np.finfo(np.float32).eps))
