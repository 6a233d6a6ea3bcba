"""From scores to places, where place 1 is the best. Places put all scores, on any graph, on one scale."""

from collections.abc import Callable

import numpy as np

from propagule.engine.blocks import GRAIN
from propagule.engine.jit import kernel
from propagule.engine.threads import parallel_map, spans

# Scores this close, relatively, are tied. Otherwise rounding, and so the order of the nodes, would separate twins.
TIE = 2e-5
# Places are exact at this many scores, spaced geometrically, and interpolated between them.
KNOTS = 128
# Values that a kernel takes at a time.
CHUNK = 256
# With more limits than this for a column, sorting it is quicker than comparing it with each.
MOST_COMPARED = 48


class Places:
    """The order that `scores` give to all nodes but the `absent` rows."""

    def __init__(self, scores: np.ndarray, absent: np.ndarray, knots: int = KNOTS) -> None:
        self.scores = scores
        ascending = np.delete(scores, absent)
        ascending = ascending if len(ascending) else scores.copy()
        ascending.sort()
        self.knots = ascending[-np.rint(len(ascending) ** np.linspace(1, 0, knots)).astype(int)]
        self.ahead, self.level = len(ascending) - ascending.searchsorted(tie_limits(self.knots), "right")

    def through(self, curve: Callable[[np.ndarray], np.ndarray], middle: bool = False) -> np.ndarray:
        """`curve(place)` of every node. Tied nodes share the last of their places, or the `middle` one."""
        heights = curve((self.ahead + self.level + 1) / 2 if middle else self.level)
        return self.add(heights, self.scores.astype(np.float64), np.zeros(len(self.scores)))

    def add(self, heights: np.ndarray, scores: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Add to `out` the value at each of `scores` of the line through these `heights` at the knots.

        Interpolating keeps the order, and is cheaper and steadier than ranking.
        """
        gaps, largest = np.diff(self.knots.astype(np.float64)), np.finfo(out.dtype).max
        with np.errstate(over="ignore"):
            slopes = (np.diff(heights) / np.where(gaps > 0, gaps, np.inf)).clip(-largest, largest)
        line = self.knots.astype(out.dtype), np.r_[heights[0], slopes].astype(out.dtype)
        values, totals = np.ascontiguousarray(scores, out.dtype).ravel(), out.reshape(-1)
        parallel_map(lambda part: _interpolate(values[part], *line, totals[part]), spans(len(values), GRAIN))
        return out


def tie_limits(scores: np.ndarray) -> np.ndarray:
    """Two limits for each score: a node over the first is ahead of it, and one over the second is at least level."""
    margins = TIE * np.abs(scores)
    return np.array([scores + margins, np.nextafter(scores - margins, -np.inf)])


def count_above(block: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """For each of the `limits`, how many values in the same column of `block` exceed it."""
    if len(limits) > MOST_COMPARED:
        below = parallel_map(
            lambda at: np.sort(block[:, at]).searchsorted(limits[:, at], "right"), range(block.shape[1])
        )
        return len(block) - np.transpose(below)
    repeated = np.tile(limits, CHUNK // block.shape[1] + 1)

    def count(rows: slice) -> np.ndarray:
        counts = np.zeros(repeated.shape, np.int32)
        _count_above(block[rows].ravel(), repeated, counts)
        return counts.reshape(len(limits), -1, block.shape[1]).sum(axis=1)

    return sum(parallel_map(count, spans(len(block), GRAIN // block.shape[1])), np.zeros(limits.shape, int))


@kernel
def _count_above(values: np.ndarray, limits: np.ndarray, counts: np.ndarray) -> None:
    """A line of `limits` covers several rows of the block, so that it is long enough to vectorise."""
    for start in range(0, len(values), limits.shape[1]):
        chunk = values[start : start + limits.shape[1]]
        for line in range(len(limits)):
            for i in range(len(chunk)):
                counts[line, i] += chunk[i] > limits[line, i]


@kernel
def _interpolate(values: np.ndarray, knots: np.ndarray, terms: np.ndarray, out: np.ndarray) -> None:
    """As `np.interp`, but as a sum of ramps, which vectorises. `terms` holds the first height and then the slopes."""
    for start in range(0, len(values), CHUNK):
        chunk, totals = values[start : start + CHUNK], out[start : start + CHUNK]
        for i in range(len(chunk)):
            totals[i] += terms[0]
        for knot in range(1, len(knots)):
            low, high, slope, beyond = knots[knot - 1], knots[knot], terms[knot], False
            for i in range(len(chunk)):
                value = chunk[i] if chunk[i] > low else low
                totals[i] += slope * ((value if value < high else high) - low)
                beyond |= value > high
            if not beyond:
                break
