"""The inputs from which a new row is predicted: its own columns, and the votes of its neighbours and of linked rows.

A saved model's coefficients apply to exactly these columns. To change how one is worked out is to change the format.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from propagule.graph.features import Features
from propagule.neighbours.nearest import Neighbours, exhaustive
from propagule.neighbours.space import Space
from propagule.tables.encoder import Encoded

# Fitted rows that vote, and what is added to their squared distances, as a share of the last one's.
VOTERS, SOFTENING = 10, 0.05
# A further search is worth its time if its vote has at most this share of the squared error.
HELPFUL = 0.8


class Gathered(NamedTuple):
    """For some rows: the mean `vote` of their neighbours, and the `inputs` from which to correct it."""

    vote: np.ndarray
    inputs: np.ndarray  # A row's own columns, and then all the votes.
    nearest: np.ndarray  # The voters in the whole table. There are none if it has only links.


@dataclass(frozen=True, eq=False)
class Votes:
    """The fitted rows' `answers`, which are centred, and NaN where there are none.

    `axes` are the columns of the points that serve as they are. The votes are seen along the `directions`. Rows vote
    in the table's components, and in each range of columns, a first and a stop, that is set `apart`.
    """

    features: Features
    answers: np.ndarray
    axes: np.ndarray
    directions: np.ndarray
    apart: np.ndarray

    def gather(self, rows: Encoded, own: np.ndarray | None = None) -> Gathered:
        """The inputs for some rows. If they are fitted ones, `own` says which, so that none votes on itself."""
        size, taken = rows.points.shape[0], rows.points[:, self.axes]
        columns = [taken if isinstance(taken, np.ndarray) else taken.toarray(), self.features.gap_flags(rows)]
        if self._spaces and (place := self.features.compact.place):
            columns.append(place(rows.points))
        voters = [_voters(space.query(_part(rows.points, axes)), own) for space, axes in self._spaces]
        votes = [self._vote(found) for found in voters]
        columns += [vote @ self.directions for vote in votes]
        for codes, totals in zip(rows.links, self._totals, strict=True):
            held = totals[codes] if own is None else totals[codes] - self._ballots[own] * (codes >= 0)[:, None]
            count, means = held[:, :1], held[:, 1:] / np.maximum(held[:, :1], 1)
            # A value weighs 1 if one fitted row holds it, and next to nothing if thousands do.
            weight = (count > 0) * 2 / (count + 1)
            # The root lets a faint answer count: a row two steps from a seed is far likelier than a stranger.
            columns += [weight, means, np.sign(means) * np.sqrt(weight * np.abs(means))]
        vote = np.mean(votes, axis=0) if votes else np.zeros((size, self.answers.shape[1]))
        nearest = voters[0].rows if voters else np.empty((size, 0), np.int32)
        return Gathered(vote, np.hstack(columns, dtype=np.float32), nearest)

    def linked(self, rows: Encoded) -> np.ndarray:
        """Whether each row shares a value with a fitted row that has an answer."""
        return np.any([totals[codes, 0] > 0 for codes, totals in zip(rows.links, self._totals, strict=True)], axis=0)

    def with_helpful_blocks(self, own: np.ndarray) -> "Votes":
        """With each text or embedding set apart that votes better alone on the fitted rows `own`.

        The components can hide its detail, and other columns can drown it. But each costs a search.
        """
        points, apart = self.features.points, []

        def error(found: Neighbours) -> float:
            return float(np.square(self._vote(found) - self.answers[own]).sum())

        for block in self.features.blocks:
            searched = len(self.features.blocks) == 1 and self.features.compact.place is None
            if block.kind not in ("number", "category") and not searched:
                part = _part(points, block.axes)
                found = exhaustive(part[own], part, min(VOTERS + 1, self.features.size))
                usual = _voters(self.features.compact.query(points[own]), own)
                if error(_voters(Neighbours(found.rows, found.distances.clip(0)), own)) < HELPFUL * error(usual):
                    apart.append((block.axes.start, block.axes.stop))
        return replace(self, apart=np.array(apart, int).reshape(-1, 2))

    def _vote(self, voters: Neighbours) -> np.ndarray:
        distances = voters.distances.astype(np.float64)
        weights = 1 / (distances + SOFTENING * distances[:, -1:] + 1e-30)
        weights /= weights.sum(axis=1, keepdims=True)
        return np.einsum("ik,ikc->ic", weights, np.nan_to_num(self.answers[voters.rows]))

    @cached_property
    def _spaces(self) -> list[tuple[Space, slice]]:
        points, apart = self.features.points, [slice(*ends) for ends in self.apart]
        whole = [(self.features.compact, slice(None))] if points.shape[1] else []
        return whole + [(Space(_part(points, axes)), axes) for axes in apart]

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


def _part(points: Any, axes: slice) -> Any:
    return points[:, axes] if sparse.issparse(points) else np.ascontiguousarray(points[:, axes])


def _voters(found: Neighbours, own: np.ndarray | None) -> Neighbours:
    if own is not None:
        others = np.argsort(found.rows == own[:, None], axis=1, kind="stable")[:, :-1]
        found = Neighbours(*(np.take_along_axis(part, others, axis=1) for part in found))
    return found.first(VOTERS)
