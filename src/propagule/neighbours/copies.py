"""Neighbours in a table with many copies of rows, which would otherwise fill each other's lists and link to no more."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from propagule.engine.blocks import fill
from propagule.engine.sampling import sample_rows
from propagule.neighbours.nearest import Neighbours
from propagule.neighbours.space import NEIGHBOURS, Space

# So many copies of a row still leave room in a list.
HARMLESS = 4
# Rows are near copies if their squared distance is under this share of that to the next other row.
NEAR = 1e-3
# Where they fill a whole list, it must be under this share of the table's variance.
TINY = 1e-8


def past_copies(space: Space) -> Space:
    """The same dense points, with lists of distinct rows where `space` would have lists of copies or near copies."""
    return _Distinct(space)


class _Distinct(Space):
    """Only the first of some copies is a neighbour. A copy's list is its original, and then the original's list."""

    def __init__(self, space: Space) -> None:
        super().__init__(space.points, space.place)
        self._plain = space

    def query(self, encoded: np.ndarray) -> Neighbours:
        return self._plain.query(encoded)

    def _find_neighbours(self) -> Neighbours:
        originals = _exact_originals(self.points)
        found = self._plain.neighbours if originals is None else self._among(originals)
        nearer = _near_originals(self.points, found, np.arange(len(self.points)) if originals is None else originals)
        return found if nearer is None else self._among(nearer)

    def _among(self, originals: np.ndarray) -> Neighbours:
        distinct, places = np.unique(originals, return_inverse=True)
        found = Space(self.points[distinct]).neighbours
        rows, distances = distinct.astype(np.int32)[found.rows][places], found.distances[places]
        copies = np.flatnonzero(originals != np.arange(len(rows)))
        rows[copies, 1:], distances[copies, 1:] = rows[copies, :-1], distances[copies, :-1]
        rows[copies, 0], distances[copies, 0] = originals[copies], 0
        return Neighbours(rows, distances)


def _exact_originals(points: np.ndarray) -> np.ndarray | None:
    """The first row that equals each row, or None if no row has enough copies to matter."""
    factors = np.random.default_rng(0).integers(2**64, size=points.shape[1], dtype=np.uint64)
    hashes = np.empty(len(points), np.uint64)
    fill(hashes, lambda rows: (points[rows] + 0).view(np.uint32) @ factors, points.shape[1])  # Adding turns −0 into 0.
    groups = pd.factorize(hashes)[0]
    if not HARMLESS < np.bincount(groups).max() < len(points):
        return None
    originals = np.unique(groups, return_index=True)[1][groups]
    clashes = np.flatnonzero((points != points[originals]).any(axis=1))
    originals[clashes] = clashes
    return originals


def _near_originals(points: np.ndarray, found: Neighbours, exact: np.ndarray) -> np.ndarray | None:
    """The first row of each row's group of near copies, or None if they are too few to be worth a second search.

    A list shows its near copies by a leap in its distances or, if they fill it, by being tiny beside the whole table.
    """
    size, distances = len(points), found.distances
    if distances.shape[1] < NEIGHBOURS:
        return None
    tiny = TINY * points[sample_rows(size, 1000)].var(axis=0, dtype=np.float64).sum()
    rows = np.flatnonzero((distances[:, HARMLESS - 1] < NEAR * distances[:, -1]) | (distances[:, -1] < tiny))
    if 20 * len(rows) < size:
        return None
    lists = distances[rows]
    leaps = np.c_[lists[:, :-1] < NEAR * lists[:, 1:], lists[:, -1] < tiny]
    leaps[:, : HARMLESS - 1] = False
    near, places = np.nonzero(np.logical_or.accumulate(leaps[:, ::-1], axis=1)[:, ::-1])
    ends = np.r_[rows[near], :size], np.r_[found.rows[rows[near], places], exact]
    groups = connected_components(sparse.csr_array((np.ones(len(ends[0]), bool), ends), (size, size)))[1]
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    # A group that holds much of the table is a tight cluster, with a shape of its own.
    originals = np.where(sizes[groups] * NEIGHBOURS < size, firsts[groups], exact)
    return originals if 20 * np.count_nonzero(originals != exact) >= size else None
