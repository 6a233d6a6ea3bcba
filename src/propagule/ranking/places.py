"""From scores to places, where place 1 is the best. Places put all scores, on any graph, on one scale."""

from collections.abc import Callable

import numpy as np

from propagule.engine.jit import kernel

# Scores this close, relatively, are tied. Otherwise rounding, and so the order of the nodes, would separate twins.
TIE = 2e-5
# Places are exact at this many knots, spaced geometrically, and interpolated between them.
KNOTS = 96
LEVELS = KNOTS.bit_length()


class Standings:
    """The order that one column of scores gives to all nodes but the `shown` ones."""

    def __init__(self, scores: np.ndarray, shown: np.ndarray) -> None:
        self.scores = scores
        ascending = scores.copy()
        ascending[shown] = -np.inf
        ascending.sort()
        self.ascending = ascending[len(shown) :]

    def ahead(self, values: np.ndarray) -> np.ndarray:
        """How many nodes score more than each of `values`."""
        return len(self.ascending) - np.searchsorted(self.ascending, values + TIE * np.abs(values), "right")

    def level(self, values: np.ndarray) -> np.ndarray:
        """How many nodes score at least as much as each of `values`. This is the place that tied nodes share."""
        return len(self.ascending) - np.searchsorted(self.ascending, values - TIE * np.abs(values), "left")

    def through(self, curve: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """`curve(place)` for every node. Interpolating keeps the order, and is cheaper and steadier than ranking."""
        count = len(self.ascending)
        if not count:
            return np.zeros(len(self.scores))
        knots = self.ascending[np.unique(count - np.rint(count ** np.linspace(0, 1, KNOTS)).astype(int))]
        padded, result = np.r_[knots, np.full(2**LEVELS - len(knots), np.inf)], np.empty(len(self.scores))
        heights = np.append(curve(self.level(knots)), 0)
        _interpolate(np.ascontiguousarray(self.scores, np.float64), padded, heights, result)
        return result


@kernel
def _interpolate(values: np.ndarray, knots: np.ndarray, heights: np.ndarray, out: np.ndarray) -> None:
    """As `np.interp`, but several times faster on values in no order, since the search has no branch to mispredict."""
    for i in range(len(values)):
        value, place = max(values[i], knots[0]), np.uint64(0)
        for level in range(LEVELS - 1, -1, -1):
            step = np.uint64(1 << level)
            place += step * np.uint64(knots[place + step] <= value)
        share = (value - knots[place]) / (knots[place + np.uint64(1)] - knots[place])
        out[i] = heights[place] + share * (heights[place + np.uint64(1)] - heights[place])
