"""Which members sit on the committee for a graph, and what they say when shown some of the labels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from propagule.engine.blocks import fill
from propagule.engine.protocol import Engine
from propagule.engine.softmax import contrast
from propagule.graph.graph import Graph
from propagule.graph.views import neighbour_edges
from propagule.labelling.edge_members import blocks, consensus, nearby, smoothed
from propagule.labelling.given import Given
from propagule.labelling.mixture import Mixture
from propagule.labelling.shown import Shown
from propagule.labelling.supervised import Supervised

Listener = Callable[[str, np.ndarray], None]


class Seats(NamedTuple):
    """The weight that each member is expected to earn, and the standard deviation of that expectation."""

    expected: dict[str, float]
    leeway: float


# Given edges usually mean what they say, so little evidence should not move the blend far from the consensus.
NETWORK = Seats({"consensus": 0.85, "nearby": 0.05, "blocks": 0.3}, 0.25)
# Tables differ much more in which member suits them.
TABLE = Seats({"row consensus": 1.1, "row nearby": 0.3, "mixture": 0.35, "regression": 0.1, "logistic": 0.15}, 0.6)
# With both, the members that read features averaged along the edges lead.
BOTH = Seats(
    dict.fromkeys(NETWORK.expected | TABLE.expected, 0.05)
    | {"smoothed mixture": 0.6, "smoothed regression": 0.8, "smoothed logistic": 0.3},
    0.25,
)
# The block model has a rate for each pair of classes, which is too many to learn or to pay for beyond this.
MOST_BLOCKS = 100
# Labels that a regression uses. Its cost grows as their cube.
MOST_LANDMARKS = 2000
# A node is far from the labels if it gets under this share of the mean flow, or lies this many σ² from the nearest.
FAINT, DISTANT = 0.03, 2.0


class Committee:
    """Holds the work that does not depend on which labels are shown. `order` lists the labels, class by class."""

    def __init__(self, graph: Graph, given: Given, order: np.ndarray) -> None:
        self.edges, self.features = edges, features = graph.edges, graph.features
        classes = len(given.classes)
        seats = NETWORK if features is None else TABLE if edges is None else BOTH
        expected = {
            name: weight for name, weight in seats.expected.items() if name != "blocks" or classes <= MOST_BLOCKS
        }
        self.seats = Seats(expected, seats.leeway)
        if features is None:
            return
        chosen = order[np.linspace(0, len(order) - 1, min(len(order), MOST_LANDMARKS)).round().astype(int)]
        self.neighbours = neighbour_edges(graph)
        self.mixture = Mixture(features.compact.points, given.rows, classes)
        self.supervised = Supervised(features.points, given.rows, chosen)
        if edges is not None:
            points = graph.derived(smoothed, lambda: smoothed(edges, features.compact.points))
            self.smoothed_mixture = Mixture(points, given.rows, classes)
            self.smoothed_supervised = Supervised(points, given.rows, chosen)

    def poll(self, shown: Shown, rows: np.ndarray | slice, hear: Listener) -> np.ndarray:
        """Give `hear` each member's name and its scores for `rows`, one member at a time to save memory.

        Returns the familiarity of those rows, which falls from 1 to 0 far from every label.
        """
        views = []
        if self.edges is not None:
            views.append(self._poll_edges(self.edges, shown, rows, hear))
        if self.features is not None:
            views.append(self._poll_features(shown, rows, hear))
        if len(views) == 2:
            start, logistic, _ = self.smoothed_supervised.predict(shown, slice(None))
            hear("smoothed regression", start[rows])
            hear("smoothed logistic", logistic[rows])
            hear("smoothed mixture", _levelled(self.smoothed_mixture.scores(shown, start), shown, rows))
        return np.max(views, axis=0)

    def _poll_edges(self, edges: Engine, shown: Shown, rows: np.ndarray | slice, hear: Listener) -> np.ndarray:
        hear("nearby", _levelled(nearby(edges, shown), shown, rows))
        start, reach = consensus(edges, shown)
        if "blocks" in self.seats.expected and reach.any():
            hear("blocks", blocks(edges, shown, start, reach > 0)[rows])
        hear("consensus", _levelled(start, shown, rows))
        return _familiarity(reach[rows])

    def _poll_features(self, shown: Shown, rows: np.ndarray | slice, hear: Listener) -> np.ndarray:
        hear("row nearby", _levelled(nearby(self.neighbours, shown), shown, rows))
        start, reach = consensus(self.neighbours, shown)
        hear("mixture", _levelled(self.mixture.scores(shown, start), shown, rows))
        hear("row consensus", _levelled(start, shown, rows))
        regression, logistic, distances = self.supervised.predict(shown, rows)
        hear("regression", regression)
        hear("logistic", logistic)
        return _familiarity(reach[rows]) * DISTANT / np.maximum(distances, DISTANT)


def _levelled(scores: np.ndarray, shown: Shown, rows: np.ndarray | slice) -> np.ndarray:
    """The `rows` of `scores`, which is used up, on a common scale: about 1 at a typical node, and never over 2."""
    sizes = fill(np.empty((len(scores), 1), np.float32), lambda part: contrast(scores[part]), scores.shape[1])
    counted = sizes[:, 0] > 0
    counted[shown.rows[shown.weights > 0]] = False
    typical = sizes[counted].mean() if counted.any() else np.float32(1)
    picked = scores[rows]
    picked /= (sizes[rows] + typical) / 2
    return picked


def _familiarity(reach: np.ndarray) -> np.ndarray:
    return np.sqrt(np.minimum(reach / FAINT, 1))
