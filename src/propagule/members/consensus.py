"""The consensus, which grows from Poisson learning and takes the classes for clusters of the graph."""

import numpy as np

from propagule.engine.blocks import fill
from propagule.engine.protocol import Engine
from propagule.engine.softmax import softmax, standardised
from propagule.members.flow import poisson_flow
from propagule.members.labels import Labels
from propagule.members.spreading import Spreading
from propagule.solvers import solve

# α of a round, and their number. More rounds help with two labels a class, and hurt with twenty.
ROUND, ROUNDS = 0.9, 3
# A round is solved to this tolerance or for this many steps. The next softmax hides any finer error.
ROUND_TOLERANCE, ROUND_STEPS = 0.15, 5
# How much of its mean a class gives up in a round. All of it inflates small classes; none lets large ones swallow them.
CENTRING = 0.6


class Consensus(Spreading):
    """Starts as Poisson learning. Each round then turns the scores u into soft labels q, and spreads those of all
    nodes: u = (D/α − W)⁻¹ D (q − q̄). A wrong label is outvoted by its surroundings, and borders move to where edges
    are few.
    """

    def spread(self, edges: Engine, labels: Labels) -> np.ndarray:
        return consensus(edges, labels)[0]


def consensus(engine: Engine, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The scores of `Consensus` for all nodes, and which nodes a label reaches. Other members start from them."""

    def run() -> tuple[np.ndarray, np.ndarray]:
        scores, flow = poisson_flow(engine, labels)
        volume = engine.degrees.astype(np.float32) * (flow > 0)
        for _ in range(ROUNDS if volume.any() else 0):
            scores = _round(engine, labels, scores, volume)
        return scores, flow > 0

    return labels.shared((consensus, id(engine)), run)


def _round(engine: Engine, labels: Labels, scores: np.ndarray, volume: np.ndarray) -> np.ndarray:
    """The next u."""
    shares = labels.imposed(fill(np.empty_like(scores), lambda rows: softmax(standardised(scores[rows]))))
    mean = CENTRING * (volume @ shares) / volume.sum() + (1 - CENTRING) / shares.shape[1]
    sources = fill(shares, lambda rows: (shares[rows] - mean) * volume[rows, None])
    return solve(engine, engine.degrees / ROUND, sources, ROUND_TOLERANCE, ROUND_STEPS)
