"""From scores to places, where place 1 is the best. Places put all scores, on any graph, on one scale."""

from collections.abc import Callable

import numpy as np

# Scores this close, relatively, are tied. Otherwise rounding, and so the order of the nodes, would separate twins.
TIE = 2e-5
# Places are exact at this many knots, spaced geometrically, and interpolated between them.
KNOTS = 96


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
        return np.interp(self.scores, knots, curve(self.level(knots)))
