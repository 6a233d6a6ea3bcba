"""Label rows that were not in the table, from the answers for those that were."""

from typing import Any

import numpy as np
from scipy import sparse

from propagule.engine.sampling import sample_rows
from propagule.graph.features import Features
from propagule.neighbours.nearest import measure
from propagule.neighbours.space import Space

# Fitted rows that vote on a new one.
VOTERS = 10


def distributions_of(weights: np.ndarray) -> np.ndarray:
    """Rows that sum to 1. An empty one is spread evenly."""
    shares = np.array(weights, np.float64)
    shares[~shares.any(axis=1)] = 1
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def vote(features: Features, method: str, table: Any, distributions: np.ndarray) -> np.ndarray:
    """Average over each new row's neighbours, by inverse squared distance, so that a fitted row gets its own answer."""
    assert features.encoder is not None
    space = features.compact if method == "auto" else features.full
    points = features.encoder.transform(table)
    found = space.query(points).first(VOTERS)
    distances = found.distances.astype(np.float64)
    weights = 1 / (distances + 1e-9 * distances[:, -1:] + 1e-30)
    starts = np.arange(0, weights.size + 1, weights.shape[1])
    voters = sparse.csr_array((weights.ravel(), found.rows.ravel(), starts), (len(weights), len(distributions)))
    votes = distributions_of(voters @ distributions)
    kept = _familiarity(features.points, space, points, found.rows)[:, None]
    return kept * votes + (1 - kept) / votes.shape[1]


def _familiarity(points: Any, space: Space, queries: Any, nearest: np.ndarray) -> np.ndarray:
    """1 for a query within the neighbourhood of its nearest row, and then falling as 1 ÷ distance.

    It is measured among the encoded rows, since a projection can hide how far away a query is.
    """

    def farthest(origins: Any, rows: np.ndarray) -> np.ndarray:
        return measure(origins, points, rows, np.arange(len(rows))).distances[:, -1].astype(np.float64)

    closest = nearest[:, 0]
    reach = farthest(points[closest], space.neighbours.rows[closest, :VOTERS])
    # Copies of one row have no reach, so a twentieth of the table's width is the least.
    others = sample_rows(points.shape[0], 100).astype(np.int32)
    least = np.median(farthest(points[others], np.tile(others, (len(others), 1)))) / 20**2
    reach = np.maximum(reach, least or 1.0)
    return np.sqrt(reach / np.maximum(farthest(queries, nearest[:, :1]), reach)).clip(min=1e-6)
