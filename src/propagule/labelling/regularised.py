"""Choi and Shin's methods: Laplacian regularisation, graph sharpening, and the ensemble over their settings.

Each class has a column y with 1 at its labelled nodes. The equations are linear, so for two classes the paper's f,
from labels of −1 and +1, is the second column minus the first.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.threads import each
from propagule.solvers import settle, solve

GRID_K = (3, 5, 10, 20, 30)
GRID_MU = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
# Up to this many scores (nodes × classes), memory allows each graph a thread of its own.
AT_ONCE = 4_000_000
# Columns that fill a cache line, and cost a product little more than one does.
COLUMNS = 8


def laplacian(engine: Engine, y: np.ndarray, mus: np.ndarray) -> np.ndarray:
    """Equation 3: f = (I + μL)⁻¹ y, with L = D − W, for each μ."""
    return solve(engine, engine.degrees + 1 / mus[:, None], y) / mus[:, None, None]


def sharpened(engine: Engine, y: np.ndarray, mus: np.ndarray) -> np.ndarray:
    """Equation 4: f_u = μ (I + μ (D_uu − W_uu))⁻¹ W_ul y_l. Nothing flows into a labelled node, so f_l = y_l."""
    return y + solve(engine, np.where(y.any(axis=1), 0, engine.degrees + 1 / mus[:, None]), engine.product(y))


def ensemble(engines: Sequence[Engine], y: np.ndarray, mus: Sequence[float], sharpen: bool) -> np.ndarray:
    """The plain mean of f over every graph and every μ. A node that no label reaches has only zeros."""
    member = sharpened if sharpen else laplacian
    # Values of μ that are alike take about as many iterations, so they are solved together.
    together = max(COLUMNS // y.shape[1], 1)
    groups = np.split(np.sort(mus)[::-1], range(together, len(mus), together))

    def over_mus(engine: Engine) -> Any:
        return sum(settle(engine, np.maximum(f, 0))[0] for group in groups for f in member(engine, y, group))

    sums = each(over_mus, engines) if y.size <= AT_ONCE else map(over_mus, engines)
    return np.asarray(sum(sums) / (len(engines) * len(mus)))
