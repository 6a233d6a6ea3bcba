"""The one linear solver behind every method."""

import math
import warnings
from contextlib import nullcontext

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.threads import each, serial_blas, spans
from propagule.errors import ConvergenceWarning
from propagule.progress import stage
from propagule.solvers.coarse import Coarse
from propagule.solvers.conjugate import Search

# Columns that are solved together. Wider panels gain nothing from the product, and fall out of cache.
PANEL = 16
# Up to this many nodes a panel sits in cache as it is.
SMALL = 20_000
# A graph needs a few times as many iterations as it is long in hops.
MOST_ITERATIONS = 50_000
# A diagonal this close to the degree lets scores travel far, and takes plain iterations a hundred steps or more.
FAR = 1.03


def exact_tolerance(engine: Engine) -> float:
    """The tolerance of the papers' methods. It tightens with size, so that a score spread over all nodes shows."""
    return min(1e-9, 1e-4 / engine.size)


def solve(engine: Engine, diagonal: np.ndarray, sources: np.ndarray, tolerance: float | None = None) -> np.ndarray:
    """Solve (diag(diagonal) − W) x = sources.

    `sources` is (n,) or (n, m), and its type, float32 or float64, is the precision of the answer. `diagonal` is (n,),
    or (n, m) to give each column its own system. It is at least the degree, or 0 to clamp a node to x = 0.

    A column has converged when no node's residual ÷ diagonal exceeds `tolerance` times the largest at the start. That
    holds a node with faint edges to the same standard as a hub. A column that does not converge gives a warning.
    """
    size = engine.size
    tolerance = tolerance or exact_tolerance(engine)
    columns, diagonals = sources.reshape(size, -1), diagonal.reshape(size, -1)
    solution = np.empty_like(columns, order="C")
    spreading = ((diagonals > 0) & (diagonals < FAR * engine.degrees[:, None])).mean() > 0.5
    # Finding the patches costs some tens of products, which one column that decays quickly does not repay.
    patches = engine.patches if size > SMALL and (spreading or columns.shape[1] > 1) else None
    order, engine = (patches.order, patches.engine) if patches else (slice(None), engine)
    # Threads that each take whole panels share no memory and never wait, so that is preferred while the cache allows.
    apart = size <= SMALL or patches is not None
    halves = 2 if apart and engine.entries > 200_000 else 1
    panels = spans(columns.shape[1], min(PANEL, -(-columns.shape[1] // halves)))
    shared = diagonals[order] if diagonals.shape[1] == 1 else None

    def run(panel: slice) -> float:
        search = Search(engine, diagonals[order, panel] if shared is None else shared, columns[order, panel], coarse)
        done = 0.0
        for _ in range(min(MOST_ITERATIONS, 1000 + 10 * size)):
            if not search.residual > tolerance:
                break
            search.step(tolerance)
            # The residual falls geometrically, so its logarithm measures progress.
            gained = max(0, math.log(max(search.residual, tolerance), tolerance) - done)
            done += gained
            advance(gained)
        solution[order, panel] = search.solution()
        return search.residual

    with stage("Propagating", len(panels)) as advance, serial_blas() if patches else nullcontext():
        coarse = Coarse(patches, shared[:, 0], sources.dtype) if patches and spreading and shared is not None else None
        residuals = each(run, panels, most=None if size <= SMALL else halves)
    if not all(residual <= tolerance for residual in residuals):
        warnings.warn(
            f"The solver did not converge: its residual is {np.max(residuals):.1g}, against a tolerance of "
            f"{tolerance:.1g}. The graph is very long or has extremely faint edges, and scores far from the labels "
            "may be off. A method that spreads less far, such as the default, avoids this.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return solution.reshape(sources.shape)
