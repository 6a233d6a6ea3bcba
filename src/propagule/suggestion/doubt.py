"""How unsure the labels so far leave each node."""

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.softmax import softmax, standardised
from propagule.solvers import solve

# α in (D/α − W)⁻¹, which spreads a label over about 50 steps of a walk.
REACH = 0.98
# Further classes share columns. That hides one border in so many, and bounds the cost.
MOST_COLUMNS = 32
# The logit of a class that stands one standard deviation above the others, at a typical node.
SHARPNESS = 2.0


def doubt(engine: Engine, rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """1 less the margin between the two likeliest classes, so 1 on a border and where no label reaches.

    One loose solve of (D/α − W) u = y − ȳ is enough to find the borders, at a fraction of the cost of classifying.
    """
    present, codes = np.unique(codes % MOST_COLUMNS, return_inverse=True)
    if len(present) < 2 or not engine.entries:
        return np.ones(engine.size, np.float32)
    sources = np.zeros((engine.size, len(present)), np.float32)
    sources[rows] = -np.bincount(codes) / len(codes)
    sources[rows, codes] += 1
    scores = solve(engine, engine.degrees / REACH, sources, 0.01)
    sizes = scores.std(axis=1, keepdims=True)
    if not sizes.any():
        return np.ones(engine.size, np.float32)
    # Faint scores count for less, but not in proportion: they fall geometrically with each hop from the labels.
    shares = softmax(SHARPNESS * standardised(scores) * np.sqrt(sizes / np.median(sizes[sizes > 0])))
    second, first = np.partition(shares, -2, axis=1)[:, -2:].T
    return 1 - (first - second)
