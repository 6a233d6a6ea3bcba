"""The member of the committee that models each class as a Gaussian."""

import numpy as np

from propagule.engine.blocks import fill
from propagule.engine.sampling import sample_rows
from propagule.engine.softmax import softmax, standardised
from propagule.labelling.shown import Shown

# Rows that are enough to place the classes' means, in all and for each class.
SAMPLE, SAMPLE_PER_CLASS = 8000, 20
ROUNDS = 8
# The share of the mean variance that is added to every direction.
SHRINKAGE = 0.3


class Mixture:
    """One Gaussian a class with a common covariance, fitted to labelled and unlabelled rows alike.

    It finds classes that overlap too much to leave a gap in the graph.
    """

    def __init__(self, points: np.ndarray, labelled: np.ndarray, classes: int) -> None:
        self.points = points
        self.rows = np.union1d(sample_rows(len(points), max(SAMPLE, SAMPLE_PER_CLASS * classes)), labelled)
        self.places = np.searchsorted(self.rows, labelled)
        self.centre = points[self.rows].mean(axis=0)
        self.sample = points[self.rows] - self.centre
        self.scatter = (self.sample.T @ self.sample).astype(np.float64)

    def scores(self, shown: Shown, start: np.ndarray) -> np.ndarray:
        """Each row's log-likelihood in each class, after expectation-maximisation from the scores `start`."""
        shares = softmax(3 * standardised(start[self.rows]))
        slopes, offsets = self._discriminant(shown.imposed(shares, self.places))
        for _ in range(ROUNDS - 1):
            slopes, offsets = self._discriminant(shown.imposed(self._shares(slopes, offsets, shares), self.places))
        offsets -= self.centre @ slopes
        return fill(np.empty_like(start), lambda rows: self.points[rows] @ slopes + offsets)

    def _shares(self, slopes: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> np.ndarray:
        return fill(out, lambda rows: softmax(2 * (self.sample[rows] @ slopes + offsets)))

    def _discriminant(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.einsum("ij->j", shares) + 1e-6
        means = (shares.T @ self.sample / sizes[:, None]).astype(np.float64)
        within = self.scatter - (means.T * sizes) @ means
        ridge = (SHRINKAGE * max(np.trace(within), 0) + 1e-4 * np.trace(self.scatter)) / len(within) or 1.0
        slopes = np.linalg.solve(within + ridge * np.eye(len(within)), means.T) * len(shares)
        return slopes.astype(np.float32), -np.einsum("ij,ji->i", means, slopes).astype(np.float32) / 2
