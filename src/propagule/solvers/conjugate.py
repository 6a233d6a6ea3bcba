"""Preconditioned conjugate gradients, on a few columns at once."""

from collections.abc import Callable

import numpy as np

from propagule.engine.jit import kernel
from propagule.engine.protocol import Engine
from propagule.engine.threads import each, spans
from propagule.solvers.coarse import Coarse

# Values that are worth handing to another thread.
GRAIN = 400_000


class Search:
    """The state of conjugate gradients on (diag(diagonal) − W) x = sources, for one panel of columns.

    The preconditioner is Jacobi's, plus the `coarse` correction where there is one. The kernels see the panel folded,
    so that a line holds several nodes and is long enough to vectorise however few the columns are. Rows of zeros pad
    the last line.
    """

    def __init__(self, engine: Engine, diagonal: np.ndarray, sources: np.ndarray, coarse: Coarse | None) -> None:
        self.engine, self.coarse, self.width = engine, coarse, sources.shape[1]
        self.fold = 16 * max(1, 16 // self.width)
        lines = -(-engine.size // self.fold)
        # The diagonal, the solution, the residual ÷ diagonal, the direction, and room for a product.
        self.folded = [np.zeros((lines, self.fold * self.width), sources.dtype) for _ in range(5)]
        d, self.x, self.z, self.p, self.q = (array.reshape(-1, self.width)[: engine.size] for array in self.folded)
        self.spans = spans(lines, GRAIN // (self.fold * self.width))
        d[:] = diagonal
        np.divide(sources, d, out=self.z, where=d > 0)
        # Columns are scaled to start at 1, which keeps their squares within the range of float32.
        self.scale = self._by_column(np.abs(self.folded[2]).max(axis=0)).max(axis=0)
        self.folded[2] /= self._by_place(np.where(self.scale > 0, self.scale, 1))
        self.energy = np.ones(self.width)
        self._move(np.zeros(self.width))

    @property
    def residual(self) -> float:
        """The largest residual ÷ diagonal, as a share of its column's largest at the start."""
        return float(self.largest.max())

    def solution(self) -> np.ndarray:
        return self.x * self.scale

    def step(self, tolerance: float) -> None:
        """One iteration. A column within `tolerance` stands still, or it would divide rounding errors by each other."""
        d, _, z, p, q = self.folded
        moving = self.largest > tolerance
        energy = self.squares + self.coarse.correct(self.z, self.q) if self.coarse else self.squares
        keep = self._by_place(_ratio(energy, self.energy, moving & (self.energy > 0)))
        self._each(lambda part, lines: _turn(z[lines], q[lines], p[lines], keep, self.coarse is not None))
        self.engine.product(self.p, self.q)
        sums = np.zeros((len(self.spans), d.shape[1]))
        self._each(lambda part, lines: _curvature(d[lines], p[lines], q[lines], sums[part]))
        curvature = self._by_column(sums).sum(axis=0)
        self.energy = energy
        self._move(_ratio(energy, curvature, moving & (curvature > 0)))

    def _move(self, lengths: np.ndarray) -> None:
        d, x, z, p, q = self.folded
        along = self._by_place(lengths)
        sums = np.zeros((len(self.spans), d.shape[1]))
        peaks = np.zeros(sums.shape, d.dtype)
        self._each(lambda part, s: _advance(d[s], x[s], z[s], p[s], q[s], along, sums[part], peaks[part]))
        self.squares, self.largest = self._by_column(sums).sum(axis=0), self._by_column(peaks).max(axis=0)

    def _by_place(self, values: np.ndarray) -> np.ndarray:
        """One value a column, repeated along a folded line."""
        line = np.empty((self.fold, self.width), self.x.dtype)
        line[:] = values
        return line.ravel()

    def _by_column(self, lines: np.ndarray) -> np.ndarray:
        return lines.reshape(-1, self.width)

    def _each(self, function: Callable[[int, slice], None]) -> None:
        each(lambda part: function(part, self.spans[part]), range(len(self.spans)))


def _ratio(top: np.ndarray, bottom: np.ndarray, where: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=where)


@kernel
def _turn(z: np.ndarray, correction: np.ndarray, p: np.ndarray, keep: np.ndarray, corrected: bool) -> None:
    for i in range(p.shape[0]):
        for j in range(p.shape[1]):
            p[i, j] = (z[i, j] + correction[i, j] if corrected else z[i, j]) + keep[j] * p[i, j]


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
