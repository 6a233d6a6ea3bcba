"""Principal components, from a sample of the rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from propagule.engine.rows import SparseRows
from propagule.engine.sampling import sample_rows
from propagule.engine.threads import parallel_map, serial_blas, spans

# Rows that fix the leading hundred or so directions well enough for any use here.
SAMPLE = 10_000
# Sparse columns are mostly rare words, which a small sample would miss.
SPARSE_SAMPLE = 200_000
# Rounds of subspace iteration, and the further axes that are carried along to speed up its convergence.
ROUNDS, SPARE = 4, 16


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
        squares, axes = leading_axes(sample, count, ROUNDS, centre if is_sparse else None)
    else:
        squares, axes = (found[..., ::-1] for found in np.linalg.eigh((sample.T @ sample).astype(np.float64)))
    return Projection(np.ascontiguousarray(axes[:, :count], np.float32), centre, np.maximum(squares[:count], 0) / size)


def leading_axes(
    points: Any, count: int, rounds: int, centre: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` largest squared singular values of `points` less any `centre`, and their right vectors as columns.

    This is subspace iteration (Halko, Martinsson and Tropp). Values that float32 cannot resolve have zeros for both.
    """
    forth, back = (
        SparseRows.of(sparse.csr_array(way)).product if sparse.issparse(way) else way.__matmul__
        for way in (points, points.T)
    )
    axes = np.random.default_rng(0).random((points.shape[1], min(count + SPARE, *points.shape)), np.float32) - 0.5
    for _ in range(rounds):
        image = forth(axes) if centre is None else forth(axes) - centre @ axes
        image = image @ _orthonormaliser(image, 1e-13)[1]
        # The image of centred points sums to 0, so that the centre drops out on the way back, but for rounding.
        axes = back(image) if centre is None else back(image) - np.outer(centre, image.sum(axis=0))
    squares, turn = _orthonormaliser(axes, 1e-8)
    return squares[:count], axes @ turn[:, :count]


def _orthonormaliser(block: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The falling eigenvalues of BᵀB, and T for which B T is orthonormal. Any under `least` of the first become 0."""
    precise = block.astype(np.float64)
    squares, turn = (found[..., ::-1] for found in np.linalg.eigh(precise.T @ precise))
    kept = squares > least * squares[0]
    return squares * kept, (turn / np.sqrt(np.where(kept, squares, np.inf))).astype(np.float32)
