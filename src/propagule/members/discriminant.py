"""Fisher's discriminant between a few seeds and all other nodes, which shrinks the columns that seem irrelevant."""

import numpy as np

from propagule.graph.views import View
from propagule.members.labels import Labels
from propagule.members.member import Member, Rows

# λ, in units of the total variance of the columns that are relevant.
PENALTY = 0.12
# The prior chance that a column is relevant, if it is correlated with others and if not.
RELEVANT, LONE = 0.9, 0.02
# The prior variance of a relevant column's z-score, beyond the 1 that chance gives it.
SPREAD = 6.0


class Discriminant(Member):
    """Scores x by β · (x − μ), where β = (Σ + λ diag(1 ÷ v))⁻¹ δ.

    μ and Σ are those of the `sample` of nodes. δ leads to the mean of the seeds, whose target is 1, from μ or from the
    mean of the `negatives` (positions among the labels). v is a column's chance of being relevant, by its z-score in δ,
    times that z-score. A few seeds cannot tell that alone. But columns that a group shifts are
    thereby correlated with each other, so one that is correlated with none starts from a low chance.
    """

    def __init__(self, view: View, labels: Labels, prior: float, *, sample: np.ndarray, negatives: np.ndarray) -> None:
        super().__init__(view, labels, prior)
        points = view.points[sample].astype(np.float64)
        self.negatives, self.centre = negatives, points.mean(axis=0).astype(np.float32)
        points -= self.centre
        self.sample = sample
        self.covariance = points.T @ points / len(points)
        self.variances = np.diag(self.covariance) + 1e-9 * (self.covariance.max() or 1)
        squares = len(points) * self.covariance**2 / np.outer(self.variances, self.variances)
        np.fill_diagonal(squares, 0)
        # For an independent column the sum is χ², and this is five deviations above its mean.
        self.chances = np.where(squares.sum(axis=1) > len(squares) + 5 * np.sqrt(2 * len(squares)), RELEVANT, LONE)
        self.known = (view.points[labels.rows] - self.centre).astype(np.float64)

    def predict(self, labels: Labels, rows: Rows) -> np.ndarray:
        return self.predict_points(labels, self.view.points[rows])

    def predict_points(self, labels: Labels, points: np.ndarray) -> np.ndarray:
        """Scores for any rows in the view's columns, in deviations of the sample's."""
        return ((points - self.centre) @ self.coefficients(labels).astype(np.float32))[:, None]

    def cross_predict(self, labels: Labels, folds: np.ndarray) -> np.ndarray:
        """A hidden seed gets the score that all labels give to its place in the sample, so equal rows stay tied."""
        held, sample = self.predict(labels, labels.rows), self.view.points[self.sample]
        scale = np.sort(self.predict_points(labels, sample)[:, 0])
        for fold in np.unique(folds[labels.targets[:, 0] > 0]):
            hidden = (folds == fold) & (labels.targets[:, 0] > 0)
            points = np.vstack([sample, self.view.points[labels.rows[hidden]]])
            theirs, own = np.split(
                self.predict_points(labels.weighted(labels.weights * ~hidden), points)[:, 0], [len(sample)]
            )
            theirs.sort()
            below, upto = theirs.searchsorted(own - 1e-5), theirs.searchsorted(own + 1e-5)
            held[hidden, 0] = scale[np.minimum((below + upto) // 2, len(scale) - 1)]
        return held

    def coefficients(self, labels: Labels) -> np.ndarray:
        """β."""
        weights, against = labels.weights * labels.targets[:, 0], labels.weights[self.negatives]
        if not weights.any():
            return np.zeros(len(self.centre))
        count = weights.sum() ** 2 / (weights @ weights)
        # Negatives stand in for μ as far as they outnumber the seeds.
        shift = weights @ self.known / weights.sum() - against @ self.known[self.negatives] / (against.sum() + count)
        squares = count * shift**2 / self.variances
        against_relevance = np.sqrt(1 + SPREAD) * np.exp(-squares / 2 * SPREAD / (1 + SPREAD))
        room = np.maximum(squares, 1) ** 0.5 / (1 + against_relevance * (1 / self.chances - 1))
        beta = np.linalg.solve(self.covariance + np.diag(PENALTY * (room @ self.variances) / room), shift)
        return beta / (np.sqrt(max(beta @ self.covariance @ beta, 0)) or 1)
