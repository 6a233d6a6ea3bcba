"""The members of the committee that read features."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from propagule.engine.threads import each, spans
from propagule.graph.projection import sample_rows
from propagule.labelling.shown import Shown, softmax, standardised

# Rows that are enough to place the classes' means, in all and for each class.
SAMPLE, SAMPLE_PER_CLASS = 8000, 20
MIXTURE_ROUNDS = 8
# The share of the mean variance that is added to every direction.
SHRINKAGE = 0.3
# The noise variance of a trusted label, and what a wholly doubted one adds at even odds.
RIDGE, DOUBT = 0.05, 0.5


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
        logits = 3 * standardised(start[self.rows])
        for _ in range(MIXTURE_ROUNDS):
            slopes, offsets = self._discriminant(shown.imposed(softmax(logits), self.places))
            logits = self.sample @ (2 * slopes) + 2 * offsets
        return self.points @ slopes + (offsets - self.centre @ slopes)

    def _discriminant(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.einsum("ij->j", shares) + 1e-6
        means = (shares.T @ self.sample / sizes[:, None]).astype(np.float64)
        within = self.scatter - (means.T * sizes) @ means
        ridge = (SHRINKAGE * max(np.trace(within), 0) + 1e-4 * np.trace(self.scatter)) / len(within) or 1.0
        slopes = np.linalg.solve(within + ridge * np.eye(len(within)), means.T) * len(shares)
        return slopes.astype(np.float32), -np.einsum("ij,ji->i", means, slopes).astype(np.float32) / 2


class Regression:
    """Kernel ridge regression on the labels alone, with k = exp(−d / σ) and σ² the mean of d² between labels.

    It sees every encoded column, and needs no clusters. `chosen` are the positions of the labels that it may use.
    """

    def __init__(self, points: Any, labelled: np.ndarray, chosen: np.ndarray) -> None:
        self.points, self.chosen = points, chosen
        landmarks = points[labelled[chosen]]
        # Distances from the labels' own centre do not cancel to noise. Sparse rows would fill up.
        self.centre = None if sparse.issparse(points) else landmarks.mean(axis=0)
        self.landmarks = landmarks if self.centre is None else landmarks - self.centre
        self.norms = _squared_norms(self.landmarks)
        distances = self._distances(labelled[chosen])
        np.fill_diagonal(distances, 0)
        self.scale = float(distances.sum(dtype=np.float64)) / (len(chosen) * (len(chosen) - 1)) or 1.0
        self.gram = self._kernel(distances)

    def scores(self, shown: Shown, which: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """The scores of some rows, and their squared distances to the nearest label in units of σ²."""
        rows = np.arange(self.points.shape[0])[which]
        firmness = np.minimum(shown.weights[self.chosen], 1).astype(np.float64)
        used = np.flatnonzero(firmness > 0)
        system = self.gram[np.ix_(used, used)] + np.diag(RIDGE + DOUBT * (1 / firmness[used] - 1))
        # On the scale of the other members, where a clear answer has a root mean square of about 2.
        targets = shown.centred(shown.weights)[self.chosen[used]] * (2 * np.sqrt(shown.marks.shape[1]))
        coefficients = np.zeros((len(self.chosen), targets.shape[1]), np.float32)
        coefficients[used] = cho_solve(cho_factor(system, overwrite_a=True, check_finite=False), targets)
        hidden = np.where(firmness > 0, 0, np.inf).astype(np.float32)
        scores, nearest = np.empty((len(rows), targets.shape[1]), np.float32), np.empty(len(rows), np.float32)

        def predict(part: slice) -> None:
            distances = self._distances(rows[part])
            nearest[part] = (distances + hidden).min(axis=1) / self.scale
            scores[part] = self._kernel(distances) @ coefficients

        each(predict, spans(len(rows), 512))
        return scores, nearest

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        points = self.points[rows]
        if self.centre is None:
            distances = (points @ self.landmarks.T).toarray()
        else:
            points -= self.centre
            distances = points @ self.landmarks.T
        distances *= -2
        distances += self.norms
        distances += _squared_norms(points)[:, None]
        return np.maximum(distances, 0, out=distances)

    def _kernel(self, distances: np.ndarray) -> np.ndarray:
        np.sqrt(distances, out=distances)
        distances *= np.float32(-(self.scale**-0.5))
        return np.exp(distances, out=distances)


def _squared_norms(points: Any) -> np.ndarray:
    if sparse.issparse(points):
        return np.asarray(points.multiply(points).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", points, points)
