"""Work on the rows of a dense block, with one row a node, where NumPy's plain way is slow."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from propagule.engine.threads import parallel_map, spans

# Values in an array that leaves room for a few more in a core's own cache.
CACHED = 60_000
# Rows that a dense matrix product needs to run at full speed.
FEWEST_ROWS = 256
# Rows of up to this many values are quicker to work on a column at a time.
SHORT_ROW = 32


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


def row_sums(values: np.ndarray) -> np.ndarray:
    """As a column. For short rows this is several times faster than `sum`."""
    return np.einsum("ij->i", values)[:, None]


def row_peaks(values: np.ndarray) -> np.ndarray:
    """Each row's largest value, as a column."""
    return (reduce(np.maximum, values.T) if values.shape[1] <= SHORT_ROW else values.max(axis=1))[:, None]
