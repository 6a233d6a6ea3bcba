"""Choi and Shin's methods: Laplacian regularisation, graph sharpening, and the ensemble over their settings.

Each class has a column y with 1 at its labelled nodes. The equations are linear, so for two classes the paper's f,
from labels of −1 and +1, is the second column minus the first.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from propagule.engine.protocol import Engine
from propagule.solvers import settle, solve

GRID_K = (3, 5, 10, 20, 30)
GRID_MU = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)


def laplacian(engine: Engine, y: np.ndarray, mu: float) -> np.ndarray:
    """Equation 3: f = (I + μL)⁻¹ y, with L = D − W."""
    return solve(engine, engine.degrees + 1 / mu, y / mu)


def sharpened(engine: Engine, y: np.ndarray, mu: float) -> np.ndarray:
    """Equation 4: f_u = μ (I + μ (D_uu − W_uu))⁻¹ W_ul y_l. Nothing flows into a labelled node, so f_l = y_l."""
    return y + solve(engine, np.where(y.any(axis=1), 0, engine.degrees + 1 / mu), engine.product(y))


def ensemble(engines: Iterable[Engine], y: np.ndarray, mus: Sequence[float], sharpen: bool) -> np.ndarray:
    """The plain mean of f over every graph and every μ. A node that no label reaches has only zeros."""
    member = sharpened if sharpen else laplacian
    total, count = np.zeros_like(y), 0
    for engine in engines:
        for mu in mus:
            total += settle(engine, np.maximum(member(engine, y, mu), 0))[0]
            count += 1
    return total / count
