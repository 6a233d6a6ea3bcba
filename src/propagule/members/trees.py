"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006): how they are grown, and how rows go down them.

scikit-learn's forests spend a millisecond on each tree before they look at the data, which for a few dozen labels is a
hundred times the work itself. Both jobs here are arranged so that their inner loops vectorise.
"""

from typing import NamedTuple

import numpy as np

from propagule.engine.jit import kernel
from propagule.engine.threads import parallel_map, spans

# Splits are tried in multiples of this many, which fill a vector register.
LANES = 16
# Rows that go down a tree together.
ROWS = 512
# A node that holds more than 1 ÷ this of its tree's labels is quicker to test for all rows than for those that come.
COMMON = 256


class Ranked(NamedTuple):
    """Some labels' columns as `ranks` among each column's distinct values, which are listed in `values`."""

    ranks: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> "Ranked":
        order = np.argsort(points, axis=0)
        ordered, ranks = np.take_along_axis(points, order, axis=0), np.empty(points.shape, np.float32)
        places = np.cumsum(np.diff(ordered, axis=0, prepend=ordered[:1]) > 0, axis=0, dtype=int)
        values = np.zeros((len(points) + 1, points.shape[1]), np.float32)
        np.put_along_axis(ranks, order, places, axis=0)
        np.put_along_axis(values, places, ordered, axis=0)
        return cls(ranks, values)

    def at(self, ranks: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The values at these `ranks`, which may lie between whole numbers."""
        below = ranks.astype(np.int32)
        low, high = self.values[below, columns], self.values[below + 1, columns]
        return low + (high - low) * (ranks - below)


class Trees(NamedTuple):
    """Each array has a row for each tree.

    A node is four numbers: its column or -1 for a leaf, its first child, and the two ends of a range. A row goes to the
    second child if its value is over the node's cut. A leaf adds the `means` in its range to the columns `codes`.
    """

    nodes: np.ndarray
    cuts: np.ndarray
    codes: np.ndarray
    means: np.ndarray

    @classmethod
    def grow(
        cls, known: Ranked, codes: np.ndarray, values: np.ndarray, weights: np.ndarray, bags: np.ndarray, tries: int
    ) -> "Trees":
        """A tree for each row of `bags`, which marks its labels. Label i has `values[i]` in the column `codes[i]`.

        The `codes` ascend, and no weight is under 1. Each split is the best of about so many `tries`.
        """
        random, sizes, width = np.random.default_rng(0), bags.sum(axis=1), known.ranks.shape[1]
        tries = LANES * max(round(tries / LANES), 1)
        samples = np.zeros((len(bags), sizes.max()), np.uint32)
        samples[np.arange(sizes.max()) < sizes[:, None]] = np.nonzero(bags)[1]
        nodes = np.zeros((len(bags), 2 * sizes.max(), 4), np.int32)
        nodes[:, 0, 3] = sizes
        trees = cls(nodes, np.zeros(nodes.shape[:2], np.float32), np.zeros_like(samples), np.zeros(samples.shape, "f4"))
        # The columns are shuffled and repeated, so that any stretch of them is a random choice.
        columns = np.resize(random.permutation(width), width + tries)
        labels = known.ranks.take(columns, axis=1), codes.astype(np.uint32), values.astype("f4"), weights.astype("f4")
        shares = random.random(4096 + tries, np.float32)

        def grow(part: slice) -> None:
            own, room = (array[part] for array in (samples, *trees)), np.empty((6, tries), np.float32)
            _grow(*labels, columns, shares, room, *own, part.start)

        parallel_map(grow, spans(len(bags), max(20_000 // len(codes), 1)))
        splits = np.nonzero(nodes[:, :, 1])
        trees.cuts[splits] = known.at(trees.cuts[splits], nodes[:, :, 0][splits])
        return trees

    def votes(self, points: np.ndarray, width: int, skipped: np.ndarray | None = None) -> np.ndarray:
        """Each row's `width` sums over its leaves. `skipped` (trees × rows) marks the leaves that do not count."""
        votes = np.zeros((len(points), width), np.float32)

        def vote(part: slice) -> None:
            counted = np.zeros((0, 0), bool) if skipped is None else ~skipped[:, part]
            places = np.empty(part.stop - part.start, np.uint32)
            _vote(points[part].T.copy(), *self, np.ascontiguousarray(counted), places, votes[part])

        parallel_map(vote, spans(len(points), ROWS))
        return votes


@kernel
def _grow(
    points: np.ndarray,
    codes: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
    shares: np.ndarray,
    room: np.ndarray,
    samples: np.ndarray,
    nodes: np.ndarray,
    cuts: np.ndarray,
    leaf_codes: np.ndarray,
    means: np.ndarray,
    first_tree: int,
) -> None:
    """Split each tree's nodes in the order in which they are made, until they are pure or no column varies.

    A node tries a stretch of columns at once, each cut at one of the random `shares` of its range. The variance that a
    split removes is Σ (sum of a side)² ÷ its weight, over the sides and the codes.
    """
    tries, zero = room.shape[1], np.float32(0)
    width = len(columns) - tries
    cut, high, right, run, right_squares, left_squares = room[0], room[1], room[2], room[3], room[4], room[5]
    for tree in range(len(nodes)):
        state, node, count, own = first_tree + tree + 1, 0, 1, samples[tree]
        while node < count:
            start, stop = np.uint32(nodes[tree, node, 2]), np.uint32(nodes[tree, node, 3])
            head, pure, total, best, tried = own[start], True, zero, -1, 0
            for place in range(start, stop):
                pure &= (codes[own[place]] == codes[head]) & (values[own[place]] == values[head])
                total += weights[own[place]]
            state = state * 6364136223846793005 + 1442695040888963407  # A linear congruential generator.
            lanes = tries if stop - start > 5 else LANES  # A few labels can be split in only a few ways.
            while not pure and best < 0 and tried < width:
                first, drawn = np.uint32(((state >> 33 & 0x7FFFFFFF) + tried) % width), np.uint32(state >> 20 & 4095)
                tried += lanes
                for j in range(lanes):
                    cut[j] = high[j] = points[head, first + np.uint32(j)]
                for place in range(start, stop):
                    label = own[place]
                    for j in range(lanes):
                        value = points[label, first + np.uint32(j)]
                        cut[j], high[j] = abs(min(value, cut[j])), abs(max(value, high[j]))  # See `jit` for the abs.
                for j in range(lanes):
                    cut[j] += (high[j] - cut[j]) * shares[drawn + np.uint32(j)]
                    right[j] = run[j] = right_squares[j] = left_squares[j] = 0
                whole = zero
                for place in range(start, stop):
                    label = own[place]
                    weight, amount = weights[label], weights[label] * values[label]
                    whole += amount
                    for j in range(lanes):
                        side = np.float32(points[label, first + np.uint32(j)] > cut[j])
                        right[j] += side * weight
                        run[j] += side * amount
                    if place + 1 == stop or codes[own[place + 1]] != codes[label]:
                        for j in range(lanes):
                            right_squares[j] += run[j] * run[j]
                            left_squares[j] += (whole - run[j]) * (whole - run[j])
                            run[j] = 0
                        whole = zero
                # A gain's bits stand above its lane's, since only a maximum of integers vectorises.
                most = -1
                for j in range(lanes):
                    gain = np.float32(right_squares[j] / right[j] + left_squares[j] / (total - right[j]))
                    key = int(np.int64(gain.view(np.int32)) << 32 | j)
                    most = max(most, key if (right[j] > 0) & (cut[j] < high[j]) else -1)
                if most >= 0:
                    best, cuts[tree, node] = int(first) + (most & 0xFFFFFFFF), cut[most & 0xFFFFFFFF]
            kept = moved = np.int64(start)
            if best < 0:
                nodes[tree, node, 0] = -1
                for place in range(start, stop):
                    label = own[place]
                    kept += codes[label] != leaf_codes[tree, kept] and place > start
                    leaf_codes[tree, kept] = codes[label]
                    means[tree, kept] += weights[label] * values[label] / total
                nodes[tree, node, 3] = kept + 1
            else:
                # The labels stay in order. Those that go right wait where the leaves' codes will be.
                for place in range(start, stop):
                    own[kept] = leaf_codes[tree, moved] = label = own[place]
                    goes = points[label, best] > cuts[tree, node]
                    kept, moved = kept + 1 - goes, moved + goes
                for waiting in range(moved - start):
                    own[kept + waiting] = leaf_codes[tree, start + waiting]
                nodes[tree, node, 0], nodes[tree, node, 1] = columns[best], count
                nodes[tree, count, 2], nodes[tree, count, 3] = start, kept
                nodes[tree, count + 1, 2], nodes[tree, count + 1, 3] = kept, stop
                count += 2
            node += 1


@kernel
def _vote(
    columns: np.ndarray,
    nodes: np.ndarray,
    cuts: np.ndarray,
    codes: np.ndarray,
    means: np.ndarray,
    counted: np.ndarray,
    places: np.ndarray,
    votes: np.ndarray,
) -> None:
    """`columns` holds the rows transposed, and `places` is room for each one's node. An empty `counted` counts all."""
    for tree in range(len(nodes)):
        for row in range(len(places)):
            places[row] = 0
        node, last = 0, 0
        while node <= last:
            column, child, cut = nodes[tree, node, 0], np.uint32(nodes[tree, node, 1]), cuts[tree, node]
            if column >= 0 and COMMON * (nodes[tree, node, 3] - nodes[tree, node, 2]) > nodes[tree, 0, 3]:
                here, last = np.uint32(node), nodes[tree, node, 1] + 1
                for row in range(len(places)):
                    stride = np.uint32(child - here + (columns[np.uint32(column), row] > cut))
                    places[row] += np.uint32(stride * (places[row] == here))
            node += 1
        for row in range(len(places)):
            at = places[row]
            while nodes[tree, at, 0] >= 0:
                at = np.uint32(nodes[tree, at, 1] + (columns[np.uint32(nodes[tree, at, 0]), row] > cuts[tree, at]))
            if not len(counted) or counted[tree, row]:
                for place in range(np.uint32(nodes[tree, at, 2]), np.uint32(nodes[tree, at, 3])):
                    votes[row, codes[tree, place]] += means[tree, place]
