"""Neighbours in a table with many identical rows, which would otherwise fill each other's lists and link to no more."""

from typing import Any

import numpy as np
import pandas as pd

from propagule.engine.blocks import fill
from propagule.neighbours.nearest import Neighbours
from propagule.neighbours.space import Space

# So many identical rows still leave room in a list.
HARMLESS = 4


def past_copies(space: Space) -> Space:
    """The same dense points, with lists of distinct rows where `space` would have lists of copies."""
    points = space.points
    factors = np.random.default_rng(0).integers(2**64, size=points.shape[1], dtype=np.uint64)
    hashes = np.empty(len(points), np.uint64)
    fill(hashes, lambda rows: (points[rows] + 0).view(np.uint32) @ factors, len(factors))  # Adding turns −0 into 0.
    groups = pd.factorize(hashes)[0]
    if not HARMLESS < np.bincount(groups).max() < len(points):
        return space
    originals = np.unique(groups, return_index=True)[1][groups]
    clashes = np.flatnonzero((points != points[originals]).any(axis=1))
    originals[clashes] = clashes
    return _Distinct(points, space.place, originals)


class _Distinct(Space):
    """Only the first of identical rows is a neighbour. A copy's list is its original, and then the original's list."""

    def __init__(self, points: np.ndarray, place: Any, originals: np.ndarray) -> None:
        super().__init__(points, place)
        self.originals = originals

    def _find_neighbours(self) -> Neighbours:
        distinct, places = np.unique(self.originals, return_inverse=True)
        found = Space(self.points[distinct]).neighbours
        rows, distances = distinct.astype(np.int32)[found.rows][places], found.distances[places]
        copies = np.flatnonzero(self.originals != np.arange(len(rows)))
        rows[copies, 1:], distances[copies, 1:] = rows[copies, :-1], distances[copies, :-1]
        rows[copies, 0], distances[copies, 0] = self.originals[copies], 0
        return Neighbours(rows, distances)
