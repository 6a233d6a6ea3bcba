"""Which seeds account for a node's score."""

from dataclasses import dataclass

import numpy as np

from propagule.engine.protocol import Engine
from propagule.engine.threads import spans
from propagule.published.pagerank import pagerank
from propagule.ranking.walks import Terrain

# Seeds that are named for each node.
NAMED = 5
# Enough steps to give the shares of PageRank, at its usual damping, to about two digits.
STEPS = 20
# Nodes that are explained together.
PANEL = 16


@dataclass(frozen=True, eq=False)
class Explainer:
    """Splits the PageRank that arrives at a node by the seed that it left, where seeds start it at `strengths`."""

    engine: Engine
    seeds: np.ndarray
    strengths: np.ndarray
    damping: float = 0.85

    def shares(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The node, seed and share of the largest few contributions to each of `rows`, largest first.

        (D ÷ damping − W)⁻¹ is symmetric, so one walk from a node gives what every seed sends to it.
        """
        count = min(NAMED, len(self.seeds))
        best, shares = np.empty((len(rows), count), np.int64), np.empty((len(rows), count))
        for panel in spans(len(rows), PANEL):
            parts = self._arrivals(rows[panel]).T * self.strengths
            totals = parts.sum(axis=1, keepdims=True)
            best[panel] = np.argsort(-parts, axis=1, kind="stable")[:, :count]
            shares[panel] = np.take_along_axis(parts, best[panel], axis=1) / np.where(totals > 0, totals, 1)
        kept = shares > 0
        return rows[np.nonzero(kept)[0]], self.seeds[best[kept]], shares[kept]

    def _arrivals(self, rows: np.ndarray) -> np.ndarray:
        """A row for each seed and a column for each of `rows`."""
        terrain, parts = Terrain(self.engine, self.engine), self.engine.components
        sources = terrain.block(rows, np.eye(len(rows)))
        arrivals = terrain.walk(sources, self.damping, STEPS)[self.seeds].clip(0).astype(np.float64)
        far = ~arrivals.any(axis=0) & np.isin(parts[rows], parts[self.seeds])
        if far.any():
            exact, _ = pagerank(self.engine, sources[:, far].astype(np.float64), self.damping)
            arrivals[:, far] = exact[self.seeds] / terrain.degrees[self.seeds]
        return arrivals
