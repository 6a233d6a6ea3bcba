"""What the fitted rows say of another row: the vote of its neighbours, and those of the rows that share its links.

A saved model's coefficients apply to exactly these columns. To change how one is worked out is to change the format.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from propagule.graph.features import Features
from propagule.neighbours.nearest import Neighbours
from propagule.tables.encoder import Encoded

# Fitted rows that vote, and what is added to their squared distances, as a share of the last one's.
VOTERS, SOFTENING = 10, 0.05


@dataclass(frozen=True, eq=False)
class Clues:
    """The fitted rows' `answers`, which are centred, and NaN where there are none.

    `axes` are the columns of the points that serve as they are. The votes are seen along the `directions`.
    """

    features: Features
    answers: np.ndarray
    axes: np.ndarray
    directions: np.ndarray

    def voters(self, rows: Encoded, own: np.ndarray | None = None) -> Neighbours:
        """Each row's nearest fitted rows, if the table has columns to compare. `own` is the one that each must skip."""
        if not self.features.points.shape[1]:
            return Neighbours.empty(rows.points.shape[0], 0)
        found = self.features.compact.query(rows.points)
        if own is not None:
            others = np.argsort(found.rows == own[:, None], axis=1, kind="stable")[:, :-1]
            found = Neighbours(*(np.take_along_axis(part, others, axis=1) for part in found))
        return found.first(VOTERS)

    def gather(self, rows: Encoded, voters: Neighbours, own: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The neighbours' vote, and the columns from which to correct it: the row's own, and then all the votes."""
        distances = voters.distances.astype(np.float64)
        weights = 1 / (distances + SOFTENING * distances[:, -1:] + 1e-30)
        weights /= weights.sum(axis=1, keepdims=True)
        vote = np.einsum("ik,ikc->ic", weights, np.nan_to_num(self.answers[voters.rows]))
        taken = rows.points[:, self.axes]
        columns = [taken if isinstance(taken, np.ndarray) else taken.toarray(), self.features.gap_flags(rows)]
        if voters.rows.size and (place := self.features.compact.place):
            columns.append(place(rows.points))
        columns.append(vote @ self.directions)
        for codes, totals in zip(rows.links, self._totals, strict=True):
            held = totals[codes] if own is None else totals[codes] - self._ballots[own] * (codes >= 0)[:, None]
            count, sums = held[:, :1], held[:, 1:]
            # A value weighs 1 if one fitted row holds it, and next to nothing if thousands do.
            weight, means = (count > 0) * 2 / (count + 1), sums / np.maximum(count, 1)
            # The root lets a faint answer count: a row two steps from a seed is far likelier than a stranger.
            columns += [weight, means, np.sign(means) * np.sqrt(weight * np.abs(means))]
        return vote, np.hstack(columns, dtype=np.float32)

    @property
    def vote_width(self) -> int:
        """How many of the columns that `gather` gives are votes."""
        return self.directions.shape[1] + len(self.features.links) * (1 + 2 * self.directions.shape[1])

    def linked(self, rows: Encoded) -> np.ndarray:
        """Whether each row shares a value with a fitted row that has an answer."""
        return np.any([totals[codes, 0] > 0 for codes, totals in zip(rows.links, self._totals, strict=True)], axis=0)

    @cached_property
    def _ballots(self) -> np.ndarray:
        """For each fitted row, 1 if it has an answer, and then that answer."""
        return np.c_[np.isfinite(self.answers[:, 0]), np.nan_to_num(self.answers) @ self.directions]

    @cached_property
    def _totals(self) -> list[np.ndarray]:
        """For each link column, the sum of the ballots that hold each value. A last row of zeros serves gaps."""
        totals = []
        for _, codes, values in self.features.links:
            rows = np.flatnonzero(codes >= 0)
            holders = sparse.coo_array((np.ones(len(rows)), (codes[rows], rows)), (len(values) + 1, len(codes)))
            totals.append(holders @ self._ballots)
        return totals
