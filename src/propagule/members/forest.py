"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), each grown on a random half of the labels.

scikit-learn's forests spend a millisecond on each tree before they look at the data, which for a few dozen labels is a
hundred times the work itself.
"""

import numpy as np

from propagule.engine.jit import kernel
from propagule.engine.threads import parallel_map, spans
from propagule.graph.views import View
from propagule.members.labels import Labels
from propagule.members.member import Member, Rows

# Trees, and the most labels that all of them together are grown on.
TREES, MOST_DRAWS = 128, 100_000
# The labels of a mixed leaf that vote.
VOTERS = 16


class Forest(Member):
    """The mean target in a row's leaves, less the mean target of all labels.

    Each label has one column that is not zero: its class, or the only column of numbers. A split is the best, by the
    variance that it removes, of a few random ones. Those fall between the values of two labels, so no scaling of a
    column matters. The trees that were not grown on a label score it, so no folds are needed.
    """

    # Random splits that are tried at a node, in units of √columns. Few of the columns may bear on the labels.
    TRIES = 8.0

    def __init__(self, view: View, labels: Labels, prior: float = 1.0) -> None:
        super().__init__(view, labels, prior)
        self.known = np.ascontiguousarray(view.points[labels.rows])
        # The draws go by the labels' own values, so that the order of the nodes does not matter.
        self.order = np.lexsort((self.known.sum(axis=1, dtype=np.float64), labels.targets.argmax(axis=1)))
        self.codes = np.abs(labels.targets).argmax(axis=1)
        self.values = labels.targets[np.arange(len(self.codes)), self.codes]

    def predict(self, labels: Labels, rows: Rows) -> np.ndarray:
        return self.predict_points(labels, self.view.points[rows])

    def predict_points(self, labels: Labels, points: np.ndarray) -> np.ndarray:
        """Scores for any rows in the view's columns."""
        trees, bags = labels.shared(self, lambda: self._grow(labels))
        return self._vote(trees, labels, np.ascontiguousarray(points), np.zeros((len(bags), 0), bool), bags)

    def cross_predict(self, labels: Labels, folds: np.ndarray) -> np.ndarray:
        trees, bags = labels.shared(self, lambda: self._grow(labels))
        return self._vote(trees, labels, self.known, bags, bags)

    def _grow(self, labels: Labels) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """The trees, and for each of them which labels are in its bag."""
        count, random = len(self.order), np.random.default_rng(0)
        trees = int(np.clip(MOST_DRAWS // count, TREES // 8, TREES))
        # A label is drawn in proportion to its weight, so a doubted one is in few trees.
        chances = 0.63 * np.minimum(labels.weights, 1) * min(1, 2 * MOST_DRAWS / trees / count)
        bags = np.empty((trees, count), bool)
        bags[:, self.order] = random.random((trees, count)) < chances[self.order]
        bags[~bags.any(axis=1), labels.weights.argmax()] = True
        sizes = bags.sum(axis=1)
        samples = np.zeros((trees, sizes.max()), np.int64)
        shuffled = self.order[random.permutation(count)]
        samples[np.arange(sizes.max()) < sizes[:, None]] = shuffled[np.nonzero(bags[:, shuffled])[1]]
        # A node is a column or -1 for a leaf, its first child, and its range of the tree's samples. In place of a
        # cut, a leaf has 1 ÷ the weight of its voters.
        nodes, cuts = np.zeros((trees, 2 * sizes.max(), 4), np.int32), np.zeros((trees, 2 * sizes.max()), np.float32)
        nodes[:, 0, 3] = sizes
        tries = 2 + int(self.TRIES * self.known.shape[1] ** 0.5)
        data = self.known, self.codes, self.values, np.maximum(labels.weights, 1)

        def grow(part: slice) -> None:
            sums = np.zeros((2, labels.targets.shape[1]))
            _grow(*data, samples[part], nodes[part], cuts[part], sums, tries, part.start)

        parallel_map(grow, spans(trees, max(5000 // count, 1)))
        return (samples, nodes, cuts), bags

    def _vote(
        self, trees: tuple[np.ndarray, ...], labels: Labels, points: np.ndarray, skipped: np.ndarray, bags: np.ndarray
    ) -> np.ndarray:
        """The mean over the trees, but for those `skipped`, of a row's leaf less the tree's root."""
        weights = np.maximum(labels.weights, 1)
        votes = np.zeros((len(points), labels.targets.shape[1]), np.float32)

        def vote(part: slice) -> None:
            room = np.empty((2, part.stop - part.start), np.uint32)
            _vote(points, *trees, self.codes, self.values, weights, skipped, votes, *room, part.start)

        parallel_map(vote, spans(len(points), 512))
        roots = (bags * weights) @ labels.targets / (bags @ weights)[:, None]
        voting = ~skipped.T if skipped.size else np.ones((1, len(bags)), bool)
        votes -= voting.astype(np.float32) @ roots
        return votes / np.maximum(voting.sum(axis=1, dtype=np.float32, keepdims=True), 1)


@kernel
def _grow(
    points: np.ndarray,
    codes: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    samples: np.ndarray,
    nodes: np.ndarray,
    cuts: np.ndarray,
    sums: np.ndarray,
    tries: int,
    first_tree: int,
) -> None:
    """Split each tree's nodes in the order in which they are made, until they are pure or no split is found."""
    for tree in range(len(nodes)):
        state, node, count = first_tree + tree + 1, 0, 1
        while node < count:
            start, stop = nodes[tree, node, 2], nodes[tree, node, 3]
            head, pure = samples[tree, start], True
            for place in range(start, stop):
                pure &= codes[samples[tree, place]] == codes[head] and values[samples[tree, place]] == values[head]
            best, most, found, attempt = -1, -1.0, 0, 0
            wanted = min(tries, (stop - start - 1) ** 2)  # A few labels can be split in only a few ways.
            while not pure and found < wanted and attempt < 8 * tries:
                # A linear congruential generator draws a column, two labels that differ in it, and a cut between them.
                attempt += 1
                state = state * 6364136223846793005 + 1442695040888963407
                column = (state >> 33 & 0x7FFFFFFF) % points.shape[1]
                state = state * 6364136223846793005 + 1442695040888963407
                place = (state >> 33 & 0x7FFFFFFF) % (stop - start)
                one = other = points[samples[tree, start + place], column]
                place = (state >> 13 & 0xFFFFF) % (stop - start)
                for _ in range(stop - start):
                    other = points[samples[tree, start + place], column]
                    place = place + 1 if place + 1 < stop - start else 0
                    if other != one:
                        break
                cut = np.float32(one + (other - one) * ((state >> 5 & 0xFF) + 0.5) / 256)
                if not (one <= cut < other or other <= cut < one):
                    continue
                # The variance removed is Σ (sum of a side)² ÷ its weight, over the sides and the classes.
                found += 1
                right = total = gain = 0.0
                for place in range(start, stop):
                    label = samples[tree, place]
                    side = np.int64(points[label, column] > cut)
                    sums[side, codes[label]] += weights[label] * values[label]
                    right += side * weights[label]
                    total += weights[label]
                for place in range(sums.shape[1] if sums.shape[1] <= stop - start else stop - start):
                    code = place if sums.shape[1] <= stop - start else codes[samples[tree, start + place]]
                    gain += sums[0, code] * sums[0, code] / (total - right) + sums[1, code] * sums[1, code] / right
                    sums[0, code] = sums[1, code] = 0
                if gain > most * (1 + 1e-9):
                    best, most, cuts[tree, node] = column, gain, cut
            nodes[tree, node, 0] = best
            if best < 0:
                voters = 1 if pure else VOTERS
                nodes[tree, node, 3], total = stop if stop - start < voters else start + voters, 0.0
                for place in range(start, nodes[tree, node, 3]):
                    total += weights[samples[tree, place]]
                cuts[tree, node] = 1 / total
            else:
                middle = start
                for place in range(start, stop):
                    label = samples[tree, place]
                    if points[label, best] <= cuts[tree, node]:
                        samples[tree, place], samples[tree, middle] = samples[tree, middle], label
                        middle += 1
                nodes[tree, node, 1] = count
                nodes[tree, count, 2], nodes[tree, count, 3] = start, middle
                nodes[tree, count + 1, 2], nodes[tree, count + 1, 3] = middle, stop
                count += 2
            node += 1


@kernel
def _vote(
    points: np.ndarray,
    samples: np.ndarray,
    nodes: np.ndarray,
    cuts: np.ndarray,
    codes: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    skipped: np.ndarray,
    votes: np.ndarray,
    at: np.ndarray,
    moving: np.ndarray,
    first: int,
) -> None:
    """All rows go down a tree together, a level at a time, so that the processor has no branch to mispredict.

    The rows start at `first`. `at` is room for each one's node, and `moving` for a list of those not yet in a leaf.
    """
    for tree in range(len(nodes)):
        count = 0
        for row in range(len(at)):
            at[row], moving[count] = 0, row
            count += nodes[tree, 0, 0] >= 0
        while count:
            kept = np.uint64(0)
            for place in range(count):
                row = moving[place]
                node = at[row]
                at[row] = nodes[tree, node, 1] + (
                    points[first + row, np.uint32(nodes[tree, node, 0])] > cuts[tree, node]
                )
                moving[kept] = row
                kept += np.uint64(nodes[tree, at[row], 0] >= 0)
            count = int(kept)
        for row in range(len(at)):
            if not (skipped.shape[1] and skipped[tree, first + row]):
                for place in range(nodes[tree, at[row], 2], nodes[tree, at[row], 3]):
                    label = samples[tree, place]
                    votes[first + row, codes[label]] += weights[label] * values[label] * cuts[tree, at[row]]
