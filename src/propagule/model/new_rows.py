"""Extend the answers for a table's rows to rows that it did not hold, whatever the target and the method.

A new row gets the vote of its nearest fitted rows, plus a correction from its own columns and from the votes through
its links. The correction is distilled: it learns to give each fitted row its answer when that row has no vote. Nothing
here knows the members of a fit, so they can change while a saved model keeps its answers.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from propagule.engine.sampling import sample_rows
from propagule.engine.threads import serial_blas, spans
from propagule.graph.features import Features
from propagule.model.boosting import FOLDS, Boosted, boost
from propagule.model.curves import Curve
from propagule.model.votes import Votes
from propagule.neighbours.nearest import measure
from propagule.neighbours.projection import Projection
from propagule.neighbours.space import Space
from propagule.progress import quietly, stage
from propagule.tables.encoder import Encoded

# The correction learns from about so many rows, columns of the points and directions among the answers, at most.
MOST_ROWS, MOST_AXES, MOST_DIRECTIONS = 10_000, 512, 128
# A fold with fewer rows could not tell whether the correction helps, so a smaller table goes by the vote alone.
FEWEST_IN_FOLD = 5
# The fitted rows on which a further vote is tried.
TRIAL_ROWS = 1000
# New rows that are worked on at a time.
BATCH = 20_000


@dataclass(frozen=True, eq=False)
class NewRows:
    """All that gives a new row its answers. `answers` has a row for each fitted one, with NaN where there is none."""

    features: Features
    correction: Boosted
    answers: np.ndarray
    given: np.ndarray  # True for the rows that came with a label.
    centre: np.ndarray  # The median answers.
    axes: np.ndarray
    directions: np.ndarray
    apart: np.ndarray
    reach: np.ndarray  # The squared distance from the nearest fitted row within which a row is familiar.
    unique: np.ndarray  # The share of the fitted rows that have no copy.
    errors: np.ndarray  # For each column of answers, the held-out error that a tenth of the rows exceed.
    curve: np.ndarray  # Two rows, perhaps empty: corrected votes, and the answers that they stand for.

    @classmethod
    def learn(cls, features: Features, answers: np.ndarray, given: np.ndarray, curve: Curve | None = None) -> "NewRows":
        """Distil the `answers`. A `curve` suits what is learnt to their kind, and plain numbers need none."""
        answers = np.asarray(answers, np.float64)
        centre = np.nanmedian(answers, axis=0)
        centred = np.nan_to_num(answers - centre)
        variances, directions = np.linalg.eigh(centred.T @ centred)
        # Probabilities that sum to 1 vary only by rounding in one direction.
        directions = directions[:, variances >= 1e-9 * variances[-1]][:, -MOST_DIRECTIONS:]
        directions /= np.sqrt(variances[-1] / len(answers)) or 1  # The votes come out the same in any unit.
        votes = Votes(features, answers - centre, _axes(features), directions, np.empty(0))
        own, weights = _examples(centred, _peers(answers, given))
        rows, enough = _take(features.encoded, own), len(own) >= FOLDS * FEWEST_IN_FOLD
        with stage("Learning to answer for new rows"), quietly(), serial_blas():
            votes = votes.with_helpful_blocks(own[sample_rows(len(own), TRIAL_ROWS)])
            vote, inputs, nearest = votes.gather(rows, own)
            correction, held = Boosted.none(inputs.shape[1], len(centre)), np.zeros(1)
            if enough:
                correction, held = boost(inputs, centred[own] - vote, weights)
            held = centre + vote + held
            distances = measure(rows.points, features.points, nearest, np.arange(len(own))).distances
        return cls(
            features,
            correction,
            answers,
            given,
            centre,
            votes.axes,
            directions,
            votes.apart,
            reach=np.array(_reach(features, distances) if distances.size else 1.0),
            unique=np.array(np.average((distances > 0).all(axis=1), weights=weights)),
            errors=np.quantile(np.abs(held - answers[own]), 0.9, axis=0, weights=weights, method="inverted_cdf"),
            curve=curve(held, answers[own], weights) if curve and enough else np.empty((2, 0)),
        )

    def predict(self, rows: Encoded, unknown: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """Each row's answers, and its familiarity: 1 among the fitted rows, and then falling as 1 ÷ distance.

        The answers give way to `unknown` as it falls. It is 0, and they are NaN, where nothing joins a row to any.
        """
        size = rows.points.shape[0]
        answers, familiarity = np.empty((size, len(self.centre))), np.empty(size)
        with stage("Answering for the new rows", size) as advance, quietly(), serial_blas():
            for part in spans(size, max(BATCH // (1 + len(self.centre) // 20), 1)):
                answers[part], familiarity[part] = self._predict(_take(rows, part), unknown)
                advance(part.stop - part.start)
        return answers, familiarity

    @cached_property
    def peers(self) -> np.ndarray:
        """The answers of the fitted rows that a new one is like."""
        return self.answers[_peers(self.answers, self.given)]

    def to_arrays(self) -> dict[str, np.ndarray]:
        """As plain arrays."""
        arrays = self.features.to_arrays() | {field.name: getattr(self, field.name) for field in fields(self)[2:]}
        if self.features.points.shape[1] and (place := self.features.compact.place):
            arrays |= {f"compact_{field.name}": getattr(place, field.name) for field in fields(Projection)}
        return arrays | {f"correction_{name}": array for name, array in self.correction._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "NewRows":
        """What gave `arrays`. Damaged ones raise LookupError, TypeError or ValueError."""
        features = Features.from_arrays(arrays)
        features.compact = Space(features.points)
        if "compact_axes" in arrays:
            place = Projection(*(arrays[f"compact_{field.name}"] for field in fields(Projection)))
            features.compact = Space(place(features.points), place)
        correction = Boosted(*(arrays[f"correction_{name}"] for name in Boosted._fields))
        correction.check()
        new = cls(features, correction, *(arrays[field.name] for field in fields(cls)[2:]))
        shape = (features.size, len(correction.offsets))
        if (
            new.answers.shape != shape
            or new.given.shape != shape[:1]
            or not new.errors.shape == new.centre.shape == shape[1:]
        ):
            raise ValueError("its answers do not fit its rows")
        parts = features.compact.points, new.centre, new.directions, new.reach, new.unique, new.errors, new.curve
        if (
            features.encoder is None
            or features.points.dtype != np.float32
            or not all(np.isfinite(part).all() for part in parts)
        ):
            raise ValueError("some of its numbers are missing")
        new.predict(_take(features.encoded, slice(1)), 0)  # Any other arrays that do not fit fail here.
        return new

    def _predict(self, rows: Encoded, unknown: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        vote, inputs, nearest = self._votes.gather(rows)
        answers = self.centre + vote + self.correction(inputs)
        # A line runs on for ever, but no answer may be more extreme than those of the fitted rows.
        answers = np.interp(answers, *self.curve) if self.curve.size else answers.clip(*self._bounds)
        if not nearest.size:
            linked = self._votes.linked(rows)
            return np.where(linked[:, None], answers, np.nan), linked.astype(float)
        # These distances are among the encoded rows, since a projection can hide how far away a row is.
        near, distances = measure(rows.points, self.features.points, nearest, np.arange(len(answers)))
        familiarity = np.sqrt(self.reach / np.maximum(distances[:, 0], self.reach, dtype=np.float64)).clip(1e-6)
        answers = unknown + familiarity[:, None] * (answers - unknown)
        self._recall(answers, rows, near, distances <= 1e-9 * self.reach)
        return answers, familiarity

    def _recall(self, answers: np.ndarray, rows: Encoded, near: np.ndarray, same: np.ndarray) -> None:
        """Give a copy of a fitted row that row's answers. Where copies are common, one's label says less of another."""
        for theirs, ours in zip(self.features.encoded.links, rows.links, strict=True):
            same &= theirs[near] == ours[:, None]
        same &= np.isfinite(self.answers[near, 0])
        asking, places = np.nonzero(same)
        flags = (
            self.features.gap_flags(_take(*pair)) for pair in ((rows, asking), (self.features.encoded, near[same]))
        )
        same[asking, places] = np.equal(*flags).all(axis=1)
        unlabelled = (same & ~self.given[near]).any(axis=1)
        same[unlabelled] &= ~self.given[near[unlabelled]]
        copies = np.flatnonzero(same.any(axis=1))
        theirs = np.mean(self.answers[near[copies]], axis=1, where=same[copies, :, None])
        answers[copies] += np.where(unlabelled[copies], 1, self.unique)[:, None] * (theirs - answers[copies])

    @cached_property
    def _votes(self) -> Votes:
        return Votes(self.features, self.answers - self.centre, self.axes, self.directions, self.apart)

    @cached_property
    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return np.nanmin(self.answers, axis=0), np.nanmax(self.answers, axis=0)


def _take(rows: Encoded, chosen: np.ndarray | slice) -> Encoded:
    return Encoded(rows.points[chosen], rows.gaps[chosen], [codes[chosen] for codes in rows.links])


def _axes(features: Features) -> np.ndarray:
    """All columns of the points. Where they are too many, the components stand for all but the named ones."""
    if (width := features.points.shape[1]) <= MOST_AXES:
        return np.arange(width)
    named = [np.r_[block.axes] for block in features.blocks if block.kind in ("number", "category")]
    return np.concatenate([np.arange(0), *named])[: 2 * MOST_AXES]


def _peers(answers: np.ndarray, given: np.ndarray) -> np.ndarray:
    """The rows whose answers rest on no label of their own, as a new row's will. Where they are few, all rows."""
    known = np.isfinite(answers[:, 0])
    return np.flatnonzero(known & ~given if (known & ~given).sum() >= given.sum() else known)


def _examples(centred: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some of the `rows`, and how many each stands for. Those with rare answers, such as the top, are all kept."""
    count = min(MOST_ROWS, max(MOST_ROWS // 5, 200 * MOST_ROWS // centred.shape[1]))  # Fewer for many classes.
    if len(rows) <= count:
        return rows, np.ones(len(rows))
    sizes = np.square(centred[rows]).sum(axis=1)
    chances = np.minimum(count / 2 * (1 / len(rows) + sizes / (sizes.sum() or 1)), 1)
    drawn = np.random.default_rng(0).random(len(rows)) < chances
    return rows[drawn], 1 / chances[drawn]


def _reach(features: Features, distances: np.ndarray) -> float:
    """The squared radius of the widest neighbourhoods. Copies have none, so a twentieth of the table is the least."""
    some = sample_rows(features.size, 100).astype(np.int32)
    widths = measure(features.points[some], features.points, np.tile(some, (len(some), 1)), np.arange(len(some)))
    return float(max(np.quantile(distances[:, -1], 0.95), np.median(widths.distances[:, -1]) / 20**2)) or 1.0
