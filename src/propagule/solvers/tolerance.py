"""How closely the published methods are solved."""

import numpy as np


def exact_tolerance(size: int) -> float:
    """The tolerance of the papers' methods. It tightens with size, so that a score spread over all nodes shows."""
    return min(1e-9, 1e-4 / size)


def faintness(diagonal: np.ndarray, sources: np.ndarray) -> float:
    """What to multiply a tolerance by. It is 1 unless a column's sources sit on far lighter edges than most nodes have.

    Such a column starts as a high peak, beside which its values at the heavy nodes would pass for rounding errors.
    """
    columns = sources.reshape(len(diagonal), -1)
    rows = np.flatnonzero(columns.any(axis=1) & (diagonal > 0))
    sizes = np.abs(columns[rows])
    peaks = (sizes / diagonal[rows, None]).max(axis=0, initial=0)
    least = np.min(sizes.sum(axis=0)[peaks > 0] / peaks[peaks > 0], initial=np.inf)
    return float(np.clip(10 * least / (diagonal.mean() or 1), 1e-100, 1))
