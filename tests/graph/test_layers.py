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
from propagule.graph.edges.edge_list import stack_layers
from propagule.graph.edges.parsing import parse_edges
from propagule.published.pagerank import directed_pagerank


def dense(operator):
    return operator.product(np.eye(operator.size))


def arrows(seed, size=30, density=0.06):
    rng = np.random.default_rng(seed)
    return (rng.random((size, size)) < density) * rng.uniform(1, 9, (size, size)) * (1 - np.eye(size))


def test_layers_keep_their_own_units_and_add_up_in_the_users():
    one, other = twins.random_adjacency(0), 1000 * twins.random_adjacency(1, weighted=False)
    graph = pickle.loads(pickle.dumps(pg.Graph({"one": one, "other": sparse.csr_array(other), "none": 0 * one})))
    assert [layer.name for layer in graph.layers] == ["one", "other", "none"]
    assert [layer.edges.weighted for layer in graph.layers] == [True, False, False]
    for layer, matrix in zip(graph.layers, (one, other, 0 * one), strict=True):
        np.testing.assert_allclose(layer.unit * dense(layer.edges), matrix)
    np.testing.assert_allclose(graph.unit * dense(graph.edges), one + other)
    scores = [pg.classify(each, {0: "a", 9: "b"}, "sharpened").scores for each in (graph, pg.Graph(one + other))]
    np.testing.assert_allclose(*scores, atol=1e-7)


def test_one_undirected_layer_is_the_graphs_edges():
    graph = pg.Graph(arrows(0))
    (layer,) = graph.layers
    assert (layer.name, layer.outgoing, layer.incoming, layer.link) == ("edges", None, None, False)
    assert graph.edges is layer.edges


def test_a_column_names_the_layers_and_is_never_the_weight():
    edges = pd.DataFrame({"channel": [7, 3, 7], "from": list("abb"), "to": list("bca")})
    graph = pg.Graph.from_edges(edges, layer="channel", directed=True)
    assert [layer.name for layer in graph.layers] == ["3", "7"]
    assert [np.argwhere(dense(layer.outgoing)).tolist() for layer in graph.layers] == [[[1, 2]], [[0, 1], [1, 0]]]
    assert repr(graph) == "Graph(3 nodes, 3 directed edges, layers '3', '7')"


def test_networkx_gives_layers_by_an_attribute():
    network = nx.MultiDiGraph([("a", "b", {"kind": "x"}), ("a", "b", {"kind": "y"}), ("c", "a", {"kind": "y"})])
    graph = pg.Graph.from_edges(network, layer="kind", directed=True)
    assert [layer.incoming.degrees.tolist() for layer in graph.layers] == [[0, 1, 0], [1, 1, 0]]


def test_lists_stack_into_layers_by_id():
    lists = {"numbers": parse_edges([(1, 2, 5.0)]), "text": parse_edges([("x", "2")])}
    graph = pg.Graph.from_edges(stack_layers(lists))
    assert graph.nodes.tolist() == ["1", "2", "x"]
    assert [(layer.unit * layer.edges.degrees).tolist() for layer in graph.layers] == [[5, 5, 0], [0, 1, 1]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: pg.Graph({"a": np.eye(2), "b": np.eye(3)}), "'a' has 2, 'b' has 3"),
        (lambda: pg.Graph({}), "at least one"),
        (lambda: pg.Graph({"a": [[0, -1], [0, 0]]}), "layer 'a'.*each sign a layer"),
        (lambda: pg.Graph.from_edges([(1, 2, -1.0)]), "each sign a layer"),
        (lambda: pg.Graph.from_edges([(1, 2, "x"), (2, 3, None)], layer=3), "row 2 has nothing"),
        (lambda: pg.Graph.from_edges([(1, 2, kind) for kind in range(999)], layer=3), "999 layers"),
        (lambda: pg.Graph.from_edges(nx.path_graph(3), directed=True), "no direction"),
    ],
)
def test_bad_layers_are_refused(build, message):
    with pytest.raises(pg.InputError, match=message):
        build()


@pytest.mark.parametrize("seed", range(3))
def test_a_directed_layer_has_both_ways_and_their_merge(seed):
    matrix = arrows(seed)
    (layer,) = pg.Graph(matrix + np.eye(30), directed=True).layers
    expected = {layer.outgoing: matrix, layer.incoming: matrix.T, layer.edges: np.maximum(matrix, matrix.T)}
    for operator, weights in expected.items():
        np.testing.assert_allclose(layer.unit * dense(operator), weights)
        np.testing.assert_allclose(dense(operator.reweighted(0.5)), np.sqrt(weights / layer.unit))
        np.testing.assert_array_equal(dense(operator.reweighted(0)), weights > 0)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("damping", [0.5, 0.95])
def test_pagerank_follows_the_arrows_as_networkx_does(seed, damping):
    one, other = arrows(seed, density=0.03), 5 * arrows(seed + 10, density=0.03)
    network, seeds = nx.DiGraph(one + other), {0: 1.0, 1: 3.0, 2: 1.0}
    expected = nx.pagerank(network, damping, seeds, max_iter=2000, tol=1e-13)
    graph, start = pg.Graph({"one": one, "other": other}, directed=True), np.r_[1.0, 3, 1, np.zeros(27)]
    scores, reached = directed_pagerank(*graph.arrows, start, damping)
    np.testing.assert_allclose(scores, list(expected.values()), atol=1e-7)
    assert set(np.flatnonzero(reached)) == set(seeds).union(*(nx.descendants(network, node) for node in seeds))


def test_scores_fall_along_a_long_one_way_chain():
    graph = pg.Graph(np.eye(400, k=1), directed=True)
    scores, reached = directed_pagerank(*graph.arrows, np.eye(400)[10])
    assert (np.diff(scores[10:]) < 0).all()
    assert reached.tolist() == [False] * 10 + [True] * 390


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=14), st.sampled_from([0.3, 0.85, 0.99]))
def test_cycles_and_dead_ends_for_several_sets_of_seeds(pairs, damping):
    matrix = np.eye(8, k=1) * (np.arange(8) < 4) + np.eye(8, k=-3) * (np.arange(8) == 0)  # A cycle of four.
    for source, target in pairs:
        matrix[source, target] += source != target
    starts = np.eye(8)[:, [0, 5, 7]]
    scores, _ = directed_pagerank(*pg.Graph(matrix, directed=True).arrows, starts, damping)
    np.testing.assert_allclose(scores.T, [twins.pagerank(matrix, start, damping) for start in starts.T], atol=1e-6)
