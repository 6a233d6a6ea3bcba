"""Personalised PageRank, the baseline that everyone knows."""

import numpy as np

from propagule.engine.protocol import Engine, Operator
from propagule.solvers import extend_to_far_nodes, solve
from propagule.solvers.power import fixed_point
from propagule.solvers.stiffness import softened
from propagule.solvers.tolerance import exact_tolerance, faintness


def pagerank(engine: Engine, seeds: np.ndarray, damping: float = 0.85) -> tuple[np.ndarray, np.ndarray]:
    """p = damping · W D⁻¹ p + (1 − damping) · s, where a walk restarts from s, the seeds' weights scaled to sum to 1.

    With p = D x this is the symmetric system (D ÷ damping − W) x ∝ s. A walk on a seed with no edges restarts.
    `seeds` holds a weight for each node, or a column of them for each of several sets. Gives the scores, and which
    nodes are reached, in the same shape.
    """
    engine, sources = softened(engine)[0], seeds.reshape(engine.size, -1)
    diagonal = engine.degrees / damping
    tolerances = [exact_tolerance(engine.size) * faintness(diagonal, column) for column in sources.T]
    solved = solve(engine, diagonal, sources, min(tolerances))
    scores, reached = np.empty_like(solved), np.empty(solved.shape, bool)
    for column, tolerance in enumerate(tolerances):
        values, reached[:, column] = extend_to_far_nodes(engine, solved[:, column], tolerance)
        mass = np.where(engine.degrees > 0, engine.degrees * values, damping * sources[:, column])
        scores[:, column] = mass / mass.sum()
    return scores.reshape(seeds.shape), reached.reshape(seeds.shape) | (seeds > 0)


def directed_pagerank(
    outgoing: Operator, incoming: Operator, seeds: np.ndarray, damping: float = 0.85
) -> tuple[np.ndarray, np.ndarray]:
    """As `pagerank`, for a walk that follows the arrows, and restarts where none leads on.

    The system is not symmetric, so this is the power method. Each step shrinks the error by `damping` or more.
    """
    sources = seeds.reshape(outgoing.size, -1)
    rows = np.flatnonzero(sources.any(axis=1))
    start, tolerance = sources / sources.sum(axis=0), exact_tolerance(outgoing.size)
    leaving = np.divide(damping, outgoing.degrees, out=np.zeros(outgoing.size), where=outgoing.degrees > 0)[:, None]

    def step(scores: np.ndarray) -> np.ndarray:
        walked = incoming.product(scores * leaving)
        walked[rows] += start[rows] * (1 - np.einsum("ij->j", walked))
        return walked

    scores = fixed_point(step, start, damping, tolerance).clip(min=0)
    reached = np.empty(scores.shape, bool)
    for column, weights in enumerate(sources.T):
        values, reached[:, column] = extend_to_far_nodes(incoming, scores[:, column], tolerance, weights > 0)
        scores[:, column] = values / values.sum()
    return scores.reshape(seeds.shape), reached.reshape(seeds.shape)
