"""Choi and Shin's methods: Laplacian regularisation, graph sharpening, and the ensemble over their settings.

Each class has a column y with 1 at its labelled nodes. The equations are linear, so for two classes the paper's f,
from labels of −1 and +1, is the second column minus the first.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.threads import parallel_map
from propagule.solvers import extend_to_far_nodes, solve
from propagule.solvers.far import MARGIN
from propagule.solvers.linear import SMALL

GRID_K = (3, 5, 10, 20, 30)
GRID_MU = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
# Up to this many scores (nodes × classes), memory allows each graph a thread of its own.
AT_ONCE = 4_000_000
# Columns that fill a cache line, and cost a product little more than one does.
COLUMNS = 8
# With fewer neighbours a node than this, on a large graph, the rest of an iteration costs more than its product.
SPARSE = 6
# The tolerance of a rough ensemble.
ROUGH = 1e-4


def laplacian(engine: Engine, y: np.ndarray, mus: np.ndarray, tolerance: float | None = None) -> np.ndarray:
    """Equation 3: f = (I + μL)⁻¹ y, with L = D − W, for each μ."""
    return solve(engine, engine.degrees + 1 / mus[:, None], y, tolerance) / mus[:, None, None]


def sharpened(engine: Engine, y: np.ndarray, mus: np.ndarray, tolerance: float | None = None) -> np.ndarray:
    """Equation 4: f_u = μ (I + μ (D_uu − W_uu))⁻¹ W_ul y_l. Nothing flows into a labelled node, so f_l = y_l."""
    return y + solve(
        engine, np.where(y.any(axis=1), 0, engine.degrees + 1 / mus[:, None]), engine.product(y), tolerance
    )


def ensemble(
    engines: Sequence[Engine], y: np.ndarray, mus: Sequence[float], sharpen: bool, rough: bool = False
) -> np.ndarray:
    """The plain mean of f over every graph and every μ. A node that no label reaches has only zeros.

    If `rough`, it has about four digits and takes a quarter of the time. That needs a μ large enough to reach far.
    """
    member = sharpened if sharpen else laplacian
    sources, tolerance = (y.astype(np.float32), ROUGH) if rough else (y, None)

    def over_mus(engine: Engine) -> Any:
        groups = _groups(engine, y.shape[1], mus)
        scores = (np.maximum(f, 0) for group in groups for f in member(engine, sources, group, tolerance))
        if rough:
            return extend_to_far_nodes(engine, np.asarray(sum(scores)), ROUGH / MARGIN)[0]
        return sum(extend_to_far_nodes(engine, f)[0] for f in scores)

    sums = parallel_map(over_mus, engines) if y.size <= AT_ONCE else map(over_mus, engines)
    return np.asarray(sum(sums) / (len(engines) * len(mus)), np.float64)


def _groups(engine: Engine, classes: int, mus: Sequence[float]) -> list[np.ndarray]:
    """Values of μ to solve together, for as many iterations as the largest needs, so that they share their products."""
    pays = engine.size <= SMALL or engine.entries >= SPARSE * engine.size
    together = max(COLUMNS // classes, 1) if pays else 1
    return np.split(np.sort(mus)[::-1], range(together, len(mus), together))
