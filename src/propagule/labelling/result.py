"""The result of labelling."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Labelling:
    """Arrays are in the order of `nodes`, with one column for each of the `classes`."""

    nodes: pd.Index
    labels: np.ndarray
    classes: np.ndarray
    probabilities: np.ndarray
    confidence: np.ndarray
    scores: np.ndarray
    given: np.ndarray
    method: str
    trust: Mapping[Hashable, float] = field(default_factory=dict)

    def to_frame(self) -> pd.DataFrame:
        """Every node, in input order."""
        trust = np.full(len(self.nodes), np.nan)
        if self.trust:
            trust[self.given] = list(self.trust.values())
        return pd.DataFrame(
            {
                "node": self.nodes,
                "label": self.labels,
                "confidence": self.confidence,
                "given": self.given,
                "trust": trust,
            }
        )
