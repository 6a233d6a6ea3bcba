"""The power method, for the one system that is not symmetric."""

import math
from collections.abc import Callable

import numpy as np

from propagule.progress import stage

# Steps between two tries at a jump, in which the modes that the last one stirred up fade.
PERIOD = 4


def fixed_point(
    step: Callable[[np.ndarray], np.ndarray], start: np.ndarray, contraction: float, tolerance: float
) -> np.ndarray:
    """x = step(x) for each column, where an affine `step` shrinks sums of absolute differences by `contraction`.

    It stops when a step changes a column by less than `tolerance` in all. Where the changes have settled into a
    geometric series, it jumps to the series' sum (Aitken's extrapolation), which halves the steps on a clustered graph.
    """
    rounds, values = math.ceil(math.log(tolerance, contraction) / PERIOD), start
    with stage("Propagating", rounds) as advance:
        for _ in range(rounds):
            for _ in range(PERIOD - 2):
                values = step(values)
            middle = step(values)
            earlier, values = middle - values, step(middle)
            change = np.subtract(values, middle, out=middle)
            advance(1)
            if (size := _sizes(change)).max() <= tolerance:
                break
            squares = np.maximum(np.einsum("ij,ij->j", earlier, earlier), np.finfo(float).tiny)
            ratio = np.clip(np.einsum("ij,ij->j", change, earlier) / squares, 0, contraction)
            # A jump is taken only where the next change is sure to be smaller for it.
            gains = _sizes(change - ratio * earlier) < (1 - ratio) * size
            values += change * (gains * ratio / (1 - ratio))
    return values


def _sizes(block: np.ndarray) -> np.ndarray:
    return np.einsum("ij->j", np.abs(block))
