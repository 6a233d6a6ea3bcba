"""Work on the rows of a dense block, with one row a node, where NumPy's plain way is slow."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from propagule.engine.jit import kernel
from propagule.engine.threads import parallel_map, spans

# Values in an array that leaves room for a few more in a core's own cache.
CACHED = 60_000
# Rows that a dense matrix product needs to run at full speed.
FEWEST_ROWS = 256
# Rows of up to this many values are quicker to work on a column at a time.
SHORT_ROW = 32
# Values that are worth handing to another thread.
GRAIN = 400_000


def fill(out: np.ndarray, function: Callable[[slice], np.ndarray], cost: int = 0) -> np.ndarray:
    """`out[rows] = function(rows)`, on all threads, and so few rows at a time that the arrays on the way stay in cache.

    `cost` is the number of values that `function` reads for a row, where that is more than it gives.
    """

    def run(rows: slice) -> None:
        out[rows] = function(rows)

    parallel_map(run, spans(len(out), max(CACHED // max(out[:1].size, cost, 1), FEWEST_ROWS)))
    return out


def add_scaled(total: np.ndarray, factor: float, values: np.ndarray) -> None:
    """total += factor · values."""
    fill(total, lambda rows: total[rows] + factor * values[rows])


def scale_rows(block: np.ndarray, factors: np.ndarray, onto: np.ndarray | None = None) -> np.ndarray:
    """Multiply each row of a C-ordered `block` by its factor: in place, or else adding the result `onto` another.

    NumPy is five times as slow to broadcast along short rows.
    """
    factors, out = factors.astype(block.dtype, copy=False).ravel(), block if onto is None else onto
    rows = spans(len(block), GRAIN // block.shape[1])
    parallel_map(lambda part: _scale_rows(block[part], factors[part], out[part], onto is not None), rows)
    return out


@kernel
def _scale_rows(block: np.ndarray, factors: np.ndarray, out: np.ndarray, add: bool) -> None:
    for row in range(len(factors)):
        factor = factors[row]
        for column in range(block.shape[1] if add else 0):
            out[row, column] += factor * block[row, column]
        for column in range(0 if add else block.shape[1]):
            out[row, column] *= factor


def row_sums(values: np.ndarray) -> np.ndarray:
    """As a column. For short rows this is several times faster than `sum`."""
    return np.einsum("ij->i", values)[:, None]


def row_peaks(values: np.ndarray) -> np.ndarray:
    """Each row's largest value, as a column."""
    return (reduce(np.maximum, values.T) if values.shape[1] <= SHORT_ROW else values.max(axis=1))[:, None]
