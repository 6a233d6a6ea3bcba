"""Poisson learning (Calder, Cook, Thorpe and Slepčev, 2020)."""

import numpy as np
from scipy import sparse

from propagule.engine.protocol import Engine
from propagule.solvers import solve

# These scores do not decay with distance, so there are no tiny ones to resolve.
TOLERANCE = 1e-7


def poisson(engine: Engine, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve L u = y − ȳ at the labelled nodes and L u = 0 elsewhere, with Σ dᵢ uᵢ = 0, in each connected component.

    ȳ is the mean of the labels in that component. Gives u, and which classes have a label in each node's component.
    """
    components, rows = engine.components, np.flatnonzero(y.any(axis=1))
    members = sparse.csc_array((np.ones(engine.size), components, np.arange(engine.size + 1)))
    counts = members @ y
    sources = np.zeros_like(y)
    sources[rows] = y[rows] - counts[components[rows]] / counts[components[rows]].sum(axis=1, keepdims=True)
    u = solve(engine, engine.degrees, sources, TOLERANCE)
    volumes = members @ engine.degrees
    u -= ((members * engine.degrees) @ u / np.where(volumes > 0, volumes, 1)[:, None])[components]
    return u, (counts > 0)[components]


def poisson_probabilities(u: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A softmax of u, in units of its spread, over the classes that are `present`. It is not calibrated."""
    scaled = np.where(present, u / (u[present].std() or 1), -np.inf)
    odds = np.exp(scaled - np.nan_to_num(scaled.max(axis=1, keepdims=True)))
    return odds / np.maximum(odds.sum(axis=1, keepdims=True), 1)
