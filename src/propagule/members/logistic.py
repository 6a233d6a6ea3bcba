"""Multinomial logistic regression, which tells similar classes apart best once labels are plenty."""

import numpy as np
from scipy.optimize import minimize

from propagule.engine.blocks import fill
from propagule.engine.softmax import softmax
from propagule.graph.views import View
from propagule.members.labels import Labels
from propagule.members.member import Member, Rows
from propagule.members.ridge import landmarks_of

# The prior variance of a typical row's logit.
VARIANCE = 10.0
# The labels that it learns from, and the steps of L-BFGS that it takes.
MOST_LABELS, STEPS = 20_000, 20


class Logistic(Member):
    """Minimises the weighted cross-entropy of softmax(x B + log n) plus a ridge on B, and gives x B.

    The columns x are dense and centred, and n counts the labels of each class.
    """

    def __init__(self, view: View, labels: Labels, prior: float = 1.0) -> None:
        super().__init__(view, labels, prior)
        self.chosen = landmarks_of(labels, MOST_LABELS)
        known = view.points[labels.rows[self.chosen]]
        self.centre = known.mean(axis=0)
        known = known - self.centre
        variances, axes = np.linalg.eigh((known.T @ known).astype(np.float64))
        self.penalty = variances.sum() / len(known) / VARIANCE or 1.0
        # In these coordinates the loss curves about equally in all directions, so that a few steps are enough.
        self.turn = (axes / np.sqrt(variances.clip(0) / labels.targets.shape[1] / 4 + self.penalty)).astype(np.float32)
        self.known = known @ self.turn

    def predict(self, labels: Labels, rows: Rows) -> np.ndarray:
        targets, weights = labels.targets[self.chosen], labels.weights[self.chosen, None]
        ridge, offsets = self.penalty * np.square(self.turn).sum(axis=0)[:, None], np.log1p(labels.counts)

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            slopes = flat.reshape(len(ridge), -1)
            shares = softmax(self.known @ slopes.astype(np.float32) + offsets)
            value = (ridge * slopes**2).sum() / 2 - np.log(np.einsum("ij,ij->i", shares, targets)) @ weights[:, 0]
            return float(value), (ridge * slopes + self.known.T @ (weights * (shares - targets))).ravel()

        best = minimize(
            loss, np.zeros(ridge.size * len(offsets)), jac=True, method="L-BFGS-B", options={"maxiter": STEPS}
        )
        slopes, points = self.turn @ best.x.reshape(len(ridge), -1).astype(np.float32), self.view.points[rows]
        return fill(
            np.empty((len(points), len(offsets)), np.float32), lambda part: (points[part] - self.centre) @ slopes
        )
