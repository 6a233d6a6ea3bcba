import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_digits

import propagule as pg
from propagule.suggestion import api, cover


def blobs(sizes):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    return 8 * np.eye(len(sizes))[truth] + np.random.default_rng(0).normal(size=(len(truth), len(sizes))), truth


def table(sizes):
    points, truth = blobs(sizes)
    return pg.Graph.from_features(points), truth


def network(sizes):
    return pg.planted_graph(sizes, within=12, between=0.3)


def both(sizes):
    graph, truth = network(sizes)
    return graph.with_features(blobs(sizes)[0]), truth


def chain(size):
    return pg.Graph.from_edges([(node, node + 1) for node in range(size - 1)])


@pytest.mark.parametrize("build", [table, network, both])
def test_with_no_labels_each_cluster_gets_one(build):
    graph, truth = build([100] * 6)
    assert sorted(truth[pg.suggest(graph, {}, 6)]) == list(range(6))


@pytest.mark.parametrize("build", [table, network, both])
@pytest.mark.parametrize("classes", [1, 2])
def test_a_small_class_without_a_label_is_found(build, classes):
    graph, truth = build([500] * classes + [30])
    labels = {row: truth[row] for row in range(0, 500 * classes, 50)}
    assert classes in truth[pg.suggest(graph, labels, 3)]


def test_a_large_table_is_judged_from_a_sample(monkeypatch):
    monkeypatch.setattr(api, "TABLE_SAMPLE", 300)
    graph, truth = table([400] * 5)
    assert sorted(truth[pg.suggest(graph, {0: "a", 400: "b"}, 3)]) == [2, 3, 4]
    assert "neighbours" not in vars(graph.features.compact)
    assert len(set(pg.suggest(graph, {0: "a"}, 700)) - {0}) == 700


def test_components_come_largest_first_and_lone_nodes_last():
    graph = pg.Graph(sparse.block_diag([np.ones((size, size)) for size in (1, 5, 20, 1, 10)]))
    part = np.repeat([1, 5, 20, 1, 10], [1, 5, 20, 1, 10])
    assert part[pg.suggest(graph, None, 3)].tolist() == [20, 10, 5]
    assert part[pg.suggest(graph, {10: "a"}, 2)].tolist() == [10, 5]


def test_a_chain_is_covered_from_end_to_end():
    chosen = np.array(pg.suggest(chain(1000), {}, 10))
    assert np.abs(np.arange(1000)[:, None] - chosen).min(axis=1).max() <= 110


def test_the_border_between_two_classes_comes_before_their_insides():
    labels = {node: node < 100 for node in (10, 45, 80, 120, 155, 190)}
    assert 90 <= pg.suggest(chain(200), labels, 1)[0] <= 110


def test_suggested_labels_teach_more_than_random_ones():
    points, truth = load_digits(return_X_y=True)
    graph = pg.Graph.from_features(points)

    def accuracy(rows):
        return np.mean(pg.classify(graph, dict(zip(rows, truth[rows], strict=True))).labels == truth)

    rows = []
    for _ in range(3):
        rows += pg.suggest(graph, dict(zip(rows, truth[rows], strict=True)), 10)
    by_chance = np.mean([accuracy(np.random.default_rng(draw).permutation(len(truth))[:30]) for draw in range(3)])
    assert accuracy(rows) > max(0.92, by_chance + 0.03)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 25), st.sampled_from([0, 0.05, 0.3, 1]), st.booleans(), st.integers(0, 1000))
@pytest.mark.filterwarnings("error")
def test_asking_for_all_gives_each_free_node_once(size, density, as_table, seed):
    random = np.random.default_rng(seed)
    matrix = (random.random((size, size)) < density) * 10.0 ** random.integers(-30, 1, (size, size))
    ids = [f"n{row}" for row in range(size)]
    graph = pg.Graph.from_features(matrix, ids) if as_table else pg.Graph(matrix, ids)
    role = dict(zip(ids, random.choice(["a", "b", "skip", "free", "free"], size).tolist(), strict=True))
    labels = {node: value for node, value in role.items() if value in ("a", "b")}
    skip, free = ([node for node in ids if role[node] == value] for value in ("skip", "free"))
    assert sorted(pg.suggest(graph, labels, len(free), skip=[*skip, "unknown"])) == sorted(free)


def test_more_picks_than_one_sample_holds(monkeypatch):
    monkeypatch.setattr(cover, "SAMPLE", 40)
    monkeypatch.setattr(cover, "ROUND", 10)
    assert sorted(pg.suggest(chain(95), {}, 95)) == list(range(95))


def test_the_answer_depends_on_neither_the_run_nor_the_threads_nor_the_form_of_the_labels():
    expected = pg.suggest(table([200] * 3)[0], {0: "a", 200: "b"}, 12)
    in_order = [{0: "a", 200: "b"}.get(row) for row in range(600)]
    with pg.use_threads(3):
        for labels in (in_order, pd.Series({200: "b", 0: "a"})):
            assert pg.suggest(table([200] * 3)[0], labels, 12) == expected


def test_only_the_labelled_side_of_a_bipartite_graph_is_suggested():
    edges = pd.DataFrame({"account": [f"a{row}" for row in range(30)], "device": ["d0", "d1", "d2"] * 10})
    graph = pg.Graph.from_edges(edges, bipartite=True)
    chosen = pg.suggest(graph, {graph.nodes[graph.sides == 0][0]: "fraud"}, 5)
    assert set(chosen) < set(graph.nodes[graph.sides == 0])


@pytest.mark.parametrize(("count", "message"), [(5, "Only 4 nodes"), (-1, "cannot be -1"), (0.5, "cannot be 0.5")])
def test_an_impossible_count_is_refused(count, message):
    with pytest.raises(pg.InputError, match=message):
        pg.suggest(chain(5), {0: "a"}, count)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_separate_cluster_is_among_the_first_picks(seed):
    points = np.random.default_rng(seed).normal(size=(1030, 2))
    points[1000:] += 20
    assert max(pg.suggest(pg.Graph.from_features(points), {}, 10)) >= 1000
