"""Merge the rows of a neighbour graph into small groups, which form a smaller graph of the same shape."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

# An edge's strength is w ÷ (dᵢ dⱼ) to this power. At 0 large groups snowball, and at ½ stray rows join classes up.
BALANCE = 0.25


class Groups(NamedTuple):
    """Row i is in the group `of[i]`. `weights` are summed over the edges between two groups, or within one."""

    of: np.ndarray
    weights: sparse.csr_array


def merged(weights: sparse.csr_array, count: int) -> Groups:
    """About `count` groups, by rounds in which each group joins its most strongly linked neighbour, as in Borůvka's.

    A round makes only the strongest of these joins, so a small cluster that lies apart stays a group of its own.
    """
    groups = np.arange(weights.shape[0], dtype=np.int32)
    while (size := weights.shape[0]) > count:
        ends, others = _strongest_links(weights)[:, : min(size - count, 2 * size // 3)]
        joins = sparse.csr_array((np.ones(len(ends), bool), (ends, others)), (size, size))
        left, joined = connected_components(joins, directed=False)
        if left > max(count, 0.9 * size):  # Most groups are whole components by now.
            break
        members = sparse.csr_array((np.ones(size, weights.dtype), (joined, np.arange(size, dtype=np.int32))))
        weights = members @ sparse.csr_array((weights.data, joined[weights.indices], weights.indptr), (size, left))
        groups = joined[groups]
    return Groups(groups, weights)


def _strongest_links(weights: sparse.csr_array) -> np.ndarray:
    """Two rows of ends: each node's strongest edge to another, listed once, and the strongest of them first."""
    size, lengths = weights.shape[0], np.diff(weights.indptr)
    scales = np.maximum(weights @ np.ones(size, weights.dtype), 1e-30) ** -BALANCE
    owners = np.repeat(np.arange(size, dtype=np.int32), lengths)
    strengths = weights.data * scales.take(weights.indices) * (owners != weights.indices)
    peaks = np.maximum.reduceat(strengths, weights.indptr[:-1][lengths > 0])
    best = np.flatnonzero(strengths == peaks.repeat(lengths[lengths > 0]))
    best = best[strengths[best] > 0]
    best = best[np.diff(owners[best], prepend=-1) > 0]
    ends, others = owners[best], weights.indices[best]
    choices = np.full(size, -1)
    choices[ends] = others
    once = (choices[others] != ends) | (ends < others)
    return np.array([ends[once], others[once]])[:, np.argsort(-(strengths[best] * scales[ends])[once], kind="stable")]
