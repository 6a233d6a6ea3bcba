"""Encode wide tables that are mostly zeros, such as word counts, without filling them in."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from propagule.engine.sampling import sample_rows
from propagule.tables.scaling import FAR, WIDE, InfiniteValueError

BAG_WIDTH = 2 * WIDE
MOSTLY_ZEROS = 0.1  # up to this share of filled cells, a wide table is a bag of things present
LARGEST_DENSE = 1 << 26  # cells; a fuller sparse matrix is treated like an array only up to this size


@dataclass(frozen=True)
class Bag:
    """Sparse columns, each with a weight. Counts are `damped` to their logarithms first."""

    weights: np.ndarray
    damped: bool = False

    @property
    def width(self) -> int:
        return len(self.weights)

    def apply(self, values: sparse.csr_array) -> sparse.csr_array:
        data = np.sign(values.data) * np.log1p(np.abs(values.data)) if self.damped else values.data
        data = np.clip(data * self.weights[values.indices], -FAR, FAR).astype(np.float32)
        points = sparse.csr_array((data, values.indices.copy(), values.indptr.copy()), shape=values.shape)
        points.eliminate_zeros()
        return points


def is_bag(values: np.ndarray | sparse.csr_array) -> bool:
    """Whether the table is better kept sparse."""
    rows, width = values.shape
    if isinstance(values, np.ndarray):
        sample = values[sample_rows(rows, 500)]
        return width >= BAG_WIDTH and np.count_nonzero(sample) <= MOSTLY_ZEROS * sample.size
    return width >= BAG_WIDTH and (values.nnz <= MOSTLY_ZEROS * rows * width or rows * width > LARGEST_DENSE)


def canonical(values: np.ndarray | sparse.csr_array) -> sparse.csr_array:
    """A private copy with one entry a cell, and gaps as zeros."""
    matrix = sparse.csr_array(values).astype(np.result_type(values.dtype, np.float32))
    matrix.sum_duplicates()
    infinite = np.flatnonzero(np.isinf(matrix.data))
    if len(infinite):
        raise InfiniteValueError(
            np.searchsorted(matrix.indptr, infinite[0], side="right") - 1, matrix.indices[infinite[0]]
        )
    np.nan_to_num(matrix.data, copy=False)
    matrix.eliminate_zeros()
    return matrix


def measured_columns(values: sparse.csr_array) -> list[int]:
    """The few columns of measurements in a table that is otherwise one-hot, if it is such a table."""
    counts = np.bincount(values.indices[values.data != 1], minlength=values.shape[1])
    columns = np.flatnonzero(counts).tolist()
    return columns if len(columns) < WIDE and counts.max() > values.shape[0] / 2 else []


def fit_bag(values: sparse.csr_array, metric: str) -> Bag:
    """Weigh counts by TF-IDF. Values that someone has already weighted keep their proportions."""
    rows, width = values.shape
    if metric == "auto" and np.all((values.data > 0) & (values.data == np.floor(values.data))):
        frequency = np.bincount(values.indices, minlength=width)
        return Bag(1 + np.log((1 + rows) / (1 + frequency)), damped=True)
    typical = np.median(np.abs(values.data[sample_rows(values.nnz, 10_000)])) if values.nnz else 1
    return Bag(np.full(width, 1 / float(typical)))


def unit_rows(points: sparse.csr_array) -> sparse.csr_array:
    """Rows of length 1. Empty rows get a last column to themselves, or they would be everyone's neighbours."""
    lengths = np.sqrt(points.astype(np.float64).power(2).sum(axis=1))
    points.data /= np.repeat(lengths, np.diff(points.indptr))
    return sparse.hstack([points, sparse.csr_array((lengths == 0)[:, None])], format="csr", dtype=np.float32)
