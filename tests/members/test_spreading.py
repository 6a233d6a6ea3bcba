"""Spreading labels between groups of rows, as is done in a large table."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs, make_moons

import propagule as pg
from propagule.graph.views import neighbour_edges
from propagule.members.spreading import GROUPS, Grouped
from propagule.neighbours.groups import merged


@pytest.fixture(scope="module")
def edges():
    return neighbour_edges(pg.Graph.from_features(make_moons(600, noise=0.05, random_state=0)[0]))


def indicator(groups):
    return np.eye(groups.max() + 1)[groups]


@pytest.mark.parametrize("count", [599, 300, 40])
def test_groups_sum_the_weights_of_their_rows(edges, count):
    groups, matrix = merged(edges.rows.matrix(), count), edges.rows.matrix().toarray()
    assert groups.weights.shape == (count, count)
    members = indicator(groups.of)
    np.testing.assert_allclose(groups.weights.toarray(), members.T @ matrix @ members, rtol=1e-4)


def test_merging_stops_at_whole_components():
    pairs = sparse.csr_array(sparse.block_diag([[[0, 1], [1, 0]]] * 20 + [[[0]]], dtype=np.float32))
    pairs.eliminate_zeros()
    assert merged(pairs, 3).of.tolist() == [*np.arange(40) // 2, 20]


def test_labelled_rows_stay_nodes_and_rows_take_their_neighbours_mean(edges):
    rows, matrix = np.array([3, 77, 400]), edges.rows.matrix().toarray()
    groups = merged(edges.rows.matrix(), 50)
    around, nodes = Grouped(edges, rows, groups), groups.of.copy()
    nodes[rows] = around.rows
    links = matrix @ np.eye(53)[nodes]
    reduced = around.edges.rows.matrix().toarray()
    np.testing.assert_allclose(reduced[around.rows], links[rows], rtol=1e-5)
    np.testing.assert_allclose(reduced, reduced.T, rtol=1e-4)
    scores = np.random.default_rng(0).normal(size=(53, 2)).astype(np.float32)
    expected = links @ scores / matrix.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(around.expand(scores, slice(None)), expected, atol=1e-5)
    np.testing.assert_allclose(around.expand(scores, rows), expected[rows], atol=1e-5)


def test_a_large_table_keeps_its_shapes():
    points, truth = make_moons(5 * GROUPS, noise=0.05, random_state=0)
    labels = {row: code for code in (0, 1) for row in np.flatnonzero(truth == code)[:5].tolist()}
    assert (pg.classify(pg.Graph.from_features(points), labels).labels == truth).mean() > 0.95


def test_a_large_table_keeps_its_small_clusters_apart():
    sizes, centres = [2 * GROUPS, 2 * GROUPS, 25, 40], [[0, 0], [12, 0], [0, 14], [14, 14]]
    points, truth = make_blobs(sizes, centers=centres, random_state=0)
    labels = {row: code for code, count in enumerate([20, 20, 3]) for row in np.flatnonzero(truth == code)[:count]}
    result = pg.classify(pg.Graph.from_features(points), labels)
    assert (result.labels == truth)[truth == 2].mean() > 0.9
    assert (result.labels == truth)[truth < 2].mean() > 0.99
    assert np.median(result.novelty[truth == 3]) > 0.5 > np.median(result.novelty[truth < 3])
