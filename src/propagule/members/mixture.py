"""The member that models each class as a Gaussian."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from propagule.engine.blocks import CACHED, FEWEST_ROWS, fill
from propagule.engine.sampling import sample_rows
from propagule.engine.softmax import softmax, standardised
from propagule.engine.threads import parallel_map, spans
from propagule.graph.views import View
from propagule.members.consensus import Consensus
from propagule.members.flow import levelled, thinned, typical_contrast
from propagule.members.labels import Labels
from propagule.members.member import Member, Rows

# Rows that are enough to place the classes' means, in all and for each class.
SAMPLE, SAMPLE_PER_CLASS = 8000, 20
# Rounds of expectation and maximisation, and the most shares (rows × classes) that all of them together work out.
ROUNDS, MOST_SHARES = 8, 16_000_000
# The share of the mean variance that is added to every direction.
SHRINKAGE = 0.3


class Mixture(Member):
    """One Gaussian a class with a common covariance, fitted to labelled and unlabelled rows alike.

    It finds classes that overlap too much to leave a gap in the graph. Scores are log-likelihoods, which are linear.
    """

    def __init__(self, view: View, labels: Labels, prior: float = 1.0) -> None:
        super().__init__(view, labels, prior)
        count = max(SAMPLE, SAMPLE_PER_CLASS * labels.targets.shape[1])
        self.rows = np.r_[labels.rows, np.setdiff1d(sample_rows(len(view.points), count), labels.rows, True)]
        self.centre = (points := view.points[self.rows]).mean(axis=0)
        points -= self.centre
        self.scatter = (points.T @ points).astype(np.float64)
        # A last column of ones carries the offsets into the logits, and the classes' sizes out of the sums.
        self.sample = np.column_stack([points, np.ones(len(points), np.float32)])
        self.consensus = None if view.neighbours is None else Consensus(view.neighbours, labels)

    def predict_each(self, batch: Sequence[Labels], rows: Sequence[Rows]) -> list[np.ndarray]:
        start = self._start(batch)
        lines = self._discriminants(batch, lambda part: 3 * standardised(np.stack([own[part] for own in start])))
        for _ in range(min(ROUNDS, MOST_SHARES // start[0].size) - 1):
            lines = self._discriminants(batch, partial(self._logits, 2 * lines))
        return [self._scores(*each) for each in zip(batch, lines, rows, strict=True)]

    def _start(self, batch: Sequence[Labels]) -> list[np.ndarray]:
        """The consensus on the rows' neighbour graph or, where they have none, the direction of each class's mean."""
        if self.consensus is not None:
            return self.consensus.predict_each(batch, [self.rows] * len(batch))
        known = self.sample[: len(batch[0].rows)]
        means = [(labels.targets.T * labels.weights) @ known / labels.counts[:, None] for labels in batch]
        return [self.sample @ (own - own.mean(axis=0)).T for own in means]

    def _logits(self, lines: np.ndarray, part: slice) -> np.ndarray:
        """Sets of labels × rows × classes."""
        logits = lines.reshape(-1, lines.shape[2]) @ self.sample[part].T
        return logits.reshape(*lines.shape[:2], -1).swapaxes(1, 2)

    def _discriminants(self, batch: Sequence[Labels], logits: Callable[[slice], np.ndarray]) -> np.ndarray:
        """One round of expectation and maximisation. For each set of labels and class: slopes, then an offset."""
        count, classes = batch[0].targets.shape

        def add_up(part: slice) -> np.ndarray:
            shares, known = softmax(logits(part)), slice(part.start, min(part.stop, count))
            for labels, own in zip(batch if known.start < count else [], shares, strict=False):
                labels.imposed(own, slice(known.stop - known.start), known)
            return shares.swapaxes(1, 2).reshape(len(batch) * classes, -1) @ self.sample[part]

        parts = spans(len(self.sample), max(2 * CACHED // (len(batch) * classes), FEWEST_ROWS))
        sums = np.sum(parallel_map(add_up, parts), axis=0, dtype=np.float64).reshape(len(batch), classes, -1)
        means = sums[:, :, :-1] / (sums[:, :, -1:] + 1e-6)
        within = self.scatter - sums[:, :, :-1].swapaxes(1, 2) @ means
        ridges = SHRINKAGE * np.einsum("bii->b", within).clip(0) + 1e-4 * (np.trace(self.scatter) or 1)
        within += ridges[:, None, None] / len(self.scatter) * np.eye(len(self.scatter))
        slopes = np.linalg.solve(within, means.swapaxes(1, 2)).swapaxes(1, 2) * len(self.sample)
        return np.concatenate([slopes, (means * slopes).sum(axis=2, keepdims=True) / -2], axis=2, dtype=np.float32)

    def _scores(self, labels: Labels, lines: np.ndarray, rows: Rows) -> np.ndarray:
        lines = lines - lines.mean(axis=0)
        free = np.delete(np.arange(len(self.sample)), np.flatnonzero(labels.weights))
        typical = typical_contrast((lines @ self.sample[thinned(free, len(lines))].T).T)
        points, slopes = self.view.points[rows], lines[:, :-1]
        offsets = lines[:, -1] - slopes @ self.centre
        scores = np.empty((len(points), len(lines)), np.float32)
        return fill(scores, lambda part: levelled(points[part] @ slopes.T + offsets, typical))
