"""Preconditioned conjugate gradients, on a few columns at once."""

import numpy as np

from propagule.engine.blocks import GRAIN
from propagule.engine.jit import kernel
from propagule.engine.product import aligned
from propagule.engine.protocol import Engine
from propagule.engine.threads import parallel_map, spans
from propagule.solvers.coarse import Coarse


class BlockCG:
    """The state of conjugate gradients on (diag(diagonal) − W) x = sources, for one panel of columns.

    `diagonals` has a row for each system, and `sources` is nodes × systems (or 1, for all alike) × columns.

    The preconditioner is Jacobi's, plus the `coarse` correction where there is one. The kernels see the panel folded,
    so that a line holds several nodes and is long enough to vectorise however few the columns are. Rows of zeros pad
    the last line.
    """

    def __init__(self, engine: Engine, diagonals: np.ndarray, sources: np.ndarray, coarse: Coarse | None) -> None:
        self.engine, self.coarse, width = engine, coarse, len(diagonals) * sources.shape[2]
        fold = 16 * max(1, 4 // width)
        lines = -(-engine.size // fold)
        # The diagonal, the solution, the residual ÷ diagonal, the direction, and room for a product.
        self.folded = [aligned((lines, fold * width), sources.dtype, np.zeros) for _ in range(5)]
        d, self.x, self.z, self.p, self.q = (array.reshape(-1, width)[: engine.size] for array in self.folded)
        cuts = spans(lines, GRAIN // (fold * width))
        # One number a column, along a folded line. The kernels read the factors, and each part fills its own totals.
        self.factors = np.ones((fold, width), sources.dtype)
        self.sums, self.peaks = np.zeros((len(cuts) * fold, width)), np.zeros((len(cuts) * fold, width), sources.dtype)
        totals = zip(cuts, self.sums.reshape(len(cuts), -1), self.peaks.reshape(len(cuts), -1), strict=True)
        self.parts = [(*(array[cut] for array in self.folded), self.factors.ravel(), *own) for cut, *own in totals]

        # A step of 1 along no direction turns the sources into z.
        shape = engine.size, len(diagonals), -1
        d.reshape(shape)[:], self.q.reshape(shape)[:] = diagonals.T[:, :, None], sources
        self._move()
        # Columns are scaled to start at 1, which keeps their squares within the range of float32.
        self.scale = self.factors[:] = np.where(self.largest > 0, self.largest, 1)
        self.folded[2] /= self.factors.ravel()
        self.factors[:] = self.q[:] = 0
        self._move()
        self.energy = np.ones(width)

    def step(self, tolerance: float | np.ndarray) -> bool:
        """One iteration, unless no column's `largest` residual ÷ diagonal is over `tolerance`. Says which it was.

        A column within the tolerance stands still, or it would divide rounding errors by each other.
        """
        if not (moving := self.largest > tolerance).any():
            return False
        energy = self.sums.sum(axis=0) + (self.coarse.correct(self.q) if self.coarse else 0)
        self._set_factors(energy, self.energy, moving)
        parallel_map(lambda part: _turn(*part[2:6], self.coarse is not None), self.parts)
        self.engine.product(self.p, self.q)
        parallel_map(lambda part: _curvature(part[0], part[3], part[4], part[6]), self.parts)
        self._set_factors(energy, self.sums.sum(axis=0), moving)
        self.energy = energy
        self._move()
        return True

    def finish(self) -> np.ndarray:
        """The solution, after which no step may follow."""
        self.factors[:] = self.scale
        self.folded[1] *= self.factors.ravel()
        return self.x

    def _move(self) -> None:
        parallel_map(lambda part: _advance(*part, self.coarse is not None), self.parts)
        self.largest = self.peaks.max(axis=0)

    def _set_factors(self, top: np.ndarray, bottom: np.ndarray, moving: np.ndarray) -> None:
        self.factors[:] = top / np.where(moving & (bottom > 0), bottom, np.inf)


@kernel
def _turn(z: np.ndarray, p: np.ndarray, correction: np.ndarray, keep: np.ndarray, corrected: bool) -> None:
    for i in range(p.shape[0]):
        for j in range(p.shape[1]):
            p[i, j] = z[i, j] + keep[j] * p[i, j]
        for j in range(p.shape[1] if corrected else 0):
            p[i, j] += correction[i, j]


@kernel
def _curvature(d: np.ndarray, p: np.ndarray, q: np.ndarray, sums: np.ndarray) -> None:
    for j in range(p.shape[1]):
        sums[j] = 0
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
    corrected: bool,
) -> None:
    """Move x and z along p, where q = W p. If there is a correction to come, leave the residual in q."""
    for j in range(p.shape[1]):
        sums[j] = peaks[j] = 0
    for i in range(p.shape[0]):
        for j in range(p.shape[1]):
            x[i, j] += along[j] * p[i, j]
            moved = z[i, j] - along[j] * (p[i, j] - q[i, j] / d[i, j])
            z[i, j] = moved = moved if d[i, j] > 0 else d[i, j]
            sums[j] += d[i, j] * moved * moved
            peaks[j] = abs(max(abs(moved), peaks[j]))  # See `jit` for the outer abs.
        for j in range(p.shape[1] if corrected else 0):
            q[i, j] = d[i, j] * z[i, j]
