"""The member that models each class as a Gaussian."""

from functools import partial

import numpy as np

from propagule.engine.blocks import fill
from propagule.engine.sampling import sample_rows
from propagule.engine.softmax import softmax, standardised
from propagule.graph.views import View
from propagule.members.consensus import Consensus
from propagule.members.flow import levelled, typical_contrast
from propagule.members.labels import Labels
from propagule.members.member import Member, Rows

# Rows that are enough to place the classes' means, in all and for each class.
SAMPLE, SAMPLE_PER_CLASS = 8000, 20
ROUNDS = 8
# The share of the mean variance that is added to every direction.
SHRINKAGE = 0.3


class Mixture(Member):
    """One Gaussian a class with a common covariance, fitted to labelled and unlabelled rows alike.

    It finds classes that overlap too much to leave a gap in the graph. Scores are log-likelihoods.
    """

    def __init__(self, view: View, labels: Labels, prior: float = 1.0) -> None:
        super().__init__(view, labels, prior)
        count = max(SAMPLE, SAMPLE_PER_CLASS * labels.targets.shape[1])
        self.rows = np.union1d(sample_rows(len(view.points), count), labels.rows)
        self.places = np.searchsorted(self.rows, labels.rows)
        self.centre = view.points[self.rows].mean(axis=0)
        self.sample = view.points[self.rows] - self.centre
        self.scatter = (self.sample.T @ self.sample).astype(np.float64)
        self.consensus = None if view.neighbours is None else Consensus(view.neighbours, labels)

    def predict(self, labels: Labels, rows: Rows) -> np.ndarray:
        shares = softmax(3 * standardised(self._start(labels)))
        slopes, offsets = self._discriminant(labels.imposed(shares, self.places))
        for _ in range(ROUNDS - 1):
            shares = fill(shares, partial(self._shares, slopes, offsets))
            slopes, offsets = self._discriminant(labels.imposed(shares, self.places))
        slopes, offsets = slopes - slopes.mean(axis=1, keepdims=True), offsets - offsets.mean()
        typical = typical_contrast(self.sample @ slopes + offsets, Labels(self.places, labels.targets, labels.weights))
        points, offsets = self.view.points[rows], offsets - self.centre @ slopes
        scores = fill(np.empty((len(points), len(offsets)), np.float32), lambda part: points[part] @ slopes + offsets)
        return levelled(scores, typical)

    def _start(self, labels: Labels) -> np.ndarray:
        """The consensus on the rows' neighbour graph or, where they have none, the direction of each class's mean."""
        if self.consensus is not None:
            return self.consensus.predict(labels, self.rows)
        means = (labels.targets * labels.weights[:, None]).T @ self.sample[self.places] / labels.counts[:, None]
        return self.sample @ (means - means.mean(axis=0)).T

    def _shares(self, slopes: np.ndarray, offsets: np.ndarray, part: slice) -> np.ndarray:
        return softmax(2 * (self.sample[part] @ slopes + offsets))

    def _discriminant(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.einsum("ij->j", shares) + 1e-6
        means = (shares.T @ self.sample / sizes[:, None]).astype(np.float64)
        within = self.scatter - (means.T * sizes) @ means
        ridge = (SHRINKAGE * max(np.trace(within), 0) + 1e-4 * np.trace(self.scatter)) / len(within) or 1.0
        slopes = np.linalg.solve(within + ridge * np.eye(len(within)), means.T) * len(shares)
        return slopes.astype(np.float32), -np.einsum("ij,ji->i", means, slopes).astype(np.float32) / 2
