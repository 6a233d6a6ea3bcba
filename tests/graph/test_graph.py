import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import propagule as pg


def dense(graph):
    return graph.unit * graph.edges.subgraph(np.arange(len(graph))).toarray()


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 4)), min_size=1, max_size=30))
def test_repeats_add_directions_merge_to_the_larger_and_loops_go(edges):
    directed = np.zeros((6, 6))
    for source, target, weight in edges:
        directed[source, target] += weight
    expected = np.maximum(directed, directed.T) * (1 - np.eye(6))
    np.testing.assert_allclose(dense(pg.Graph(directed)), expected)
    graph = pg.Graph.from_edges(pd.DataFrame(edges, columns=["source", "target", "weight"]))
    np.testing.assert_allclose(dense(graph), expected[graph.nodes][:, graph.nodes])


@pytest.mark.parametrize("form", [np.asarray, np.matrix, pd.DataFrame, sparse.csr_matrix, sparse.coo_array, list])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_any_kind_of_matrix(form, dtype):
    w = twins.random_adjacency(0, weighted=False)
    np.testing.assert_array_equal(dense(pg.Graph(form(w.astype(dtype)))), w)


def test_networkx_keeps_its_ids_and_isolated_nodes():
    network = nx.grid_2d_graph(2, 2)
    network.add_node("alone")
    graph = pg.Graph.from_edges(network)
    assert graph.nodes.tolist() == list(network)
    assert pg.rank(graph, [(0, 0)], "epidemic").scores.tolist() == [1, 1 / 2, 1 / 2, 1 / 3, 0]


def test_the_graph_and_the_callers_arrays_are_independent():
    w = twins.random_adjacency(0)
    matrix, points = sparse.csr_array(w), np.random.default_rng(0).random((40, 3), np.float32)
    copy = points.copy()
    graph = pg.Graph(matrix, features=points)
    pg.classify(graph, {0: "a", 1: "b"})
    np.testing.assert_array_equal(matrix.toarray(), w)
    np.testing.assert_array_equal(points, copy)
    matrix.data[:], matrix.indices[:] = 0, 0
    np.testing.assert_allclose(dense(pickle.loads(pickle.dumps(graph))), w)
    with pytest.raises(AttributeError, match="cannot be changed"):
        graph.nodes = None


@pytest.mark.parametrize("weight", [-1, np.inf, np.nan])
def test_a_bad_weight_is_named_by_its_row(weight):
    with pytest.raises(pg.InputError, match=r"row 2, column 0 .* ignore the weights"):
        pg.Graph([[0, 1, 0], [1, 0, 0], [weight, 0, 0]])


@pytest.mark.parametrize("matrix", [np.ones((3, 2)), "edges.csv", np.zeros((0, 0))])
def test_what_is_no_adjacency_matrix_is_refused(matrix):
    with pytest.raises(pg.InputError):
        pg.Graph(matrix)


def test_features_are_matched_by_their_index():
    table = pd.DataFrame({"x": [30.5, 10.5, 25.5]}, index=["c", "a", "b"])
    graph = pg.Graph(twins.chain(3), nodes=["a", "b", "c"], features=table)
    assert (np.diff(graph.features.points[:, 0]) > 0).all()
    with pytest.raises(pg.InputError, match="no row for node 'd'"):
        pg.Graph(twins.chain(3), nodes=["a", "b", "d"], features=table)
    with pytest.raises(pg.InputError, match="3 nodes but 2 rows"):
        pg.Graph(twins.chain(3), features=np.eye(2))
