"""Bring edges that dwarf all others within the reach of float64."""

import numpy as np

from propagule.engine.protocol import Engine

# A degree this many times the next lower one keeps at most four digits of its node's other edges.
UNRESOLVED = 1e12
# Edges this many times heavier than the rest already hold their ends together as one node.
RIGID = 1e8


def softened(engine: Engine, least: float = 0.0) -> tuple[Engine, float]:
    """The same edges with any such gap in the upper half of the degrees narrowed to RIGID, and their new unit.

    Weights on either side of the gap keep their ratios, and the lighter ones their size. `least` is a weight that
    competes with the edges, such as 1 ÷ μ. Nearly every graph has no gap, and comes back as it is.
    """
    degrees = engine.degrees
    if degrees.max() <= UNRESOLVED * max(degrees.min(where=degrees > 0, initial=np.inf), least):
        return engine, 1.0
    ordered = np.sort(degrees[degrees > 0])
    upper = np.maximum(ordered[(len(ordered) - 1) // 2 :], least)
    if not len(gaps := np.flatnonzero(upper[1:] > UNRESOLVED * upper[:-1])):
        return engine, 1.0
    below, above = upper[gaps[-1] :][:2]
    unit = RIGID * below / above
    engine, rest = softened(
        engine.mapped(lambda weights: np.maximum(np.minimum(weights, below) / unit, weights)), least / unit
    )
    return engine, unit * rest
