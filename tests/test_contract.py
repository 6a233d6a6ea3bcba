"""What every method owes its user, on both engines."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import twins

import propagule as pg

pytestmark = pytest.mark.filterwarnings("error::propagule.ConvergenceWarning", "ignore:.*hang together")
rankers = pytest.mark.parametrize("method", ["auto", "diffusion", "epidemic", "pagerank"])
classifiers = pytest.mark.parametrize("method", ["auto", "laplacian", "sharpened", "ensemble", "poisson"])
SEEDS = ["n0", "n1", "n2", "n5", "n8"]
LABELS = {"n0": "x", "n1": "x", "n2": "x", "n9": "y", "n10": "y", "n11": "y"}


@pytest.fixture(params=["local", "cluster"])
def build(request):
    def frame(edges):
        return pd.DataFrame(edges, columns=["source", "target", "weight"][: len(edges[0])])

    if request.param == "local":
        return lambda edges: pg.Graph.from_edges(frame(edges))
    request.getfixturevalue("client")
    return lambda edges: pg.Graph.from_edges(dd.from_pandas(frame(edges), 2))


def weighted_edges(unit=1.0):
    w = twins.random_adjacency(3, size=14, degree=5)
    return [(f"n{i}", f"n{j}", w[i, j] * unit) for i, j in zip(*np.nonzero(np.triu(w)), strict=True)]


def reordered(edges):
    return [(target, source, weight) for source, target, weight in reversed(edges)]


def by_node(graph, values):
    return np.asarray(values)[np.argsort(graph.nodes.to_numpy(object))]


@rankers
def test_ranking_ignores_node_order_and_the_unit_of_the_weights(build, method):
    one, other = build(weighted_edges()), build(reordered(weighted_edges(1e-45)))
    first, second = (by_node(graph, pg.rank(graph, SEEDS, method).scores) for graph in (one, other))
    np.testing.assert_allclose(first, second, rtol=1e-3, atol=1e-6)
    assert first.dtype == np.float64


@classifiers
def test_labelling_ignores_node_order_and_the_unit_of_the_weights(build, method):
    unit = 1e45 if method in ("auto", "poisson") else 1  # In the papers' methods the unit trades against μ.
    one, other = build(weighted_edges()), build(reordered(weighted_edges(unit)))
    first, second = (by_node(graph, pg.classify(graph, LABELS, method).probabilities) for graph in (one, other))
    np.testing.assert_allclose(first, second, atol=2e-3)


@rankers
def test_only_nodes_that_a_seed_reaches_are_ranked(build, method):
    ranking = pg.rank(build([("a", "b"), ("c", "d"), ("e", "f")]), ["a"], method)
    assert ranking.to_frame().dropna(subset="rank").node.tolist() == ["b"]
    assert np.isfinite(ranking.scores).all()
    assert ranking.scores[2:].max() == ranking.scores.min() < ranking.scores[1]


@classifiers
def test_a_node_with_no_path_to_a_label_gets_no_answer(build, method):
    result = pg.classify(build([("a", "b"), ("c", "d"), ("e", "f")]), {"a": "x", "c": "y"}, method)
    assert result.labels.tolist() == ["x", "x", "y", "y", None, None]


@classifiers
def test_a_class_with_no_unlabelled_neighbour(build, method):
    result = pg.classify(build([(0, 1), (1, 2), (2, 4), (4, 3)]), {0: "A", 1: "B", 3: "C"}, method)
    assert result.labels.tolist() == ["A", "B", "B", "C", "C"]
    assert np.isfinite(result.probabilities).all()


@pytest.mark.parametrize("method", ["auto", "laplacian", "sharpened", "ensemble"])  # Poisson's equation ties here.
def test_the_heavier_edge_wins(build, method):
    assert pg.classify(build([("a", "x", 1), ("b", "x", 9)]), {"a": "p", "b": "q"}, method).labels[1] == "q"


@pytest.mark.parametrize("weights", [[1e40] + [1] * 99, np.geomspace(1e-60, 1, 7).tolist() * 15], ids=["one", "spread"])
def test_every_method_answers_whatever_the_range_of_the_weights(weights):
    warnings.simplefilter("ignore", pg.ConvergenceWarning)  # Across sixty decades a solver may rightly warn.
    edges = [(*edge[:2], weight) for edge, weight in zip(weighted_edges(), weights, strict=False)]
    graph = pg.Graph.from_edges(edges)
    for method in "auto", "diffusion", "epidemic", "pagerank":
        ranking = pg.rank(graph, SEEDS, method)
        assert np.isfinite(ranking.scores).all()
        assert ranking.candidates.sum() == len(graph) - len(SEEDS)
    for method in "auto", "laplacian", "sharpened", "ensemble", "poisson":
        result = pg.classify(graph, LABELS, method)
        np.testing.assert_allclose(result.probabilities.sum(axis=1), 1, rtol=1e-5, err_msg=method)


def test_far_nodes_are_ordered_on_both_engines(build):
    scores = pg.rank(build([(node, node + 1) for node in range(24)]), [0], "pagerank", damping=0.3).scores
    assert (np.diff(scores) < 0).all()
    assert scores[-1] > 0


@rankers
@pytest.mark.parametrize("size", [100, 1500])
def test_scores_fall_strictly_along_a_chain(method, size):
    scores = pg.rank(pg.Graph(twins.chain(size)), [0], method).scores[1:]
    # In the literal diffusion the last node copies its neighbour, and the two tie at every other step.
    assert (np.diff(scores[:-1] if method == "diffusion" else scores) < 0).all()


@classifiers
@pytest.mark.parametrize("size", [100, 1500])
def test_a_chain_is_split_in_the_middle(method, size):
    labels = pg.classify(pg.Graph(twins.chain(size)), {0: "p", size - 1: "q"}, method).labels
    assert labels.tolist() == ["p"] * (size // 2) + ["q"] * (size // 2)


@rankers
def test_ranking_repeats_exactly_on_any_number_of_threads(method):
    def scores(threads):
        with pg.use_threads(threads):
            return pg.rank(pg.planted_graph((2000, 23_000), 14, 3)[0], range(30), method).scores

    np.testing.assert_array_equal(scores(1), scores(3))


@classifiers
def test_labelling_repeats_exactly_on_any_number_of_threads(method):
    def scores(threads):
        with pg.use_threads(threads):
            graph, classes = pg.planted_graph((8000, 8000, 8000), 14, 2)
            return pg.classify(graph, {node: classes[node] for node in range(0, 24_000, 500)}, method).scores

    np.testing.assert_array_equal(scores(1), scores(3))
