import os
import pickle
import subprocess
import sys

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


@pytest.mark.parametrize("dtype", [np.float16, ">f8", ">i2", np.longdouble])
def test_any_precision_and_byte_order(dtype):
    w = twins.random_adjacency(0).round()
    np.testing.assert_allclose(dense(pg.Graph(w.astype(dtype))), w)


def shuffled_rows(entries, size):
    """CSR with its repeats kept and its columns in no order."""
    order = np.argsort(entries.row, kind="stable")
    starts = np.searchsorted(entries.row[order], np.arange(size + 1))
    return sparse.csr_array((entries.data[order], entries.col[order], starts), shape=(size, size))


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "unsorted", "symmetric"])
@pytest.mark.parametrize("weights", ["equal", "varied"])
@pytest.mark.parametrize("directed", [False, True])
def test_a_large_untidy_matrix_is_assembled_as_scipy_would(form, weights, directed):
    rng, size, count = np.random.default_rng(0), 3000, 320_000
    ends = (size * rng.random((2, count)) ** 3).astype(int)  # With hubs, repeats and loops.
    values = np.full(count, 3.0) if weights == "equal" else rng.integers(0, 5, count).astype(float)
    entries = sparse.coo_array((values, tuple(ends)), shape=(size, size))
    forms = {"unsorted": lambda: shuffled_rows(entries, size), "symmetric": lambda: entries + entries.T}
    matrix = forms.get(form, lambda: entries.asformat(form))()
    arrows = sparse.csr_array(matrix.copy())
    arrows = arrows - sparse.diags_array(arrows.diagonal())
    arrows.sum_duplicates()
    arrows.eliminate_zeros()
    with pg.use_threads(3):
        (layer,) = pg.Graph(matrix, directed=directed).layers
    expected = {layer.edges: arrows.maximum(arrows.T)} | (
        {layer.outgoing: arrows, layer.incoming: arrows.T} if directed else {}
    )
    for operator, right in expected.items():
        assert operator.entries == right.nnz
        assert abs(layer.unit * operator.adjacent(np.arange(size)) - right).max() < 1e-9


def test_a_large_matrix_of_equal_weights_stores_none():
    one_way = sparse.eye_array(200_000, k=1) * 7 + sparse.eye_array(200_000) * 7
    for matrix in one_way, one_way + one_way.T, one_way.astype(bool):
        edges = pg.Graph(matrix).edges
        assert (edges.entries, len(edges.rows.weights)) == (2 * 199_999, 0)


@pytest.mark.parametrize("names", [list("abcd"), [3, 0, 1, 2], range(4)])
def test_a_square_frames_columns_are_matched_by_name(names):
    w = twins.chain(4).toarray() * [1, 2, 3, 4]
    frame = pd.DataFrame(w, index=names, columns=names)
    moved = frame.iloc[:, [2, 0, 3, 1]]
    for each in moved, moved.rename(columns=str), {"one": frame / 2, "other": moved.iloc[::-1] / 2}:
        graph = pg.Graph(each)
        assert graph.nodes.tolist() == list(names)
        np.testing.assert_allclose(dense(graph), np.maximum(w, w.T))
    with pytest.raises(pg.InputError, match="'z' did not match"):
        pg.Graph(frame.rename(columns={names[0]: "z"}))


def test_everything_runs_without_the_compiler():
    script = """
import numpy as np, propagule as pg
points = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([0, 9], 30)[:, None]
for graph in pg.Graph.from_features(points), pg.Graph(np.kron(np.eye(2), np.ones((30, 30)))):
    for method in "auto", "pagerank", "diffusion", "epidemic":
        assert pg.rank(graph, [0, 1], method).scores.argsort()[-20:].max() < 30
    assert pg.classify(graph, {0: "a", 59: "b"}).labels.tolist() == ["a"] * 30 + ["b"] * 30
"""
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_networkx_keeps_its_ids_and_isolated_nodes():
    network = nx.grid_2d_graph(2, 2)
    network.add_node("alone")
    graph = pg.Graph.from_edges(network)
    assert graph.nodes.tolist() == list(network)
    assert pg.rank(graph, [(0, 0)], "epidemic").scores.tolist() == [1, 1 / 2, 1 / 2, 1 / 3, 0]


def test_networkx_ids_that_differ_by_a_no_break_space_are_one_node():
    graph = pg.Graph.from_edges(nx.Graph([("a\u00a0", "b"), ("a", "c")]))
    assert dict(zip(graph.nodes, graph.edges.degrees, strict=True)) == {"a": 2, "b": 1, "c": 1}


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
