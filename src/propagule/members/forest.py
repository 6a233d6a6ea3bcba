"""The member that learns from a forest of `Trees`, each grown on a random half of the labels."""

import numpy as np

from propagule.graph.views import View
from propagule.members.labels import Labels
from propagule.members.member import Member, Rows
from propagule.members.trees import Ranked, Trees

# Trees, and the most labels that all of them together are grown on.
TREES, MOST_DRAWS = 128, 100_000


class Forest(Member):
    """The mean target in a row's leaves, less the mean target of all labels.

    Each label has one column that is not zero: its class, or the only column of numbers. A split is the best, by the
    variance that it removes, of a few random ones. Those go by the ranks of the labels' values, so no scaling of a
    column matters. The trees that were not grown on a label score it, so no folds are needed.
    """

    # Random splits that are tried at a node, in units of √columns. Few of the columns may bear on the labels.
    TRIES = 8.0

    def __init__(self, view: View, labels: Labels, prior: float = 1.0) -> None:
        super().__init__(view, labels, prior)
        known, codes = view.points[labels.rows], np.abs(labels.targets).argmax(axis=1)
        # The draws go by the labels' own values, so that the order of the nodes does not matter.
        self.order = np.lexsort((known.sum(axis=1, dtype=np.float64), codes))
        self.known, self.codes = known[self.order], codes[self.order]
        self.ranked, self.values = Ranked.of(self.known), labels.targets[self.order, self.codes]

    def predict(self, labels: Labels, rows: Rows) -> np.ndarray:
        return self.predict_points(labels, self.view.points[rows])

    def predict_points(self, labels: Labels, points: np.ndarray) -> np.ndarray:
        """Scores for any rows in the view's columns."""
        trees, bags, roots = labels.shared(self, lambda: self._grow(labels))
        return trees.votes(points, roots.shape[1]) / len(bags) - roots.mean(axis=0)

    def cross_predict(self, labels: Labels, folds: np.ndarray) -> np.ndarray:
        trees, bags, roots = labels.shared(self, lambda: self._grow(labels))
        voting = (~bags.T).astype(np.float32)
        votes = trees.votes(self.known, roots.shape[1], bags) - voting @ roots
        return (votes / np.maximum(voting.sum(axis=1, keepdims=True), 1))[np.argsort(self.order)]

    def _grow(self, labels: Labels) -> tuple[Trees, np.ndarray, np.ndarray]:
        """The trees, and for each of them which labels are in its bag, and their mean target."""
        count, weights = len(self.order), labels.weights[self.order]
        trees = int(np.clip(MOST_DRAWS // count, TREES // 8, TREES))
        # A label is drawn in proportion to its weight, so a doubted one is in few trees.
        chances = 0.63 * np.minimum(weights, 1) * min(1, 2 * MOST_DRAWS / trees / count)
        bags = np.random.default_rng(0).random((trees, count)) < chances
        bags[~bags.any(axis=1), weights.argmax()] = True
        weights, tries = np.maximum(weights, 1), 2 + int(self.TRIES * self.known.shape[1] ** 0.5)
        roots = (bags * weights) @ labels.targets[self.order] / (bags @ weights)[:, None]
        return Trees.grow(self.ranked, self.codes, self.values, weights, bags, tries), bags, roots
