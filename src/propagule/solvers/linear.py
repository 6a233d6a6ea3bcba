"""The one linear solver behind every method."""

import math
import warnings
from contextlib import nullcontext

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.threads import parallel_map, serial_blas
from propagule.errors import ConvergenceWarning
from propagule.progress import stage
from propagule.solvers.coarse import Coarse
from propagule.solvers.conjugate import BlockCG
from propagule.solvers.tolerance import exact_tolerance, faintness

# The bytes of a node that are solved together. Wider panels gain nothing from the product, and fall out of cache.
PANEL_BYTES = 128
# Up to this many nodes a panel sits in cache as it is.
SMALL = 20_000
# A graph needs a few times as many iterations as it is long in hops.
MOST_ITERATIONS = 50_000
# A diagonal this close to the degree lets scores travel far, and takes plain iterations a hundred steps or more.
FAR = 1.03


def solve(
    engine: Engine, diagonal: np.ndarray, sources: np.ndarray, tolerance: float | None = None, steps: int = 0
) -> np.ndarray:
    """Solve (diag(diagonal) − W) x = sources.

    `sources` is (n,) or (n, m), and its type, float32 or float64, is the precision of the answer. `diagonal` is at
    least the degree, or 0 to clamp a node to x = 0. A stack of diagonals that clamp the same nodes gives a stack of
    answers, from products that they share. With `sources` of (n, systems, m), each system has its own.

    A column has converged when no node's residual ÷ diagonal exceeds `tolerance` times the largest at the start. That
    holds a node with faint edges to the same standard as a hub. A column that does not converge gives a warning,
    unless the caller is content with so many `steps`.
    """
    size = engine.size
    columns, diagonals = sources.reshape(size, -1), diagonal.reshape(-1, size)
    tolerance = tolerance or exact_tolerance(size) * min(faintness(own, columns) for own in diagonals)
    spreading = ((diagonals > 0) & (diagonals < FAR * engine.degrees)).mean(axis=1).max() > 0.5
    # Finding the patches costs some tens of products, which one column that decays quickly does not repay.
    patches = engine.patches if size > SMALL and (spreading or columns.shape[1] > 1) else None
    if patches:
        engine, diagonals = patches.engine, diagonals.take(patches.order, axis=1)
    blocks = sources if sources.ndim == 3 else columns[:, None]
    width = max(PANEL_BYTES // (sources.itemsize * len(diagonals)), 1)
    panels = [slice(first, first + width) for first in range(0, blocks.shape[2], width)]
    solutions = np.empty((len(diagonals), size, blocks.shape[2]), sources.dtype)

    def run(panel: slice) -> float:
        own = blocks[:, :, panel]
        cg = BlockCG(engine, diagonals, patches.inward.product(own) if patches else own, coarse)
        done = 0.0
        for _ in range(steps or min(MOST_ITERATIONS, 1000 + 10 * size)):
            if not cg.step(tolerance):
                break
            # The residual falls geometrically, so its logarithm measures progress.
            gained = max(0, math.log(max(*cg.largest.tolist(), tolerance), tolerance) - done)
            done += gained
            advance(gained)
        found, residual = cg.finish(), float(cg.largest.max())
        del cg
        found = patches.outward.product(found) if patches else found
        solutions[:, :, panel] = found.reshape(size, len(diagonals), -1).swapaxes(0, 1)
        return residual

    with stage("Propagating", len(panels)) as advance, serial_blas() if patches else nullcontext():
        coarse = Coarse(patches, diagonals, sources.dtype) if patches and spreading else None
        # Threads that each take whole panels never wait for each other, but on a large graph each needs much memory.
        residuals = parallel_map(run, panels, most=None if size <= SMALL else 2 if patches else 1)
    if not steps and not all(residual <= tolerance for residual in residuals):
        warnings.warn(
            f"The solver did not converge: its residual is {np.max(residuals):.1g}, against a tolerance of "
            f"{tolerance:.1g}. The graph is very long or has extremely faint edges, and scores far from the labels "
            "may be off. A method that spreads less far, such as the default, avoids this.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return solutions.reshape(diagonal.shape[:-1] + sources.shape[:: 1 + (sources.ndim == 3)])


def approach(
    engine: Engine, diagonal: np.ndarray, sources: np.ndarray, steps: int, tolerance: float, enough: np.ndarray
) -> np.ndarray:
    """At most `steps` towards what `solve` gives, for a few columns. Nodes more hops than that away get exactly 0.

    A column stops sooner when it meets the `tolerance`, and no residual ÷ diagonal exceeds its entry of `enough`.
    """
    cg = BlockCG(engine, diagonal[None], sources[:, None], None)
    tolerances = np.minimum(tolerance, enough / cg.scale)
    for _ in range(steps):
        if not cg.step(tolerances):
            break
    return cg.finish()
