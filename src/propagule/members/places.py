"""From scores to places, where place 1 is the best. Places put all scores, on any graph, on one scale."""

from collections.abc import Callable

import numpy as np

from propagule.engine.jit import kernel
from propagule.engine.threads import parallel_map, spans

# Scores this close, relatively, are tied. Otherwise rounding, and so the order of the nodes, would separate twins.
TIE = 2e-5
# Places are exact at this many knots, spaced geometrically, and interpolated between them.
KNOTS = 128
LEVELS = (KNOTS - 1).bit_length()


class Places:
    """The order that each column of a `block` gives to the nodes that compete in it.

    All nodes compete but the `absent` rows, and the `marked` rows where `shown` (marked rows × columns) is true.
    `hidden[i]` is the column in which marked row i is to be placed; see `bounds`.
    """

    def __init__(
        self, block: np.ndarray, absent: np.ndarray, marked: np.ndarray, shown: np.ndarray, hidden: np.ndarray
    ) -> None:
        self.block, width = block, block.shape[1]
        self.knots, self.levels = np.empty((width, KNOTS), block.dtype), np.empty((2, width, KNOTS))
        # How many nodes score more than each hidden row, and how many at least as much. Without ties they differ by 1.
        self.bounds = np.empty((2, len(hidden)))
        counts = len(block) - len(absent) - shown.sum(axis=0)
        steps = np.rint(np.maximum(counts, 1)[:, None] ** np.linspace(1, 0, KNOTS)).astype(int)

        def order(columns: slice) -> None:
            ascending = block[:, columns].T.copy()
            ascending[:, marked] = np.where(
                shown.T[columns] & (counts[columns, None] > 0), -np.inf, ascending[:, marked]
            )
            ascending[:, absent] = -np.inf
            ascending.sort()
            for column, values in enumerate(ascending, columns.start):
                own = np.flatnonzero(hidden == column)
                self.knots[column] = values[-steps[column]]
                asked = np.concatenate([self.knots[column], block[marked[own], column]])
                margins = TIE * np.abs(asked)
                below = np.array([values.searchsorted(asked + margins, "right"), values.searchsorted(asked - margins)])
                self.levels[:, column], self.bounds[:, own] = (
                    len(values) - below[:, :KNOTS],
                    len(values) - below[:, KNOTS:],
                )

        parallel_map(order, spans(width, 200_000 // len(block)))

    @classmethod
    def of(cls, scores: np.ndarray, absent: np.ndarray) -> "Places":
        """For one score a node."""
        none = np.empty(0, int)
        return cls(scores[:, None], absent, none, np.empty((0, 1), bool), none)

    def add(self, curve: Callable[[np.ndarray], np.ndarray], out: np.ndarray, middle: bool = False) -> np.ndarray:
        """Add `curve(place)` of every node to `out`, which stands for the last columns of the block, and return it.

        Interpolating keeps the order, and is cheaper and steadier than ranking. Tied nodes share the last of their
        places, or the `middle` one.
        """
        last = slice(-out.shape[1], None)
        ahead, level = self.levels[:, last]
        knots, heights = self.knots[last], curve((ahead + level + 1) / 2 if middle else level)
        parallel_map(lambda rows: _interpolate(self.block[rows], knots, heights, out[rows]), spans(len(out), 50_000))
        return out

    def through(self, curve: Callable[[np.ndarray], np.ndarray], middle: bool = False) -> np.ndarray:
        """`curve(place)` of every node, in the last column."""
        return self.add(curve, np.zeros((len(self.block), 1)), middle)[:, 0]


@kernel
def _interpolate(block: np.ndarray, knots: np.ndarray, heights: np.ndarray, out: np.ndarray) -> None:
    """As `np.interp`, but several times faster on values in no order, since the search has no branch to mispredict."""
    skipped = block.shape[1] - out.shape[1]
    for i in range(len(block)):
        for j in range(out.shape[1]):
            value, place = max(block[i, skipped + j], knots[j, 0]), np.uint64(0)
            for level in range(LEVELS - 1, -1, -1):
                step = np.uint64(1 << level)
                place += step * np.uint64(knots[j, place + step] <= value)
            height = heights[j, place]
            if place < KNOTS - 1:
                above = place + np.uint64(1)
                gap = np.float64(knots[j, above]) - knots[j, place]
                height += (np.float64(value) - knots[j, place]) / gap * (heights[j, above] - height)
            out[i, j] += height
