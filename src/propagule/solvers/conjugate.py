"""Block conjugate gradients: the one linear solver behind every method."""

import warnings
from collections.abc import Callable

import numpy as np

from propagule.engine.jit import kernel
from propagule.engine.protocol import Engine
from propagule.engine.threads import each, spans
from propagule.errors import ConvergenceWarning
from propagule.progress import stage

# A row of a panel fills two cache lines. Wider panels gain nothing from the product and fall out of cache.
PANEL_BYTES = 128
# Up to this many nodes each thread takes whole panels. Beyond it they share one, to bound the memory.
SMALL = 30_000
# Values that are worth handing to another thread.
GRAIN = 400_000
# A graph needs about as many iterations as it is long in hops, times a few.
MOST_ITERATIONS = 50_000


def exact_tolerance(engine: Engine) -> float:
    """The tolerance of the papers' methods. It tightens with size, so that a score spread over all nodes shows."""
    return min(1e-9, 1e-4 / engine.size)


def solve(engine: Engine, diagonal: np.ndarray, sources: np.ndarray, tolerance: float | None = None) -> np.ndarray:
    """Solve (diag(diagonal) − W) x = sources by conjugate gradients with Jacobi's preconditioner.

    `sources` is (n,) or (n, m), and its type, float32 or float64, is the working precision. `diagonal` is (n,), or
    (n, m) to give each column its own system. It is at least the degree, or 0 to clamp a node to x = 0.

    A column has converged when no node's residual ÷ diagonal exceeds `tolerance` times the largest at the start. That
    holds a node with faint edges to the same standard as a hub. A column that does not converge gives a warning.
    """
    size = engine.size
    tolerance = tolerance or exact_tolerance(engine)
    columns = sources.reshape(size, -1)
    diagonals = np.broadcast_to(diagonal.reshape(size, -1), columns.shape)
    solution = np.empty_like(columns, order="C")
    width = PANEL_BYTES // columns.itemsize
    panels = [slice(first, first + width) for first in range(0, columns.shape[1], width)]

    with stage("Propagating", len(panels)) as advance:

        def run(panel: slice) -> float:
            search = _Search(engine, diagonals[:, panel], columns[:, panel])
            reached = 0.0
            for _ in range(min(MOST_ITERATIONS, 1000 + 10 * size)):
                if search.residual <= tolerance:
                    break
                search.step(tolerance)
                # The residual falls geometrically, so its logarithm measures progress.
                done = max(reached, np.log(max(search.residual, tolerance)) / np.log(tolerance))
                advance(done - reached)
                reached = done
            solution[:, panel] = search.solution()
            return search.residual

        residuals = each(run, panels) if size <= SMALL else [run(panel) for panel in panels]
    if not all(residual <= tolerance for residual in residuals):
        warnings.warn(
            f"The solver did not converge: its residual is {np.max(residuals):.1g}, against a tolerance of "
            f"{tolerance:.1g}. The graph is very long or has extremely faint edges, and scores far from the labels "
            "may be off. A method that spreads less far, such as the default, avoids this.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return solution.reshape(sources.shape)


class _Search:
    """The state of conjugate gradients on one panel of columns.

    The kernels see the panel folded, so that a line holds several nodes and is long enough to vectorise however few
    the columns are. Rows of zeros pad the last line.
    """

    def __init__(self, engine: Engine, diagonal: np.ndarray, sources: np.ndarray) -> None:
        self.engine, self.width = engine, sources.shape[1]
        self.fold = 16 * max(1, 16 // self.width)
        lines = -(-engine.size // self.fold)
        # The diagonal, the solution, the residual ÷ diagonal, the direction, and W times the direction.
        self.arrays = [np.zeros((lines, self.fold * self.width), sources.dtype) for _ in range(5)]
        self.d, self.x, self.z, self.p, self.q = (a.reshape(-1, self.width)[: engine.size] for a in self.arrays)
        self.spans = spans(lines, GRAIN // (self.fold * self.width))
        self.d[:] = diagonal
        np.divide(sources, self.d, out=self.z, where=self.d > 0)
        # Columns are scaled to start at 1, which keeps their squares within the range of float32.
        self.scale = np.abs(self.arrays[2]).max(axis=0).reshape(-1, self.width).max(axis=0)
        self.arrays[2] /= np.tile(np.where(self.scale > 0, self.scale, 1), self.fold)
        self.p[:] = self.z
        self.energy, self.largest = self._move(np.zeros(self.width))
        self.residual = float(self.largest.max())

    def solution(self) -> np.ndarray:
        return self.x * self.scale

    def step(self, tolerance: float) -> None:
        d, _, z, p, q = self.arrays
        self.engine.product(self.p, self.q)
        sums = np.zeros((len(self.spans), d.shape[1]))
        self._each(lambda part, lines: _curvature(d[lines], p[lines], q[lines], sums[part]))
        curvature = sums.reshape(-1, self.width).sum(axis=0)
        # A column that has converged stands still, or it would go on to divide rounding errors by each other.
        moving = (self.largest > tolerance) & (curvature > 0)
        energy, self.largest = self._move(_ratio(self.energy, curvature, moving))
        keep = self._folded(_ratio(energy, self.energy, moving))
        self._each(lambda part, lines: _turn(z[lines], p[lines], keep))
        self.energy, self.residual = energy, float(self.largest.max())

    def _move(self, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        d, x, z, p, q = self.arrays
        along = self._folded(lengths)
        sums = np.zeros((len(self.spans), d.shape[1]))
        peaks = np.zeros(sums.shape, d.dtype)
        self._each(lambda part, s: _advance(d[s], x[s], z[s], p[s], q[s], along, sums[part], peaks[part]))
        return sums.reshape(-1, self.width).sum(axis=0), peaks.reshape(-1, self.width).max(axis=0)

    def _folded(self, values: np.ndarray) -> np.ndarray:
        folded = np.empty((self.fold, self.width), self.d.dtype)
        folded[:] = values
        return folded.ravel()

    def _each(self, function: Callable[[int, slice], None]) -> None:
        each(lambda part: function(part, self.spans[part]), range(len(self.spans)))


def _ratio(top: np.ndarray, bottom: np.ndarray, where: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=where)


@kernel
def _curvature(d: np.ndarray, p: np.ndarray, q: np.ndarray, sums: np.ndarray) -> None:
    for i in range(p.shape[0]):
        for j in range(p.shape[1]):
            sums[j] += p[i, j] * (d[i, j] * p[i, j] - q[i, j])


@kernel
def _advance(
    d: np.ndarray,
    x: np.ndarray,
    z: np.ndarray,
    p: np.ndarray,
    q: np.ndarray,
    along: np.ndarray,
    sums: np.ndarray,
    peaks: np.ndarray,
) -> None:
    for i in range(p.shape[0]):
        for j in range(p.shape[1]):
            x[i, j] += along[j] * p[i, j]
        for j in range(p.shape[1]):
            moved = z[i, j] - along[j] * (p[i, j] - q[i, j] / d[i, j])
            z[i, j] = moved if d[i, j] > 0 else d[i, j]
        for j in range(p.shape[1]):
            sums[j] += d[i, j] * z[i, j] * z[i, j]
            peaks[j] = max(abs(z[i, j]), peaks[j])


@kernel
def _turn(z: np.ndarray, p: np.ndarray, keep: np.ndarray) -> None:
    for i in range(p.shape[0]):
        for j in range(p.shape[1]):
            p[i, j] = z[i, j] + keep[j] * p[i, j]
