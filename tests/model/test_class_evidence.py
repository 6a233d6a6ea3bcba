"""The default classifier learns which evidence counts."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_moons

import propagule as pg
from propagule.engine.shared import SharedNeighbours
from propagule.graph.planted import planted_adjacency


def run(graph, truth, count=10):
    rows = np.concatenate([np.flatnonzero(truth == code)[:count] for code in np.unique(truth)])
    result = pg.classify(graph, dict(zip(graph.nodes[rows], truth[rows], strict=True)))
    return (result.labels == truth).mean(), result.evidence.set_index("view").share


def arrows(sources, targets, size):
    return sparse.csr_array((np.ones(len(sources)), (sources, targets)), (size, size))


@pytest.fixture(scope="module")
def network():
    adjacency, truth = planted_adjacency((400, 400, 400), 7, 1.5)
    return adjacency, truth, run(pg.Graph(adjacency), truth)[0]


def test_a_layer_of_noise_with_far_more_edges_costs_little(network):
    adjacency, truth, alone = network
    noise = arrows(*np.random.default_rng(0).integers(1200, size=(2, 8 * adjacency.nnz)), 1200)
    accuracy, shares = run(pg.Graph({"good": adjacency, "noise": noise}), truth)
    assert accuracy > alone - 0.02
    assert shares.sum() == pytest.approx(1)
    assert shares["good"] > 3 * shares["noise"]


@pytest.mark.parametrize("kind", ["amounts", "one"])
def test_odd_weights_cost_little(network, kind):
    adjacency, truth, alone = network
    weighted = sparse.csr_array(sparse.triu(adjacency))
    if kind == "amounts":
        weighted.data = np.random.default_rng(0).lognormal(0, 3, weighted.nnz)
    else:
        weighted += 1e4 * arrows([0], [1199], 1200)
    assert run(pg.Graph(weighted), truth)[0] > alone - 0.02


def test_useless_columns_cost_little(network):
    adjacency, truth, alone = network
    assert run(pg.Graph(adjacency, features=np.random.default_rng(0).normal(size=(1200, 10))), truth)[0] > alone - 0.02


def test_classes_that_point_to_each_other_in_a_circle():
    random, truth = np.random.default_rng(0), np.arange(900) % 3
    sources = random.integers(900, size=4500)
    adjacency = arrows(sources, 3 * random.integers(300, size=4500) + (truth[sources] + 1) % 3, 900)
    accuracy, shares = run(pg.Graph(adjacency, directed=True), truth)
    assert accuracy > 0.97
    assert "shared sources and targets" in shares.idxmax()


def test_shared_neighbours_match_their_formula():
    a = (np.random.default_rng(0).random((30, 30)) < 0.3) * (1 - np.eye(30))
    (layer,) = pg.Graph(a, directed=True).layers
    expected, found = a / a.sum(axis=0) @ a.T * (1 - np.eye(30)), SharedNeighbours(layer.outgoing, layer.incoming)
    np.testing.assert_allclose(found.product(np.eye(30)), expected, atol=1e-12)
    np.testing.assert_allclose(found.degrees, expected.sum(axis=1))


def test_unrelated_columns_do_not_hide_a_shape():
    points, truth = make_moons(800, noise=0.08, random_state=0)
    padded = np.hstack([points, np.random.default_rng(0).normal(size=(800, 8))])
    assert run(pg.Graph.from_features(padded), truth)[0] > 0.95


def test_classes_that_are_roles():
    random, truth = np.random.default_rng(0), np.arange(900) % 3
    appeal = 4.0**truth / (4.0**truth).sum()
    accuracy, shares = run(pg.Graph(arrows(*random.choice(900, (2, 12_000), p=appeal), 900)), truth, 20)
    assert accuracy > 0.85
    assert shares.idxmax() == "degrees"


def test_one_telling_column_among_categories_that_make_false_clusters():
    random, truth = np.random.default_rng(0), np.arange(1000) % 2
    table = pd.DataFrame({f"kind {name}": random.choice(["a", "b", "c"], 1000) for name in "pqrstu"})
    assert run(pg.Graph.from_features(table.assign(size=random.normal(size=1000) + 3.5 * truth)), truth, 15)[0] > 0.9


def test_short_text_is_not_drowned_by_irrelevant_columns():
    random, truth = np.random.default_rng(0), np.arange(600) % 3
    words = np.array([["".join(random.choice(list("abcdefghijklmnop"), 6)) for _ in range(12)] for _ in range(3)])
    text = pd.DataFrame({"title": [" ".join(random.choice(words[code], 3)) for code in truth]})
    junk = text.assign(**{name: random.normal(size=600) for name in "pqrstuvw"})
    assert run(pg.Graph.from_features(junk), truth)[0] > run(pg.Graph.from_features(text), truth)[0] - 0.02


@pytest.mark.parametrize("within", [0, 0.5])
def test_undirected_edges_that_join_unlike_nodes_need_few_labels(within):
    graph, truth = pg.planted_graph((300, 300), within=within, between=8)
    result = pg.classify(graph, {row: truth[row] for row in (0, 1, 2, 300, 301, 302)})
    assert (result.labels == truth).mean() > 0.95
    assert result.evidence.view[0] == "edges, shared neighbours"
