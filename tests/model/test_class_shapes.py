"""The default classifier on shapes whose right answer is plain to see."""

import networkx as nx
import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_circles, make_moons

import propagule as pg


def accuracy(points, truth, count, seed):
    random = np.random.default_rng(seed)
    rows = np.concatenate([random.choice(np.flatnonzero(truth == code), count, False) for code in np.unique(truth)])
    return (
        pg.classify(pg.Graph.from_features(points), dict(zip(rows, truth[rows], strict=True))).labels == truth
    ).mean()


@pytest.mark.parametrize("size", [200, 1000])
@pytest.mark.parametrize("count", [1, 10])
@pytest.mark.parametrize("seed", range(3))
def test_two_close_circles(size, count, seed):
    assert accuracy(*make_circles(size, shuffle=False), count, seed) == 1


@pytest.mark.parametrize("size", [200, 1000])
def test_two_circles_labelled_side_by_side(size):
    points, truth = make_circles(size, shuffle=False)
    assert (pg.classify(pg.Graph.from_features(points), {0: 0, size - 1: 1}).labels == truth).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_distant_class_with_fewer_rows_than_a_list_of_neighbours(seed):
    assert accuracy(*make_blobs([1000, 12], centers=[[0, 0], [20, 0]], random_state=seed), 1, seed) == 1


@pytest.mark.parametrize("seed", range(3))
def test_rounded_measurements_that_make_many_rows_identical(seed):
    points, truth = make_moons(3000, noise=0.06, random_state=seed)
    assert accuracy(points.round(1), truth, 2, seed) > 0.95


@pytest.mark.parametrize("weight", [1e-9, 1e4, 1e7, 1e12])
def test_one_cluster_with_far_heavier_edges_than_the_other(weight):
    w = np.kron(np.diag([weight, 1]), 1 - np.eye(10))
    w[9, 10] = w[10, 9] = min(weight, 1)
    result = pg.classify(pg.Graph(w), {0: "a", 1: "a", 18: "b", 19: "b"})
    assert ("".join(result.labels), result.likelier) == ("a" * 10 + "b" * 10, {})


def test_two_classes_that_alternate_between_clusters_with_one_label_each():
    graph = pg.Graph.from_edges(nx.ring_of_cliques(30, 6))
    with pytest.warns(pg.PropaguleWarning, match="say next to nothing"):
        result = pg.classify(graph, {6 * clique + 3: clique % 2 for clique in range(30)})
    assert (result.labels == graph.nodes // 6 % 2).all()
    assert (result.likelier, result.accuracy) == ({}, None)


@pytest.mark.parametrize("kind", [int, float, str])
def test_scikit_learns_mark_for_the_unknown_is_not_taken_for_a_class(kind):
    graph = pg.Graph.from_features(np.arange(6.0)[:, None] ** 2)
    with pytest.raises(pg.InputError, match="use None"):
        pg.classify(graph, np.array([0, -1, -1, -1, -1, 1]).astype(kind))
    assert len(pg.classify(graph, np.array([1, -1, -1, -1, -1, 1]).astype(kind)).classes) == 2


@pytest.mark.parametrize(("each", "wrong"), [(5, 0), (10, 0), (10, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_straight_borders_that_fit_the_labels_do_not_cut_the_ends_off_moons(each, wrong, seed):
    points, truth = make_moons(500, noise=0.05, random_state=seed)
    rows = np.concatenate([np.flatnonzero(truth == code)[:each] for code in (0, 1)])
    labels = dict(zip(rows.tolist(), truth[rows] ^ np.isin(np.arange(2 * each), [0, each][:wrong]), strict=True))
    result = pg.classify(pg.Graph.from_features(points), labels)
    assert (result.labels == truth)[~result.given].mean() > 0.99
