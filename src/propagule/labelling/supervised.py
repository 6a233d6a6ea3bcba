"""The members of the committee that learn from the labelled rows alone. They see every column, and need no clusters."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from propagule.engine.blocks import fill, row_sums
from propagule.engine.sampling import sample_rows
from propagule.engine.softmax import softmax
from propagule.engine.threads import parallel_map, spans
from propagule.labelling.shown import Shown
from propagule.neighbours.nearest import squared_norms

# The noise variance of a trusted label in the regression, and what is added for one that is at even odds.
RIDGE, DOUBT = 0.05, 0.5
# The prior variances of a typical row's logit, and of an intercept.
LOGIT_VARIANCE, INTERCEPT_VARIANCE = 20.0, 2.0
# The logistic fit stops when its gradient has fallen by this factor, or after this many steps of at most this length.
TOLERANCE, MOST_STEPS, LONGEST_STEP = 1e-2, 30, 4.0


class Predictions(NamedTuple):
    """The two members' scores, and each row's squared distance to the nearest label in units of σ²."""

    regression: np.ndarray
    logistic: np.ndarray
    nearest: np.ndarray


class Supervised:
    """Logistic regression, and kernel ridge regression with k = exp(−d / σ), where σ² is a typical d² to a label.

    Both are sums over the labelled rows, so wide or sparse features cost no more than their inner products. `chosen`
    are the positions of the labels that they may use.
    """

    def __init__(self, points: Any, labelled: np.ndarray, chosen: np.ndarray) -> None:
        self.points, self.chosen = points, chosen
        landmarks = points[labelled[chosen]]
        # Distances from the labels' own centre do not cancel to noise. Sparse rows would fill up.
        self.centre = None if sparse.issparse(points) else landmarks.mean(axis=0)
        self.landmarks = landmarks if self.centre is None else landmarks - self.centre
        self.norms = squared_norms(self.landmarks)
        distances = self._distances(labelled[chosen])
        np.fill_diagonal(distances, 0)
        among_labels = float(distances.sum(dtype=np.float64)) / (len(chosen) * (len(chosen) - 1))
        to_others = float(np.median(self._distances(sample_rows(points.shape[0], 200))))
        # Labels that happen to lie together would make every other row an extreme one.
        self.scale = max(among_labels, to_others) or 1.0
        distances /= self.scale
        self.spread = distances.mean(axis=0)
        self.linear_gram = self._linear(distances)
        self.gram = np.exp(-np.sqrt(distances))

    def predict(self, shown: Shown, which: np.ndarray | slice) -> Predictions:
        """Fit to the labels that are `shown`, and score some rows."""
        rows = np.arange(self.points.shape[0])[which]
        weights = shown.weights[self.chosen]
        ridge = _fit_ridge(self.gram, shown.centred(shown.weights)[self.chosen], weights)
        logistic = _fit_logistic(self.linear_gram, shown.marks[self.chosen], weights)
        hidden = np.where(weights > 0, 0, np.inf).astype(np.float32)
        shape = len(rows), ridge.shape[1]
        found = Predictions(np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(len(rows), np.float32))

        def score(part: slice) -> None:
            distances = self._distances(rows[part]) / self.scale
            found.nearest[part] = (distances + hidden).min(axis=1)
            found.regression[part] = np.exp(-np.sqrt(distances)) @ ridge
            found.logistic[part] = self._linear(distances) @ logistic

        parallel_map(score, spans(len(rows), 512))
        return found

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        points = self.points[rows]
        if self.centre is None:
            distances = (points @ self.landmarks.T).toarray()
        else:
            points -= self.centre
            distances = points @ self.landmarks.T
        distances *= -2
        distances += self.norms
        distances += squared_norms(points)[:, None]
        return np.maximum(distances, 0, out=distances)

    def _linear(self, distances: np.ndarray) -> np.ndarray:
        """The prior covariance of logits. Centring squared distances twice gives the inner products of centred rows."""
        products = self.spread - distances
        products -= row_sums(products) / products.shape[1]
        return LOGIT_VARIANCE * products + INTERCEPT_VARIANCE


def _fit_ridge(gram: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The coefficients (K + Λ)⁻¹ y, scaled so that a clear answer has a root mean square of 2, like other members'."""
    used = np.flatnonzero(weights > 0)
    noise = RIDGE + DOUBT * (1 / np.minimum(weights[used], 1) - 1)
    system = gram[np.ix_(used, used)] + np.diag(noise.astype(np.float64))
    coefficients = np.zeros_like(targets)
    coefficients[used] = cho_solve(cho_factor(system, overwrite_a=True, check_finite=False), targets[used])
    return coefficients * np.float32(2 * np.sqrt(targets.shape[1]))


def _fit_logistic(gram: np.ndarray, marks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The coefficients a that minimise the weighted cross-entropy of softmax(K a) plus aᵀK a / 2.

    It takes conjugate gradients in the inner product that K defines, each with a Newton step along it.
    """
    coefficients, logits, direction, change, previous = (np.zeros_like(marks) for _ in range(5))
    energies: list[float] = []
    for _ in range(MOST_STEPS):
        shares = softmax(logits)
        gradient = weights[:, None] * (shares - marks) + coefficients
        image = _times(gram, gradient)
        energies.append(float(np.vdot(gradient, image)))
        if energies[-1] <= max(TOLERANCE**2 * energies[0], 1e-6):
            break
        keep = max(energies[-1] - float(np.vdot(previous, image)), 0) / energies[-2] if len(energies) > 1 else 0
        direction, change, previous = keep * direction - gradient, keep * change - image, gradient
        variances = row_sums(shares * (change - row_sums(shares * change)) ** 2)[:, 0]
        step = -np.vdot(gradient, change) / (weights @ variances + np.vdot(direction, change))
        step = np.clip(step, 0, LONGEST_STEP / np.abs(change).max())
        coefficients += step * direction
        logits += step * change
    return coefficients


def _times(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return fill(np.empty((len(left), right.shape[1]), right.dtype), lambda rows: left[rows] @ right)
