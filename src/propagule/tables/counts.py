"""Encode counts that measure amounts, such as the molecules of each gene in a cell.

In a bag of words a count mostly says that something is present. Here it says how much there is, as a share of a total
that tells only how deeply the row was sampled. So shares are taken, and their logarithms standardised, which lets the
few columns that mark a rare kind of row count. Each single cell is mostly sampling noise, which the leading principal
components leave behind. This is the usual preparation of single-cell data, with its usual constants.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from propagule.engine.sampling import sample_rows
from propagule.neighbours.projection import Projection, principal_components
from propagule.tables.sparse import BAG_WIDTH, canonical

TOTAL = 1e4  # What each row is made to sum to.
VARIABLE = 2000  # The columns that are kept: those that vary most for their mean.
MOST_DEVIATIONS = 10  # So that a column seen in one row does not make a component.
COMPONENTS = 30
LARGEST_LOG = 25  # No count has a greater logarithm.


@dataclass(frozen=True, eq=False)
class Counts:
    """The map from rows of counts, or of log(1 + count) if `logged`, to principal components."""

    logged: bool
    kept: np.ndarray
    factor: np.ndarray
    projection: Projection

    @property
    def width(self) -> int:
        return self.projection.axes.shape[1]

    def apply(self, values: sparse.csr_array) -> np.ndarray:
        return self.projection(_standardised(_shares(values, self.logged)[:, self.kept], self.factor))


def are_amounts(values: Any, from_anndata: bool) -> bool:
    """Whether a matrix holds counts of amounts: raw, rescaled by row, or as logarithms.

    A matrix `from_anndata` does if it can. Any other must show it: each row holds whole multiples of its
    smallest value, that smallest is common, as it is not among pixels, and repeats outnumber first occurrences.
    """
    if values.shape[1] < BAG_WIDTH:
        return False
    rows = values[sample_rows(values.shape[0], 200)]
    if rows.min() < 0 or np.isinf(rows.max()):
        return False
    sample = canonical(rows)
    if not 0 < sample.nnz < 0.9 * np.prod(sample.shape) or sample.data.min() == sample.data.max():
        return False
    if from_anndata:
        return True
    lengths = np.diff(sample.indptr)
    for data in [sample.data] + ([np.expm1(sample.data)] if sample.data.max() < LARGEST_LOG else []):
        units = data / np.minimum.reduceat(data, sample.indptr[:-1][lengths > 0]).repeat(lengths[lengths > 0])
        if np.mean(np.abs(units - np.round(units)) < 0.02) > 0.9:
            return bool(units.mean() > 2 and np.mean(units < 1.5) > 0.25)
    return False


def fit_counts(values: sparse.csr_array) -> Counts:
    """Learn the columns to keep, their scales and the components."""
    logged = bool(values.data.max() < LARGEST_LOG and np.any(values.data != np.floor(values.data)))
    shares = _shares(values, logged)
    kept = _most_variable(*_moments(shares))
    shares = shares[:, kept]
    deviations = np.sqrt(_moments(shares.log1p())[1])
    factor = np.divide(1, deviations, out=np.zeros(len(kept)), where=deviations > 1e-6).astype(np.float32)
    projection = principal_components(_standardised(shares, factor), COMPONENTS)
    unit = np.float32(np.sqrt(projection.variances.mean()) or 1)
    return Counts(logged, kept, factor, replace(projection, axes=projection.axes / unit))


def _shares(values: sparse.csr_array, logged: bool) -> sparse.csr_array:
    data = np.expm1(values.data.clip(0, LARGEST_LOG)) if logged else values.data.clip(0)
    shares = sparse.csr_array((data.astype(np.float32, copy=False), values.indices, values.indptr), values.shape)
    shares.data *= np.repeat(TOTAL / shares.sum(axis=1).clip(1e-20), np.diff(shares.indptr))
    return shares


def _standardised(shares: sparse.csr_array, factor: np.ndarray) -> sparse.csr_array:
    data = np.minimum(np.log1p(shares.data) * factor[shares.indices], MOST_DEVIATIONS)
    return sparse.csr_array((data, shares.indices, shares.indptr), shares.shape)


def _moments(values: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of each column."""
    rows, width = values.shape
    mean, square = (np.bincount(values.indices, data, width) / rows for data in (values.data, values.data**2))
    return mean, np.maximum(square - mean**2, 0)


def _most_variable(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The columns whose variance over their mean stands highest among the columns of like mean."""
    live = np.flatnonzero(variance > 0) if variance.any() else np.arange(len(mean))
    if len(live) <= VARIABLE:
        return live
    dispersion = pd.Series(np.log(variance[live] / mean[live]))
    alike = dispersion.groupby(pd.qcut(mean[live], 20, labels=False, duplicates="drop"), dropna=False)
    excess = (dispersion - alike.transform("median")).to_numpy()
    return np.sort(live[np.argsort(-excess, kind="stable")[:VARIABLE]])
