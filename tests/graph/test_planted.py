import numpy as np
import pytest

import propagule as pg
from propagule.graph.planted import planted_adjacency


def test_connectivities_are_those_asked_for():
    adjacency, classes = planted_adjacency((2000, 6000, 4000), (5, 20, 8), 10)
    links = np.eye(3)[classes].T @ (adjacency @ np.eye(3)[classes]) / np.bincount(classes)[:, None]
    np.testing.assert_allclose(links, [[5, 6, 4], [2, 20, 4], [2, 6, 8]], rtol=0.04)


def test_certain_links_give_the_complete_graph_once():
    adjacency, classes = planted_adjacency((3, 4), (3, 4), 4)
    np.testing.assert_array_equal(adjacency.toarray(), 1 - np.eye(7))
    assert classes.tolist() == [0, 0, 0, 1, 1, 1, 1]


def test_the_seed_decides_the_graph():
    first, again, other = (planted_adjacency(random_state=seed)[0] for seed in (1, 1, 2))
    assert (first != again).nnz == 0
    assert (first != other).nnz > 0


def test_pairs_are_never_listed():
    adjacency, _ = planted_adjacency((500_000, 500_000), 0.1, 0.1)
    assert adjacency.nnz == pytest.approx(200_000, rel=0.02)


def test_the_graph_holds_the_matrix():
    graph, classes = pg.planted_graph()
    assert len(graph.nodes) == len(classes) == 2200
    np.testing.assert_array_equal(graph.edges.degrees, planted_adjacency()[0].sum(axis=1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (((10,), 1, 1), "two or more"),
        (((10, 2.5), 1, 1), "whole"),
        (((10, 10, 10), (1, 2), 1), "2 values for 3 classes"),
        (((10, 10), 11, 1), "mean numbers"),
        (((10, 10), 1, float("nan")), "mean numbers"),
    ],
)
def test_impossible_graphs_are_refused(arguments, message):
    with pytest.raises(pg.InputError, match=message):
        pg.planted_graph(*arguments)
