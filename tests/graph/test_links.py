from functools import partial

import numpy as np
import pandas as pd
import pytest
import twins
from scipy import sparse

import propagule as pg
from propagule.engine.combination import combine
from propagule.engine.local import LocalEngine
from propagule.graph.layers import link_layer, link_weights
from propagule.published.pagerank import directed_pagerank

SIZE = 40


def linked(seed):
    """A link layer's engine, and its cliques spelt out."""
    codes = np.random.default_rng(seed).integers(-1, 30, SIZE)
    same = (codes[:, None] == codes) & (codes >= 0) & ~np.eye(SIZE, dtype=bool)
    weights = same * link_weights(np.maximum(same.sum(axis=1) + 1, 2))
    return link_layer("device", codes, pd.RangeIndex(30)).edges, weights


def given(seed):
    weights = twins.random_adjacency(seed, degree=1)
    return LocalEngine(sparse.csr_array(weights)), weights


@pytest.mark.parametrize("kinds", [[linked], [linked, linked], [given, given], [given, linked, linked]])
@pytest.mark.parametrize("seed", range(3))
def test_links_and_sums_do_what_their_matrix_does(kinds, seed):
    engines, matrices = zip(*(kind(seed + 10 * place) for place, kind in enumerate(kinds)), strict=True)
    factors = [1, 0.3, 2][: len(kinds)]
    engine, weights = combine([combine(engines, factors), engines[0]], [2, 0]), 2 * np.tensordot(factors, matrices, 1)
    twin, rng = LocalEngine(sparse.csr_array(weights)), np.random.default_rng(seed)
    block, rows, known = rng.normal(size=(SIZE, 3)), rng.permutation(SIZE)[:15], rng.random(SIZE) < 0.1
    np.testing.assert_allclose(engine.product(block), weights @ block, atol=1e-12)
    single = engine.product(block[:, 0].astype(np.float32), np.empty(SIZE, np.float32))
    np.testing.assert_allclose(single, weights @ block[:, 0], atol=1e-4)
    np.testing.assert_allclose(engine.degrees, twin.degrees)
    np.testing.assert_array_equal(engine.components, twin.components)
    for ours, theirs in zip(engine.extend(block, known), twin.extend(block, known), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)
    np.testing.assert_array_equal(engine.epidemic(rows[:2]) >= 0, twins.reachable(weights, rows[:2]))
    np.testing.assert_allclose(engine.adjacent(rows).toarray(), weights[rows])
    np.testing.assert_allclose(engine.subgraph(rows).toarray(), weights[rows][:, rows])
    np.testing.assert_allclose(engine.among(rows).product(np.eye(15)), weights[rows][:, rows])


def test_a_value_that_thousands_hold_builds_no_clique_and_counts_for_next_to_nothing():
    size = 100_000
    devices = np.where(np.arange(size) < size - 2, "unknown", "d93f")
    (layer,) = pg.Graph.from_features(pd.DataFrame({"device": devices}), links=["device"]).layers
    assert layer.link
    assert layer.edges.entries <= 2 * size
    assert layer.edges.degrees[0] < 0.01 * layer.edges.degrees[-1]
    assert layer.edges.adjacent(np.array([size - 1])).indices.tolist() == [size - 2]
    assert layer.shared_value(size - 1) == "d93f"


def accounts():
    """Two groups of 30 accounts, each held together by a chain of devices and cards."""
    rows = np.arange(60)
    columns = {"device": [f"d{row // 2}" for row in rows], "card": [f"c{row // 30}-{(row + 1) // 2}" for row in rows]}
    return pd.DataFrame(
        columns | {"age": rows // 30 * 50 + np.random.default_rng(0).random(60)}, [f"A{row}" for row in rows]
    )


@pytest.mark.parametrize("columns", [["device", "card"], ["device", "card", "age"]])
@pytest.mark.filterwarnings("ignore::propagule.PropaguleWarning")
def test_every_published_method_and_suggest_work_on_links(columns):
    graph = pg.Graph.from_features(accounts()[columns], links=["device", "card"])
    assert (len(graph), [layer.name for layer in graph.layers]) == (60, ["device", "card"])
    for method in "pagerank", "diffusion", "epidemic":
        assert set(pg.rank(graph, ["A3"], method).scores.argsort()[-30:]) == set(range(30))
    for method in "laplacian", "sharpened", "ensemble":
        assert pg.classify(graph, {"A3": "p", "A40": "q"}, method).labels.tolist() == ["p"] * 30 + ["q"] * 30
    labels = pg.classify(graph, {"A0": "p", "A29": "q"}, "poisson").labels
    assert set(labels[:30]) == {"p", "q"}
    assert {int(node[1:]) // 30 for node in pg.suggest(graph, {}, 2)} == {0, 1}


def test_links_join_given_edges_and_outlast_another_table():
    table = accounts()
    payments = pg.Graph(np.eye(60, k=1), table.index, directed=True)
    graph = payments.with_features(table.iloc[::-1], links=["device"])
    assert [(layer.name, layer.link) for layer in graph.layers] == [("edges", False), ("device", True)]
    assert graph.layers[1].shared_value(5) == "d2"
    assert directed_pagerank(*graph.arrows, np.eye(60)[5])[1][:5].tolist() == [False] * 4 + [True]
    assert [layer.name for layer in graph.with_features(table[["age"]]).layers] == ["edges", "device"]
    assert [layer.name for layer in graph.with_features(table, links=["card"]).layers] == ["edges", "card"]


def test_published_methods_add_only_named_links_to_given_edges():
    edges = pg.planted_graph((30, 30), within=6, between=1)[0]
    table = pd.DataFrame({"device": [f"d{row % 45}" for row in range(60)]})
    guessed, named = edges.with_features(table), edges.with_features(table, links=["device"])
    assert [layer.name for layer in guessed.layers] == ["edges", "device"]
    jobs = (
        partial(pg.classify, labels={0: "a", 59: "b"}, method="laplacian"),
        partial(pg.rank, seeds=[0], method="pagerank"),
    )
    for job in jobs:
        np.testing.assert_array_equal(job(guessed).scores, job(edges).scores)
        assert not np.allclose(job(named).scores, job(edges).scores)
