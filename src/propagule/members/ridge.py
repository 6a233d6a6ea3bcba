"""Ridge regression on a view's columns, linear or with a kernel, and its leave-one-out scores in closed form."""

from typing import Any

import numpy as np
from scipy import sparse

from propagule.engine.sampling import sample_rows
from propagule.engine.threads import parallel_map, spans
from propagule.graph.views import View
from propagule.members.labels import Labels
from propagule.members.member import Member, Rows
from propagule.neighbours.nearest import squared_norms

# Labels that the kernel uses. Its cost grows as their cube.
MOST_LANDMARKS = 1000


class _Ridge(Member):
    """Regresses the targets, less their mean, on some basis. Scores are in the unit of the targets."""

    def predict(self, labels: Labels, rows: Rows) -> np.ndarray:
        return self.predict_points(labels, self.view.points if isinstance(rows, slice) else self.view.points[rows])

    def predict_points(self, labels: Labels, points: Any) -> np.ndarray:
        """Scores for any rows in the view's columns."""
        coefficients = self._solve(labels.weights, labels.centred())[0].astype(np.float32)
        scores = np.empty((points.shape[0], coefficients.shape[1]), np.float32)
        parallel_map(
            lambda part: np.matmul(self._basis(points[part]), coefficients, scores[part]), spans(len(scores), 512)
        )
        return scores

    def cross_predict(self, labels: Labels, folds: np.ndarray) -> np.ndarray:
        """The mean is left out too, or each label would count against itself."""
        weights, centred = labels.weights, labels.centred()
        held = self._solve(weights, np.column_stack([centred, np.ones(len(weights))]), leave_out=True)[1]
        shifts = centred * (weights / np.maximum(weights.sum() - weights, 1e-9))[:, None]
        return (held[:, :-1] + held[:, -1:] * shifts).astype(np.float32)

    def _basis(self, points: Any) -> np.ndarray:
        raise NotImplementedError

    def _solve(self, weights: np.ndarray, targets: np.ndarray, leave_out: bool = False) -> tuple[np.ndarray, Any]:
        """The coefficients and, if asked for, each label's fitted values when it is left out."""
        raise NotImplementedError


class LinearRidge(_Ridge):
    """Minimises Σ wᵢ (yᵢ − β·xᵢ)² + λ |β|², for dense columns x that are centred on the labels."""

    # λ, in units of the mean squared length of a row.
    PENALTY = 4.0

    def __init__(self, view: View, labels: Labels, prior: float = 1.0) -> None:
        super().__init__(view, labels, prior)
        self.centre = np.average(view.points[labels.rows], axis=0, weights=labels.weights).astype(np.float32)
        self.known = self._basis(view.points[labels.rows]).astype(np.float64)
        sample = self._basis(view.points[sample_rows(len(view.points), 500)])
        self.penalty = self.PENALTY * float(np.mean(squared_norms(self.known if self.known.any() else sample))) or 1.0

    def _basis(self, points: np.ndarray) -> np.ndarray:
        return points - self.centre

    def _solve(self, weights: np.ndarray, targets: np.ndarray, leave_out: bool = False) -> tuple[np.ndarray, Any]:
        weighted = self.known * weights[:, None]
        inverse = np.linalg.inv(weighted.T @ self.known + self.penalty * np.eye(weighted.shape[1]))
        coefficients = inverse @ (weighted.T @ targets)
        if not leave_out:
            return coefficients, None
        leverage = np.einsum("ij,ij->i", weighted @ inverse, self.known)[:, None]
        return coefficients, (self.known @ coefficients - leverage * targets) / (1 - leverage)


class KernelRidge(_Ridge):
    """Kernel ridge regression with k = exp(−d ÷ σ), where σ² is a typical d² to a label.

    The columns may be sparse. Dense ones may each be multiplied by a `stretch`.
    """

    # The noise variance of a trusted label, and what is added for one that is at even odds.
    NOISE, DOUBT = 0.05, 0.5

    def __init__(self, view: View, labels: Labels, prior: float = 1.0, stretch: np.ndarray | None = None) -> None:
        super().__init__(view, labels, prior)
        self.stretch = stretch
        self.chosen = landmarks_of(labels, MOST_LANDMARKS)
        self.known = view.points[labels.rows]
        landmarks = self.known[self.chosen]
        # Distances from the labels' own centre do not cancel to noise. Sparse rows would fill up.
        self.centre = None if sparse.issparse(landmarks) else landmarks.mean(axis=0)
        self.landmarks = self._placed(landmarks)
        self.norms = squared_norms(self.landmarks)
        distances = self._distances(landmarks)
        np.fill_diagonal(distances, 0)
        among_labels = float(distances.sum(dtype=np.float64)) / max(distances.size - len(distances), 1)
        to_others = float(np.median(self._distances(view.points[sample_rows(view.points.shape[0], 200)])))
        # Labels that happen to lie together would make every other row an extreme one.
        self.scale = max(among_labels, to_others) or 1.0
        self.gram = np.exp(-np.sqrt(distances / self.scale))

    def _placed(self, points: Any) -> Any:
        points = points if self.centre is None else points - self.centre
        return points if self.stretch is None else points * self.stretch

    def _distances(self, points: Any) -> np.ndarray:
        points = self._placed(points)
        distances = (points @ self.landmarks.T).toarray() if self.centre is None else points @ self.landmarks.T
        distances *= -2
        distances += self.norms
        distances += squared_norms(points)[:, None]
        return np.maximum(distances, 0, out=distances)

    def _basis(self, points: Any) -> np.ndarray:
        return np.exp(-np.sqrt(self._distances(points) / self.scale))

    def _solve(self, weights: np.ndarray, targets: np.ndarray, leave_out: bool = False) -> tuple[np.ndarray, Any]:
        own = np.clip(weights[self.chosen].astype(np.float64), 1e-9, 1)
        system = self.gram + np.diag(self.NOISE + self.DOUBT * (1 / own - 1))
        if not leave_out:
            return np.linalg.solve(system, targets[self.chosen]), None
        inverse = np.linalg.inv(system)
        coefficients = inverse @ targets[self.chosen]
        held = np.empty(targets.shape)
        held[self.chosen] = targets[self.chosen] - coefficients / np.diag(inverse)[:, None]
        others = np.delete(np.arange(len(targets)), self.chosen)
        for part in spans(len(others), 2048):
            held[others[part]] = self._basis(self.known[others[part]]) @ coefficients.astype(np.float32)
        return coefficients, held


def landmarks_of(labels: Labels, count: int) -> np.ndarray:
    """The positions of at most `count` labels, spread evenly over the classes or the values."""
    if len(labels.rows) <= count:
        return np.arange(len(labels.rows))
    order = np.lexsort((labels.targets[:, 0], labels.targets.argmax(axis=1)))
    return np.sort(order[np.linspace(0, len(order) - 1, count).round().astype(int)])
