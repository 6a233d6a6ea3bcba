"""What negatives say about columns.

Negatives that were drawn at random show what the rest is like. Those from a review of the top look like extreme seeds,
and learning against them would turn the ranking round. They show instead what tells false leads from true ones.
"""

from dataclasses import dataclass

import numpy as np

from propagule.graph.views import View
from propagule.members.forest import Forest
from propagule.members.labels import Labels
from propagule.members.member import Member, Rows

# The nodes on each side of a negative, in the ranking, that it is compared with.
PEERS = 2
# The weight of a negative until its place shows whether it is typical.
UNHEARD = 2.0**-30


class _MildForest(Forest):
    """Tries few splits. Confirmed leads were picked for some column, which greedy trees would then overrate."""

    TRIES = 4.0


class BackgroundForest(Member):
    """A forest on the labels that have a weight, so that the others do not change its random draws.

    The nodes that it learns from are to be ranked too, so each is scored by the trees that it was left out of.
    """

    def predict(self, labels: Labels, rows: Rows) -> np.ndarray:
        forest, used = self._forest(labels)
        scores, asked = forest.predict(used, rows), np.arange(len(self.view.points))[rows]
        there = np.flatnonzero(np.isin(asked, used.rows))
        order = np.argsort(used.rows, kind="stable")
        held = forest.cross_predict(used, np.zeros(len(order), int))
        scores[there] = held[order[np.searchsorted(used.rows[order], asked[there])]]
        return scores

    def predict_points(self, labels: Labels, points: np.ndarray) -> np.ndarray:
        """Scores for any rows in the view's columns."""
        forest, used = self._forest(labels)
        return forest.predict_points(used, points)

    def cross_predict(self, labels: Labels, folds: np.ndarray) -> np.ndarray:
        return self.predict(labels, labels.rows)

    def _forest(self, labels: Labels) -> tuple[Forest, Labels]:
        def build() -> tuple[Forest, Labels]:
            kept = (labels.weights > UNHEARD) | (labels.targets[:, 0] > 0)
            used = Labels(labels.rows[kept], labels.targets[kept], labels.weights[kept])
            return _MildForest(self.view, used), used

        return labels.shared(self, build)


def typical(shares: np.ndarray) -> np.ndarray:
    """How far each negative stands for the rest, given the `shares` of all nodes that outscore it.

    It rises from 0, where four times as many negatives lie so high as chance would put there, to 1 where no more do.
    """
    return np.clip((4 * shares * len(shares) / (1 + shares.argsort().argsort()) - 1) / 3, 0, 1)


@dataclass(frozen=True, eq=False)
class Review:
    """A `forest` that tells false leads from the nodes that scored as they did. Its scores add to the blend's."""

    forest: BackgroundForest
    labels: Labels

    @classmethod
    def of(cls, view: View, scores: np.ndarray, rest: np.ndarray, leads: np.ndarray, weights: np.ndarray) -> "Review":
        """Learn the false `leads`, with their `weights`, against their peers in `scores` among the rows `rest`."""
        rest = rest[np.argsort(scores[rest], kind="stable")]
        places = np.searchsorted(scores[rest], scores[leads])[:, None] + np.arange(-PEERS, PEERS)
        peers = rest[np.unique(places.clip(0, len(rest) - 1))]
        weights = np.r_[np.full(len(peers), min(1, weights.sum() / len(peers))), weights].astype(np.float32)
        labels = Labels(
            np.r_[peers, leads], (np.arange(len(weights)) < len(peers)).astype(np.float32)[:, None], weights
        )
        return cls(BackgroundForest(view, labels), labels)
