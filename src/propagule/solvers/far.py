"""The rule, shared by all methods, for nodes whose scores are too small for a solver to resolve."""

import numpy as np

from propagule.engine.blocks import fill, row_peaks
from propagule.engine.protocol import Operator
from propagule.solvers.tolerance import exact_tolerance

# A score is believed when it is this many times the tolerance, which leaves it two good digits.
MARGIN = 100


def extend_to_far_nodes(
    engine: Operator, scores: np.ndarray, tolerance: float | None = None, sure: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Replace the scores of far nodes, and say which nodes the labels reach at all.

    Scores fall geometrically with distance, so after some tens of hops a solver leaves only zeros and rounding noise.
    A node whose scores are all under the floor takes their proportions from the resolved nodes nearest to it, and
    their size is floor ÷ (1 + hops to those nodes). A node that nothing reaches gets zeros. The rows
    that are `sure` count as resolved, however small their scores.
    """
    columns = scores.reshape(engine.size, -1)
    width = columns.shape[1]
    sizes = fill(np.empty(engine.size, scores.dtype), lambda rows: row_peaks(abs(columns[rows]))[:, 0], width)
    floor = MARGIN * (tolerance or exact_tolerance(engine.size)) * sizes.max()
    resolved = sizes > floor
    if sure is not None:
        resolved[sure] = True
    if resolved.all():
        return scores, resolved
    filled, hops = engine.extend(columns, resolved)
    far = np.flatnonzero(hops > 0)
    peaks = np.maximum(np.abs(filled[far]).max(axis=1), np.finfo(scores.dtype).tiny)
    filled[far] = filled[far] / peaks[:, None] * (floor / (1 + hops[far]))[:, None]
    return filled.reshape(scores.shape), hops >= 0
