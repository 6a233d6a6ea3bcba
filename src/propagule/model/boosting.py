"""Regression of many outputs by a linear map, with boosted trees on what that leaves, held in plain arrays.

scikit-learn learns them. Applying them needs nothing but the arrays, so a saved model outlives its releases.
"""

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from propagule.engine.jit import kernel
from propagule.engine.threads import parallel_map

# The result is the mean of so many fits, each without one fold, so that every row also gets a held-out value.
FOLDS = 4
# The most trees of a fit, the share of each tree's correction that is taken, and the trees tried past the best.
ROUNDS, RATE, PATIENCE = 60, 0.25, 4
# What a tree costs, as a factor on the squared error: one that gains less is not worth its time.
TOLL = 1.005
# The leaves of a tree, the columns that a split tries, and the directions among the outputs that the trees learn.
LEAVES, TRIED, DIRECTIONS = 32, 48, 8
# The most rows that one tree learns from. The trees take turns among parts of a larger table.
TREE_ROWS = 2000
# The ridge penalties to choose from, in units of the mean variance of a column.
PENALTIES = np.geomspace(1e-5, 1e3, 9)


class Boosted(NamedTuple):
    """inputs @ slopes + offsets, plus the `values` of the leaf that a row reaches from each of the `roots`.

    A row of `nodes` is a column, or -1 for a leaf, and the nodes to go to at or under its `cut`, and over it.
    """

    slopes: np.ndarray
    offsets: np.ndarray
    roots: np.ndarray
    nodes: np.ndarray
    cuts: np.ndarray
    values: np.ndarray

    @classmethod
    def none(cls, width: int, outputs: int) -> "Boosted":
        """Zeros for every row."""
        trees = np.empty(0, np.int32), np.empty((0, 3), np.int32), np.empty(0), np.empty((0, outputs))
        return cls(np.zeros((width, outputs)), np.zeros(outputs), *trees)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        outputs = inputs.astype(np.float64) @ self.slopes + self.offsets
        _add_leaves(inputs, self.roots, self.nodes, self.cuts, self.values, outputs)
        return outputs

    def check(self) -> None:
        """Raise ValueError unless every path ends in a leaf, within the arrays. The kernel trusts them."""
        count, (width, outputs) = len(self.nodes), self.slopes.shape
        shapes = (width, outputs), (outputs,), (self.roots.size,), (count, 3), (count,), (count, outputs)
        types = np.float64, np.float64, np.int32, np.int32, np.float64, np.float64
        if any(
            array.shape != shape or array.dtype != kind for array, shape, kind in zip(self, shapes, types, strict=True)
        ):
            raise ValueError("its trees do not fit each other")
        inner = np.flatnonzero(self.nodes[:, 0] >= 0)
        steps = np.r_[self.roots, self.nodes[inner, 1:].ravel()]
        onward = (self.nodes[inner, 1:] > inner[:, None]).all() and ((steps >= 0) & (steps < count)).all()
        if not onward or (self.nodes[:, 0] >= width).any() or not all(np.isfinite(array).all() for array in self):
            raise ValueError("its trees lead nowhere")


def boost(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> tuple[Boosted, np.ndarray]:
    """Learn `targets` from float32 `inputs`. Also gives each row's held-out values."""
    folds = np.argsort(np.argsort(targets[:, 0], kind="stable")) % FOLDS
    slopes, offsets, held = _ridges(inputs, targets, weights, folds)

    def grow(fold: int) -> list[tuple[Any, np.ndarray]]:
        left = targets - (inputs @ slopes[fold] + offsets[fold])
        trees, corrections = _trees(inputs, left, weights, folds == fold)
        held[folds == fold] += corrections
        return trees

    trees = [pair for grown in parallel_map(grow, range(FOLDS)) for pair in grown]
    starts = np.cumsum([0] + [tree.node_count for tree, _ in trees], dtype=np.int32)
    nodes, cuts = np.empty((starts[-1], 3), np.int32), np.empty(starts[-1])
    values = np.empty((starts[-1], targets.shape[1]))
    for (tree, leaves), start, stop in zip(trees, starts, starts[1:], strict=False):
        nodes[start:stop] = np.c_[tree.feature.clip(-1), tree.children_left + start, tree.children_right + start]
        cuts[start:stop], values[start:stop] = tree.threshold, leaves / FOLDS
    return Boosted(slopes.mean(axis=0), offsets.mean(axis=0), starts[:-1], nodes, cuts, values), held


def _ridges(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, folds: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each fold's slopes and offsets, and the held-out values, under the penalty that does best on those."""
    fits, held = [], np.empty((len(PENALTIES), *targets.shape))
    for fold in range(FOLDS):
        shares = weights * (folds != fold) / weights[folds != fold].sum()
        centre, mean = shares @ inputs, shares @ targets
        centred = (inputs - centre) * np.sqrt(shares)[:, None]
        variances, axes = np.linalg.eigh(centred.T @ centred)
        pulls = axes.T @ (centred.T @ ((targets - mean) * np.sqrt(shares)[:, None]))
        slopes = axes @ (pulls / (variances + PENALTIES[:, None] * (variances.mean() + 1e-9))[:, :, None])
        held[:, folds == fold] = (inputs[folds == fold] - centre) @ slopes + mean
        fits.append((slopes, mean - centre @ slopes))
    best = np.argmin([weights @ np.square(values - targets).sum(axis=1) for values in held])
    return np.array([fit[0][best] for fit in fits]), np.array([fit[1][best] for fit in fits]), held[best]


def _trees(inputs: np.ndarray, left: np.ndarray, weights: np.ndarray, hidden: np.ndarray) -> tuple[list[Any], Any]:
    """As many trees, each with its nodes' values, as help the `hidden` rows, and what they add to those rows."""
    from sklearn.tree import ExtraTreeRegressor

    variances, directions = np.linalg.eigh(left.T * weights @ left / weights.sum())
    # scikit-learn takes a node whose variance is tiny for pure, so the unit is that of the errors.
    unit, directions = np.sqrt(variances[-1]) or 1, directions[:, -DIRECTIONS:]
    left = left @ directions / unit
    shown, added = np.flatnonzero(~hidden), [np.zeros_like(left[hidden])]
    parts = np.array_split(np.random.default_rng(0).permutation(shown), -(-len(shown) // TREE_ROWS))
    turns = cycle([(rows, np.asfortranarray(inputs[rows])) for rows in parts])
    trees: list[tuple[Any, np.ndarray]] = []
    errors = [weights[hidden] @ np.square(left[hidden]).sum(axis=1)]
    while len(trees) < min(ROUNDS, int(np.argmin(errors)) + PATIENCE):
        learner = ExtraTreeRegressor(max_leaf_nodes=LEAVES, min_samples_leaf=3, random_state=len(trees))
        learner.set_params(max_features=min(TRIED, inputs.shape[1]))
        rows, columns = next(turns)
        tree = learner.fit(columns, left[rows], weights[rows], check_input=False).tree_
        leaves = RATE * tree.value[:, :, 0]
        step = leaves[tree.apply(inputs)]
        left -= step
        trees.append((tree, unit * leaves @ directions.T))
        added.append(added[-1] + step[hidden])
        errors.append(TOLL ** len(trees) * weights[hidden] @ np.square(left[hidden]).sum(axis=1))
    best = int(np.argmin(errors))
    return trees[:best], unit * added[best] @ directions.T


@kernel
def _add_leaves(
    inputs: np.ndarray, roots: np.ndarray, nodes: np.ndarray, cuts: np.ndarray, values: np.ndarray, outputs: np.ndarray
) -> None:
    for root in roots:
        for row in range(len(inputs)):
            node = root
            while nodes[node, 0] >= 0:
                node = nodes[node, 1 + (inputs[row, nodes[node, 0]] > cuts[node])]
            for output in range(values.shape[1]):
                outputs[row, output] += values[node, output]
