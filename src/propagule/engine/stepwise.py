"""Traversals made of whole products, for edges that cannot be visited one node at a time."""

import numpy as np

from propagule.engine.infection import TIE
from propagule.engine.protocol import Engine, Operator
from propagule.progress import stage

# A round of the epidemic adds up to this share to the nodes infected so far, so the rounds grow as log n.
GROWTH = 0.05


def extend(operator: Operator, values: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """See `Operator.extend`. It takes one product for each hop."""
    filled = np.where(known[:, None], values.reshape(operator.size, -1), 0)
    hops, front, hop = np.where(known, 0, -1), np.flatnonzero(known), 0
    waiting = ~known & (operator.degrees > 0)
    while len(front) and waiting.any():
        sent = np.zeros((operator.size, 1 + filled.shape[1]))
        sent[front, 0], sent[front, 1:] = 1, filled[front]
        sums = operator.product(sent)
        front, hop = np.flatnonzero(waiting & (sums[:, 0] > 0)), hop + 1
        filled[front], hops[front], waiting[front] = sums[front, 1:] / sums[front, :1], hop, False
    return filled.reshape(values.shape), hops


def epidemic(engine: Engine, seeds: np.ndarray) -> np.ndarray:
    """A batched `Engine.epidemic`: each product infects several steps' worth of nodes, in the order of their shares."""
    steps = np.full(engine.size, -1)
    steps[seeds] = 0
    with stage("Spreading the epidemic", engine.size) as advance:
        while True:
            pressure = engine.product((steps >= 0).astype(np.float64))
            if not len(exposed := np.flatnonzero((steps < 0) & (pressure > 0))):
                return steps
            shares = pressure[exposed] / engine.degrees[exposed]
            count = min(1 + int(GROWTH * np.count_nonzero(steps > 0)), len(exposed))
            taken = np.flatnonzero(shares >= np.partition(shares, -count)[-count] * (1 - TIE))
            taken = taken[np.argsort(-shares[taken])]
            drops = shares[taken[1:]] < shares[taken[:-1]] * (1 - TIE)
            steps[exposed[taken]] = steps.max() + np.cumsum(np.r_[1, drops])
            advance(len(taken))
