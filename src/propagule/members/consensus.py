"""The consensus, which grows from Poisson learning and takes the classes for clusters of the graph."""

from collections.abc import Sequence

import numpy as np

from propagule.engine.blocks import fill, scale_rows
from propagule.engine.protocol import Engine
from propagule.members.codes import Code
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

    def spread(self, edges: Engine, batch: Sequence[Labels]) -> np.ndarray:
        return consensus(edges, batch, self.code)[0]


def consensus(engine: Engine, batch: Sequence[Labels], code: Code) -> tuple[np.ndarray, np.ndarray]:
    """For each set of labels in the `batch`: all nodes' scores, and which are reached. Others start from them."""

    def run() -> tuple[np.ndarray, np.ndarray]:
        scores, reached = poisson_flow(engine, batch)
        volumes = engine.degrees.astype(np.float32)[:, None] * reached
        for _ in range(ROUNDS if volumes.any() else 0):
            scores = _round(engine, batch, code, scores, volumes)
        return scores.swapaxes(0, 1), reached.T

    return batch[0].shared((consensus, id(engine), len(batch)), run)


def _round(engine: Engine, batch: Sequence[Labels], code: Code, scores: np.ndarray, volumes: np.ndarray) -> np.ndarray:
    """The next u, from the last, which is overwritten. Both are nodes × sets of labels × classes."""
    rows, means = scores.reshape(-1, code.count, scores.shape[2]), np.empty(scores.shape[1:], np.float32)
    shares = fill(rows, lambda part: code.soft_labels(rows[part])).reshape(scores.shape)
    for place, labels in enumerate(batch):
        means[place] = volumes[:, place] @ labels.imposed(shares[:, place]) / (volumes[:, place].sum() or 1)
    means = CENTRING * means + (1 - CENTRING) / scores.shape[2]
    shares -= means
    sources = scale_rows(shares.reshape(volumes.size, -1), volumes).reshape(engine.size, -1)
    return solve(engine, engine.degrees / ROUND, sources, ROUND_TOLERANCE, ROUND_STEPS).reshape(scores.shape)
