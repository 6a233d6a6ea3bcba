"""The result of ranking."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Ranking:
    """`scores` are in the order of `nodes`, and higher is more like the seeds."""

    nodes: pd.Index
    scores: np.ndarray
    method: str
    seeds: np.ndarray  # The seeds' rows.
    candidates: np.ndarray  # True for the nodes that get a rank.
    trust: Mapping[Hashable, float] = field(default_factory=dict)

    def to_frame(self) -> pd.DataFrame:
        """Every node, best candidate first. Equal scores share a rank. Seeds and unreached nodes come last."""
        order = np.lexsort((-self.scores, ~self.candidates))
        scores = self.scores[order]
        places = np.arange(1, len(order) + 1)
        ranks = np.maximum.accumulate(np.where(np.r_[True, scores[1:] != scores[:-1]], places, 0))
        trust = np.full(len(order), np.nan)
        if self.trust:
            trust[self.seeds] = list(self.trust.values())
        return pd.DataFrame(
            {
                "node": self.nodes[order],
                "rank": pd.arrays.IntegerArray(ranks, ~self.candidates[order]),
                "score": scores,
                "trust": trust[order],
            }
        )
