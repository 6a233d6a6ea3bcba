from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import twins
from scipy import sparse

import propagule as pg

POINTS = np.random.default_rng(0).normal(size=(40, 70))
TABLE = pd.DataFrame({"age": POINTS[:, 0], "plan": list("xy") * 20, "device": [f"d{row // 4}" for row in range(40)]})
GRAPHS = {
    "edges": lambda: pg.Graph(twins.random_adjacency(0), nodes=[f"é {number:03}" for number in range(40)]),
    "mixed ids": lambda: pg.Graph(twins.chain(40), nodes=[(0, ("a", 1)), "7", *range(38)]),
    "narrow": lambda: pg.Graph.from_features(POINTS[:, :3]),
    "wide": lambda: pg.Graph.from_features(POINTS),
    "sparse": lambda: pg.Graph.from_features(sparse.random_array((40, 9000), density=0.02, rng=0)),
    "both": lambda: pg.Graph(twins.random_adjacency(0), features=POINTS),
    "layers": lambda: pg.Graph({"up": np.triu(twins.random_adjacency(0)), "line": twins.chain(40)}, directed=True),
    "links": lambda: pg.Graph.from_features(TABLE, links=["device"]),
    "links alone": lambda: pg.Graph.from_features(TABLE[["device"]], links=["device"]),
    "earlier links": lambda: pg.Graph.from_features(TABLE, links=["device"]).with_features(POINTS[:, :3]),
}


@pytest.mark.parametrize("kind", GRAPHS)
@pytest.mark.filterwarnings("ignore::propagule.PropaguleWarning")
def test_results_from_the_file_equal_results_from_the_source(kind, tmp_path, monkeypatch):
    def results(graph):
        labels = dict(zip(graph.nodes[:6], "aaabbb", strict=True))
        scores = [pg.classify(graph, labels, method).scores for method in ("auto", "ensemble")]
        scores.append(pg.rank(graph, list(labels), "pagerank").scores)
        return [
            repr(graph),
            graph.nodes.tolist(),
            *scores,
            pg.rank(graph, list(labels)).scores,
            pg.suggest(graph, labels, 3),
        ]

    GRAPHS[kind]().save(tmp_path / "graph.npz")
    np.testing.assert_equal(results(pg.read_graph(tmp_path / "graph.npz")), results(GRAPHS[kind]()))
    monkeypatch.delattr("propagule.neighbours.search.Search.among_points")
    graph = pg.read_graph(tmp_path / "graph.npz")
    pg.classify(graph, dict(zip(graph.nodes[:2], "ab", strict=True)), "ensemble")


VERSION_1 = Path(__file__).with_name("version_1.npz")


def test_a_file_of_version_1_opens_whole():
    graph = pg.read_graph(VERSION_1)
    assert graph.nodes.tolist() == ["007", "7", "NA", "é"]
    np.testing.assert_allclose(graph.unit * graph.edges.degrees, [2, 5, 13, 10])
    assert graph.features.full.neighbours.rows[:, 0].tolist() == [1, 0, 3, 2]
    assert pg.classify(graph, {"007": "p", "é": "q"}).labels.tolist() == ["p", "p", "q", "q"]


def test_a_file_of_version_2_opens_whole():
    graph = pg.read_graph(VERSION_1.with_name("version_2.npz"))
    calls, pays, device = graph.layers
    assert (graph.nodes.tolist(), calls.name, pays.name, device.name) == (list("abcd"), "calls", "pays", "device")
    assert (pays.unit * pays.outgoing.degrees).tolist() == [5, 0, 0, 2]
    assert (calls.unit * calls.incoming.degrees).tolist() == [0, 0, 3, 0]
    assert [device.shared_value(row) for row in range(4)] == ["é1", None, None, "é1"]
    new = graph.features.encode(pd.DataFrame({"device": ["é1", "new"], "plan": ["y", "x"], "age": [41.5, 20.5]}))
    np.testing.assert_array_equal(new.points, graph.features.points[[2, 0]])
    assert new.links[0].tolist() == [graph.features.links[0].codes[0], -1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"propagule_format": 3}, "later release"),
        ({"indices": np.full(6, 4)}, "damaged"),
        ({"indptr": np.array([0, 9, 3, 5, 6])}, "damaged"),
        ({"full_rows": np.full((4, 3), -1)}, "damaged"),
        ({"points": np.array([None] * 4)}, "damaged"),
    ],
)
def test_a_later_or_damaged_file_is_refused(change, message, tmp_path):
    np.savez(tmp_path / "graph.npz", **dict(np.load(VERSION_1)) | change)
    with pytest.raises(pg.InputError, match=message):
        pg.read_graph(tmp_path / "graph.npz")
