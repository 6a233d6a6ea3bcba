"""Principal components, from a sample of the rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from propagule.engine.sampling import sample_rows
from propagule.engine.threads import parallel_map, serial_blas, spans

# Rows that fix the leading hundred or so directions well enough for any use here.
SAMPLE = 10_000
# Sparse columns are mostly rare words, which a small sample would miss.
SPARSE_SAMPLE = 200_000


@dataclass(frozen=True, eq=False)
class Projection:
    """A map onto orthonormal `axes`, one a column, in falling order of the `variances` along them."""

    axes: np.ndarray
    centre: np.ndarray
    variances: np.ndarray

    def __call__(self, points: Any) -> np.ndarray:
        result = np.empty((points.shape[0], self.axes.shape[1]), np.float32)
        offset = self.centre @ self.axes

        def project(rows: slice) -> None:
            np.subtract(points[rows] @ self.axes, offset, out=result[rows])

        with serial_blas():
            parallel_map(project, spans(len(result), 4096))
        return result


def principal_components(points: Any, count: int) -> Projection:
    """At most `count` leading components of dense or sparse float32 points."""
    is_sparse = sparse.issparse(points)
    sample = points[sample_rows(points.shape[0], SPARSE_SAMPLE if is_sparse else SAMPLE)]
    size, width = sample.shape
    count = min(count, size, width)
    centre = np.asarray(sample.mean(axis=0, dtype=np.float64), np.float32).ravel()
    if not is_sparse:
        sample -= centre
    if is_sparse or width > 1024:
        basis = _leading_subspace(sample, centre if is_sparse else np.zeros_like(centre), min(count + 16, size, width))
        reduced = sample @ basis
        reduced -= reduced.mean(axis=0)
        variances, turn = np.linalg.eigh((reduced.T @ reduced).astype(np.float64))
        axes = basis @ turn.astype(np.float32)
    else:
        variances, axes = np.linalg.eigh((sample.T @ sample).astype(np.float64))
    axes = np.ascontiguousarray(axes[:, ::-1][:, :count], np.float32)
    return Projection(axes, centre, np.maximum(variances[::-1][:count], 0) / size)


def _leading_subspace(sample: Any, centre: np.ndarray, count: int) -> np.ndarray:
    """Subspace iteration on the covariance, which is never formed (Halko, Martinsson and Tropp)."""
    from scipy.linalg import lu, qr

    basis = np.random.default_rng(0).standard_normal((sample.shape[1], count), np.float32)
    for _ in range(4):
        image = sample @ basis - centre @ basis
        basis = lu(sample.T @ image, permute_l=True, check_finite=False)[0]
    return np.ascontiguousarray(qr(basis, mode="economic", check_finite=False)[0])
