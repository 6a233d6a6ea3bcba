import numpy as np
import pytest
import twins

import propagule as pg
from propagule.solvers.stiffness import softened

pytestmark = pytest.mark.filterwarnings("error::propagule.ConvergenceWarning", "error::RuntimeWarning")
LABELS = {0: "a", 1: "a", 2: "b", 3: "b"}


def with_heavy_edge(weight):
    w = twins.random_adjacency(0, degree=8)
    w[20, 30] = w[30, 20] = weight
    return w


@pytest.mark.parametrize("weight", [1e40, 1e250])
def test_an_enormous_weight_holds_its_ends_together_as_a_large_one_does(weight):
    graph, w, y = pg.Graph(with_heavy_edge(weight)), with_heavy_edge(1e8), np.eye(2)[[0, 0, 1, 1]]
    y = np.r_[y, np.zeros((36, 2))]
    for method in "laplacian", "sharpened":
        np.testing.assert_allclose(
            pg.classify(graph, LABELS, method).scores, getattr(twins, method)(w, y, 1), atol=1e-5
        )
    np.testing.assert_allclose(pg.classify(graph, LABELS, "poisson").scores, twins.poisson(w, y), atol=1e-5)
    np.testing.assert_allclose(pg.rank(graph, [0], "pagerank").scores, twins.pagerank(w, np.eye(40)[0]), atol=1e-6)
    assert pg.rank(graph, [0], "diffusion").candidates[1:].all()


def test_weights_with_no_gap_or_only_a_few_faint_ones_are_left_alone():
    w = twins.random_adjacency(0, degree=8)
    w[5] *= 1e-60
    w[:, 5] *= 1e-60
    for matrix in w, with_heavy_edge(1e9):
        edges = pg.Graph(matrix).edges
        assert softened(edges) == (edges, 1)


def test_an_edge_too_faint_for_float64_is_still_a_path():
    graph = pg.Graph.from_edges([(0, 1, 1e300), (1, 2, 1e-300)])
    assert pg.rank(graph, [0], "epidemic").candidates.tolist() == [False, True, True]
