"""Which members sit on the committee for a graph, and what they say when shown some of the labels."""

from dataclasses import dataclass

import numpy as np

from propagule.graph.compact import neighbour_edges
from propagule.graph.graph import Graph
from propagule.labelling.edge_members import blocks, consensus, nearby
from propagule.labelling.feature_members import Mixture, Regression
from propagule.labelling.given import Given
from propagule.labelling.shown import Shown, contrast

# What each member's weight is expected to be, and how far from that it may well lie.
PRIORS = {
    "consensus": (1.0, 0.25),
    "nearby": (0.1, 0.25),
    "blocks": (0.4, 0.25),
    "consensus of neighbours": (1.0, 0.7),
    "nearby neighbours": (0.5, 0.7),
    "mixture": (0.2, 0.7),
    "regression": (0.2, 0.7),
}
# Labels that the regression uses. Its cost grows as their cube.
MOST_LANDMARKS = 2000
# A node is far from the labels if it gets under this share of the mean flow, or lies this many σ² from the nearest.
FAINT, DISTANT = 0.03, 2.0
SAT = 1.0
KS = 2.0


@dataclass(frozen=True, eq=False)
class Opinions:
    """For some nodes, each member's `scores`, and a `familiarity` that falls from 1 to 0 far from every label."""

    scores: dict[str, np.ndarray]
    familiarity: np.ndarray


class Committee:
    """Holds the work that does not depend on which labels are shown. `order` lists the labels, class by class."""

    def __init__(self, graph: Graph, given: Given, order: np.ndarray) -> None:
        self.edges = graph.edges
        self.features = features = graph.features
        if features is not None:
            self.neighbours = neighbour_edges(graph)
            self.mixture = Mixture(features.compact.points, given.rows, len(given.classes))
            chosen = order[np.linspace(0, len(order) - 1, min(len(order), MOST_LANDMARKS)).round().astype(int)]
            self.regression = Regression(features.points, given.rows, chosen)

    def poll(self, shown: Shown, rows: np.ndarray) -> Opinions:
        """What the members make of `rows`."""
        scores, familiarity = {}, np.zeros(len(rows), np.float32)

        def hear(name: str, values: np.ndarray) -> None:
            scores[name] = _levelled(values, shown, rows)

        if self.edges is not None:
            start, reach = consensus(self.edges, shown)
            hear("consensus", start)
            hear("nearby", nearby(self.edges, shown))
            scores["blocks"] = blocks(self.edges, shown, start)[rows]
            familiarity = _familiarity(reach[rows])
        if self.features is not None:
            start, reach = consensus(self.neighbours, shown)
            hear("consensus of neighbours", start)
            hear("nearby neighbours", nearby(self.neighbours, shown))
            hear("mixture", self.mixture.scores(shown, start))
            fitted, distances = self.regression.scores(shown, rows)
            scores["regression"] = fitted * np.float32(KS * np.sqrt(fitted.shape[1]))
            within = _familiarity(reach[rows]) * DISTANT / np.maximum(distances, DISTANT)
            familiarity = np.maximum(familiarity, within)
        return Opinions(scores, familiarity)


def _levelled(scores: np.ndarray, shown: Shown, rows: np.ndarray) -> np.ndarray:
    """The `rows` of `scores` on a scale that all members share: about 1 at a typical node, and never over 2."""
    centred, sizes = contrast(scores)
    counted = sizes[:, 0] > 0
    counted[shown.rows[shown.weights > 0]] = False
    typical = sizes[counted].mean() if counted.any() else np.float32(1)
    return centred[rows] * ((1 + SAT) / (sizes[rows] + SAT * typical))


def _familiarity(reach: np.ndarray) -> np.ndarray:
    return np.sqrt(np.minimum(reach / FAINT, 1))
