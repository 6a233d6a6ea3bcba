"""Gaussian process regression with a sum of kernels (Rasmussen and Williams, 2006, chapters 2 and 5).

Each view gives three kernels: a linear one, one that adds up a broken line in each column, and a smooth one in all
columns together. Their variances, and that of the noise, are those that make the values likeliest.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from propagule.engine.sampling import sample_rows
from propagule.engine.threads import parallel_map, spans
from propagule.graph.views import View
from propagule.members.labels import Labels
from propagule.members.member import Member, Rows
from propagule.members.ridge import landmarks_of
from propagule.neighbours.nearest import squared_norms

# Labels that the kernels use, and those of them that choose the variances. The cost grows as their cube.
MOST_LANDMARKS, MOST_TUNING = 1500, 300
# The quantiles at which a column's line may bend. With more columns than this that have any, no line does.
KNOTS, MOST_BENT = np.linspace(0.01, 0.99, 8), 48
# The variances have gamma priors of these shapes. The kernels' means add up to 1, and NOISE is the noise's.
KERNEL_SHAPE, NOISE_SHAPE, NOISE = 0.3, 1.0, 0.3


class GaussianProcess(Member):
    """Learns one column of targets, of variance about 1, from its own view and those `beside` it, all dense."""

    def __init__(self, view: View, labels: Labels, prior: float = 1.0, beside: Sequence[View] = ()) -> None:
        super().__init__(view, labels, prior)
        self.views, self.chosen = [view, *beside], landmarks_of(labels, MOST_LANDMARKS)
        self.kernels = [Kernels(each.points, labels.rows[self.chosen]) for each in self.views]
        count = 3 * len(self.views)
        self.expected = np.append(np.full(count, 1 / count), NOISE)
        self.variances = self.expected

    @property
    def credit(self) -> dict[str, float]:
        shares = self.variances[:-1].reshape(-1, 3).sum(axis=1) / self.variances[:-1].sum()
        names = np.array([view.name for view in self.views])
        return {view.name: float(shares[names == view.name].sum()) for view in self.views}

    def predict(self, labels: Labels, rows: Rows) -> np.ndarray:
        return self.predict_points(labels, *(view.points[rows] for view in self.views))

    def predict_points(self, labels: Labels, *points: np.ndarray) -> np.ndarray:
        """Scores for any rows, given in the columns of each view."""
        return self._scores(points, np.linalg.solve(self._system(labels), labels.centred()[self.chosen]))

    def cross_predict(self, labels: Labels, folds: np.ndarray) -> np.ndarray:
        """This also chooses the variances."""
        self._tune(labels)
        inverse, held = _inverted(self._system(labels))[0], labels.centred()
        coefficients = inverse @ held[self.chosen]
        held[self.chosen] -= coefficients / np.diag(inverse)[:, None]
        others = np.delete(np.arange(len(held)), self.chosen)
        held[others] = self._scores([view.points[labels.rows[others]] for view in self.views], coefficients)
        return held

    def _covariance(self, points: Sequence[np.ndarray]) -> np.ndarray:
        """With the landmarks. The 1 leaves the mean free."""
        parts = zip(self.kernels, points, self.variances[:-1].reshape(-1, 3).astype(points[0].dtype), strict=True)
        return np.asarray(sum((np.tensordot(variances, kernels(own), 1) for kernels, own, variances in parts), 1))

    def _scores(self, points: Sequence[np.ndarray], coefficients: np.ndarray) -> np.ndarray:
        scores = np.empty((len(points[0]), 1), np.float32)

        def score(part: slice) -> None:
            scores[part] = self._covariance([own[part] for own in points]) @ coefficients.astype(np.float32)

        parallel_map(score, spans(len(scores), 256))
        return scores

    def _system(self, labels: Labels) -> np.ndarray:
        noise = self.variances[-1] / np.maximum(labels.weights[self.chosen], 1e-9)
        return self._covariance([kernels.landmarks for kernels in self.kernels]) + np.diag(noise)

    def _tune(self, labels: Labels) -> None:
        """Maximise the marginal likelihood times the prior, over the logarithms of the variances."""
        ranked = np.argsort(labels.targets[self.chosen, 0], kind="stable")
        some = ranked[np.linspace(0, len(ranked) - 1, min(len(ranked), MOST_TUNING)).round().astype(int)]
        values, weights = labels.centred()[self.chosen[some], 0], labels.weights[self.chosen[some]]
        grams = [kernels(kernels.landmarks[some])[:, :, some] for kernels in self.kernels]
        parts = np.concatenate([*grams, np.diag(1 / np.maximum(weights, 1e-9))[None]]).reshape(-1, len(some) ** 2)
        shapes = np.append(np.full(len(parts) - 1, KERNEL_SHAPE), NOISE_SHAPE)

        def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
            variances = np.exp(x)
            inverse, roots = _inverted(1 + (variances @ parts).reshape(len(some), -1))
            solved, relative = inverse @ values, variances / self.expected
            # The noise of a doubted label is no reason to prefer a smaller variance.
            value = values @ solved / 2 + np.log(roots * np.sqrt(np.maximum(weights, 1e-9))).sum()
            gradient = variances * (parts @ (inverse - np.outer(solved, solved)).ravel()) / 2
            value -= (len(some) - weights.sum()) * x[-1] / 2
            gradient[-1] -= (len(some) - weights.sum()) / 2
            return value - shapes @ (x - relative), gradient - shapes * (1 - relative)

        bounds, options = [(-8, 4)] * len(parts), {"ftol": 2e-4, "maxiter": 25}
        found = minimize(loss, np.log(self.variances), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        self.variances = np.exp(found.x)


def _inverted(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of a positive definite matrix, and the diagonal of its Cholesky factor."""
    factor = np.linalg.cholesky(matrix)
    half = lapack.dtrtri(factor.T)[0]
    return half @ half.T, np.diag(factor)


class Kernels:
    """The linear, additive and Matérn 3/2 kernels between any points and the `rows` of `points`.

    They have the precision of the points. The `landmarks` are float64, so that the matrix among them can be factorised.
    """

    def __init__(self, points: np.ndarray, rows: np.ndarray) -> None:
        self.landmarks = points[rows].astype(np.float64)
        sample = np.sort(points[sample_rows(len(points), 5000)].T).T.astype(np.float64)
        self.centre, variances = sample.mean(axis=0), sample.var(axis=0)
        self.scale = variances.sum() ** 0.5 or 1.0
        knots = sample[(KNOTS * (len(sample) - 1)).round().astype(int)]
        bent = np.flatnonzero(np.count_nonzero(np.diff(knots, axis=0), axis=0) > 2)
        self.bent = bent if len(bent) <= MOST_BENT else bent[:0]
        self.knots = knots[:, self.bent]
        # Ramps between the knots, scaled as the steps of a random walk, and together as wide as their column.
        self.slopes = 1 / np.sqrt(np.diff(self.knots, axis=0) + 1e-9 * self.scale)
        ramps = self._ramps(sample)
        self.middles = ramps.mean(axis=0)
        self.sizes = np.sqrt(variances[self.bent] / ramps.var(axis=0).sum(axis=0)) / self.scale
        self.known, self.known_lines = self._features(self.landmarks)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """An array of kernels × points × landmarks."""
        plain, lines = self._features(points)
        kernels = linear, additive, smooth = np.empty((3, len(points), len(self.known)), points.dtype)
        np.matmul(plain, self.known.T, linear, dtype=points.dtype)
        np.matmul(lines, self.known_lines.T, additive, dtype=points.dtype)
        np.multiply(linear, -3, smooth)
        smooth += 1.5 * squared_norms(plain).astype(points.dtype)[:, None]
        smooth += 1.5 * squared_norms(self.known).astype(points.dtype)
        distances = np.sqrt(np.abs(smooth, smooth), smooth)
        np.multiply(2 + 2 * distances, np.exp(-distances), smooth)
        return kernels

    def _ramps(self, points: np.ndarray) -> np.ndarray:
        return (np.clip(points[:, None, self.bent], self.knots[:-1], self.knots[1:]) - self.knots[:-1]) * self.slopes

    def _features(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lines = (self._ramps(points) - self.middles) * self.sizes
        return (points - self.centre) / self.scale, lines.reshape(len(points), self.slopes.size)
