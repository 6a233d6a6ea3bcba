"""Trees, against a plain walk down them and a plain search for splits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from propagule.members.trees import Ranked, Trees


def grown(random, count, width, classes, levels):
    points = random.integers(levels, size=(count, width)).astype(np.float32) ** 3
    codes = np.sort(random.integers(classes, size=count))
    values = np.ones(count) if classes > 1 else random.normal(size=count)
    weights, bags = random.integers(1, 4, count), random.random((3, count)) < 0.7
    bags[:, 0] = True
    return Trees.grow(Ranked.of(points), codes, values, weights, bags, 16), points, codes, values, weights, bags


def leaf_of(trees, tree, point):
    node = 0
    while trees.nodes[tree, node, 0] >= 0:
        column, child = trees.nodes[tree, node, :2]
        node = child + (point[column] > trees.cuts[tree, node])
    return node


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from([1, 2, 30, 1200]), st.sampled_from([1, 3, 40]), st.integers(1, 4), st.sampled_from([1, 2, 50]))
def test_a_vote_is_the_mean_of_the_labels_that_share_the_leaf(count, width, classes, levels):
    random = np.random.default_rng(count + width)
    trees, points, codes, values, weights, bags = grown(random, count, width, classes, levels)
    targets = np.eye(classes)[codes] * values[:, None]
    asked = random.uniform(-1, levels**3, (40, width)).astype(np.float32)
    skipped, expected = random.random((3, 40)) < 0.3, np.zeros((40, classes))
    for tree, bag in enumerate(bags):
        leaves = np.array([leaf_of(trees, tree, point) for point in points])
        for row in np.flatnonzero(~skipped[tree]):
            mates = bag & (leaves == leaf_of(trees, tree, asked[row]))
            expected[row] += np.average(targets[mates], axis=0, weights=weights[mates])
            # A leaf is pure, unless its labels have the same columns.
            assert not np.ptp(targets[mates], axis=0).any() or not np.ptp(points[mates], axis=0).any()
    np.testing.assert_allclose(trees.votes(asked, classes, skipped), expected, atol=1e-4)


@pytest.mark.parametrize("classes", [1, 3])
def test_among_columns_of_two_values_the_root_takes_the_one_that_removes_most_variance(classes):
    trees, points, codes, values, weights, bags = grown(np.random.default_rng(0), 200, 12, classes, 2)
    targets = np.eye(classes)[codes] * values[:, None]

    def variance(rows):
        return weights[rows] @ np.square(targets[rows] - np.average(targets[rows], 0, weights[rows])).sum(axis=1)

    for tree, bag in enumerate(bags):
        left = [variance(bag & (column > 0)) + variance(bag & (column == 0)) for column in points.T]
        assert trees.nodes[tree, 0, 0] == np.argmin(left)
