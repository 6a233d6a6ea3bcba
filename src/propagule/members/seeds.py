"""The seeds of a ranking, as rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from propagule.errors import InputError
from propagule.graph.graph import Graph
from propagule.ids import few

Weighted = tuple[np.ndarray, np.ndarray]  # Rows, and their weights.


@dataclass(frozen=True, eq=False)
class Seeds:
    """The `rows` of the seeds and of the `negatives`, known not to belong. The largest of each one's weights is 1.

    Seeds that `may_be_wrong` spread less where they do not fit the rest.
    """

    rows: np.ndarray
    weights: np.ndarray
    negatives: np.ndarray
    negative_weights: np.ndarray
    may_be_wrong: bool = True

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

    @property
    def doubted(self) -> bool:
        """Whether the seeds are to be judged. A single one has no others to be judged by."""
        return self.may_be_wrong and len(self.rows) > 1

    def absent(self, graph: Graph) -> np.ndarray:
        """The rows that are not of the seeds' kind: the other side of a bipartite graph."""
        if graph.sides is None:
            return np.empty(0, int)
        return np.flatnonzero(~np.isin(graph.sides, graph.sides[self.rows]))
