"""What the members that spread labels along edges have in common."""

from collections.abc import Sequence

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.softmax import centred, row_sizes
from propagule.members.labels import Labels
from propagule.solvers import extend_to_far_nodes, solve
from propagule.solvers.far import MARGIN

# α in (D/α − W)⁻¹, which spreads a label over about 1 / (1 − α) steps of a walk.
WIDE = 0.998
# Scores that give their typical size closely enough.
PLENTY = 500_000


def poisson_flow(engine: Engine, batch: Sequence[Labels]) -> tuple[np.ndarray, np.ndarray]:
    """Poisson learning with a slight decay, u = (D/α − W)⁻¹ (y − ȳ), and which nodes have a path to a label.

    Their shapes are nodes × sets of labels in the `batch` × classes, and nodes × sets.
    """
    # A last column holds the flow from all labels alike.
    sources = np.zeros((engine.size, len(batch), batch[0].targets.shape[1] + 1), np.float32)
    for place, labels in enumerate(batch):
        # A class with n labels pushes as √n: more labels hint at a larger class, but may only mean a keener labeller.
        weights = labels.weights / (labels.targets @ np.sqrt(labels.counts))
        sources[labels.rows, place] = np.column_stack([labels.centred(weights) * weights[:, None], weights])
    tolerance = spread_tolerance(engine, batch[0])
    flows = solve(engine, engine.degrees / WIDE, sources.reshape(engine.size, -1), tolerance).reshape(sources.shape)
    scores, reached = np.empty_like(flows[:, :, :-1]), np.empty(flows.shape[:2], bool)
    for place, labels in enumerate(batch):
        flow, sure = flows[:, place], labels.rows[labels.weights > 0]
        flow, reached[:, place] = extend_to_far_nodes(engine, flow, _resolution(flow[:, -1]) / MARGIN, sure)
        np.divide(flow[:, :-1], max(flow[:, -1].max(), np.finfo(np.float32).tiny), out=scores[:, place])
    return scores, reached


def tied_flow(
    engine: Engine, batch: Sequence[Labels], values: Sequence[np.ndarray], tie: float, damping: float, tolerance: float
) -> np.ndarray:
    """(D ÷ damping + M − W)⁻¹ M r for each set of labels in the `batch` and its `values` r, stacked.

    M pulls each labelled node to its r, `tie` times as hard as all of the node's edges do.
    """
    diagonals = np.tile(engine.degrees / damping, (len(batch), 1))
    sources = np.zeros((engine.size, len(batch), values[0].shape[1]), np.float32)
    for place, labels in enumerate(batch):
        ties = tie * labels.weights * engine.degrees[labels.rows]
        diagonals[place, labels.rows] += ties
        sources[labels.rows, place] = values[place] * ties[:, None]
    return solve(engine, diagonals, sources, tolerance)


def thinned(rows: np.ndarray, width: int) -> np.ndarray:
    """Evenly spaced `rows`, as many as are plenty for the `typical_contrast` of scores in `width` columns."""
    return rows[:: 1 + len(rows) * width // PLENTY]


def typical_contrast(scores: np.ndarray) -> np.floating:
    """The mean standard deviation of the rows that are not flat."""
    sizes = row_sizes(centred(scores))
    return sizes[sizes > 0].mean() if sizes.any() else np.float32(1)


def levelled(scores: np.ndarray, typical: np.floating) -> np.ndarray:
    """`scores` on a common scale: centred, with a root mean square of 1 at a `typical` contrast, and never over 2."""
    scores = centred(scores)
    scores /= (row_sizes(scores) + typical) / 2
    return scores


def spread_tolerance(engine: Engine, labels: Labels) -> float:
    """The labels of a class start as peaks and end spread over all nodes, lower by about this ratio."""
    return min(0.01, float(labels.counts.mean()) / engine.size)


def _resolution(flow: np.ndarray) -> float:
    """The share of the peak below which the flow is only the solver's error, which shows where the flow is negative."""
    error = min(-3 * float(flow.min()), float(flow.mean()) / 10)
    return max(error / (float(flow.max()) or 1), float(np.finfo(np.float32).eps))
