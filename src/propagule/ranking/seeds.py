"""Seeds and negatives, as row numbers with weights."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from propagule.errors import InputError
from propagule.ids import few

Weighted = tuple[np.ndarray, np.ndarray]  # Rows, and their weights.

# All negatives together weigh at most this share of the seeds, or those beside the group would cancel it.
NEGATIVE_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Seeds:
    """The `rows` of the seeds and of the `negatives`, known not to belong. The largest of each one's weights is 1."""

    rows: np.ndarray
    weights: np.ndarray
    negatives: np.ndarray
    negative_weights: np.ndarray

    @classmethod
    def of(cls, nodes: pd.Index, seeds: Weighted, negatives: Weighted) -> "Seeds":
        """Check that no seed is a negative, and scale the weights."""
        if len(both := np.intersect1d(seeds[0], negatives[0])):
            raise InputError(f"Some nodes are both seeds and negatives: {few(nodes[both])}. Keep each in one list.")
        return cls(seeds[0], seeds[1] / seeds[1].max(), negatives[0], negatives[1] / negatives[1].max(initial=0))

    @property
    def marked(self) -> np.ndarray:
        """The seeds and then the negatives."""
        return np.r_[self.rows, self.negatives]

    def strengths(self, trust: np.ndarray) -> np.ndarray:
        """How strongly each marked node spreads: a seed by weight × trust, and a negative like a seed, reversed."""
        strengths = self.weights * trust
        strengths /= strengths.max()
        against = min(strengths.mean(), NEGATIVE_SHARE * strengths.sum() / max(self.negative_weights.sum(), 1))
        return np.r_[strengths, -against * self.negative_weights]
