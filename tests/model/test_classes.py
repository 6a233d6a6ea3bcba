"""The default classifier as a user meets it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import propagule as pg


def blobs(sizes=(150, 150, 150), gap=8.0, width=5, seed=0):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(seed).normal(size=(len(truth), width)) + gap * np.eye(width)[truth], truth


def some(truth, count, classes=None):
    """The first `count` rows of each class, as labels."""
    classes = np.unique(truth) if classes is None else classes
    return {int(row): int(code) for code in classes for row in np.flatnonzero(truth == code)[:count]}


def column(values, labels):
    return pg.classify(pg.Graph.from_features(np.array(values, float)[:, None]), labels)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e9)])
def test_four_rows_in_any_unit(scale, shift):
    result = column(np.array([0, 10, 100, 110]) * scale + shift, ["p", None, "q", None])
    assert "".join(result.labels) == "ppqq"


def test_one_way_neighbours():
    assert "".join(column([0, 10, 12, 12.5], ["p", "q", None, None]).labels) == "pqqq"


def test_identical_rows():
    result = column([0, 0, 0, 0, 5, 6, 7], {0: "p", 6: "q"})
    assert "".join(result.labels) == "ppppqqq"
    assert np.isfinite(result.probabilities).all()


def test_many_copies_of_a_row_share_its_label():
    result = column(np.repeat([0, 1, 2], 100), {50: "p", 150: "q", 250: "r"})
    assert "".join(result.labels) == "p" * 100 + "q" * 100 + "r" * 100


@pytest.mark.parametrize("size", [100, 3000, 60_000])
def test_a_chain_is_split_in_the_middle_however_long(size):
    result = pg.classify(pg.Graph(sparse.eye_array(size, k=1)), {0: 0, size - 1: 1})
    assert np.abs(result.labels - (np.arange(size) >= size // 2)).sum() <= size // 1000


def test_minus_one_is_a_class():
    assert column([0, 1, 10, 11], {0: -1, 2: 1}).labels.tolist() == [-1, -1, 1, 1]


def test_a_lone_label_is_not_doubted_and_gives_no_estimate():
    points, truth = blobs()
    result = pg.classify(pg.Graph.from_features(points), some(truth, 1))
    assert (result.labels == truth).all()
    assert min(result.trust.values()) > 0.8
    assert not result.likelier
    assert result.accuracy is None


def test_a_class_with_one_label_stands_among_classes_with_many():
    points, truth = blobs()
    result = pg.classify(pg.Graph.from_features(points), some(truth, 40, [0, 1]) | {300: 2})
    assert (result.labels == truth).mean() > 0.98
    assert result.trust[300] > 0.8


def test_a_component_follows_its_only_label_however_rare_that_class_is():
    edges = [(0, leaf) for leaf in range(1, 200)] + [(leaf, leaf + 1) for leaf in range(1, 199)] + [(200, 201)]
    result = pg.classify(pg.Graph.from_edges(edges), dict.fromkeys(range(150), "common") | {200: "rare"})
    assert result.to_frame().set_index("node").label[201] == "rare"


def test_wrong_labels_are_kept_doubted_and_outvoted():
    points, truth = blobs()
    labels = some(truth, 10) | {0: 1, 150: 2, 300: 0}
    result = pg.classify(pg.Graph.from_features(points), labels)
    assert result.likelier == {0: 0, 150: 1, 300: 2}
    assert {row for row, trust in result.trust.items() if trust < 0.5} == {0, 150, 300}
    assert result.labels[[0, 150, 300]].tolist() == [1, 2, 0]
    assert (result.labels == truth)[~result.given].all()
    assert result.accuracy.low < 1 == result.accuracy.high


def test_wrong_labels_are_found_in_a_network():
    graph, truth = pg.planted_graph((200, 200), within=12, between=1)
    result = pg.classify(graph, some(truth, 15) | {0: 1, 200: 0})
    assert result.likelier == {0: 0, 200: 1}
    assert (result.labels == truth).mean() > 0.98


@pytest.mark.parametrize(("size", "width"), [(150, 5), (5, 5), (150, 100), (900, 5)])
def test_a_cluster_far_from_every_label_gets_an_unconfident_answer(size, width):
    points, truth = blobs((150, 150, size), gap=15, width=width)
    points[truth == 2] += 10 * np.eye(width)[0] + 30 * np.eye(width)[2]
    result = pg.classify(pg.Graph.from_features(points, metric="euclidean"), some(truth, 10, [0, 1]))
    assert not pd.isna(result.labels).any()
    assert result.confidence[truth == 2].max() < 0.7
    assert result.confidence[truth < 2].mean() > 0.9


def test_confidence_and_estimate_match_the_accuracy_of_overlapping_classes():
    points, truth = blobs((700, 700, 700), gap=2)
    result = pg.classify(pg.Graph.from_features(points), some(truth, 60))
    accuracy = (result.labels == truth)[~result.given].mean()
    assert accuracy > 0.83  # The best possible is 0.87.
    assert result.confidence[~result.given].mean() == pytest.approx(accuracy, abs=0.05)
    assert result.accuracy.low < accuracy < result.accuracy.high


def test_a_class_labelled_beyond_its_share_does_not_take_over():
    graph, truth = pg.planted_graph((300, 300, 300), within=8, between=2)
    result = pg.classify(graph, some(truth, 60, [0]) | some(truth, 4, [1, 2]))
    assert (result.labels == 0).mean() < 0.42


@pytest.mark.parametrize("useful", ["edges", "features"])
def test_whichever_of_edges_and_features_is_useful_wins(useful):
    graph, truth = pg.planted_graph((300, 300), *((12, 1) if useful == "edges" else (6, 6)))
    points = blobs((300, 300), gap=6 if useful == "features" else 0)[0]
    assert (pg.classify(graph.with_features(points), some(truth, 15)).labels == truth).mean() > 0.95


def test_edges_and_features_together_beat_either():
    graph, truth = pg.planted_graph((400, 400), within=4, between=1.5)
    points = blobs((400, 400), gap=1.2)[0]
    inputs = graph, pg.Graph.from_features(points), graph.with_features(points)
    edges, features, both = ((pg.classify(each, some(truth, 10)).labels == truth).mean() for each in inputs)
    assert both > max(edges, features) + 0.03


def test_features_answer_for_nodes_without_edges():
    points, truth = blobs()
    result = pg.classify(pg.Graph(sparse.csr_array((450, 450)), features=points), some(truth, 3))
    assert (result.labels == truth).all()


def test_sparse_features():
    random, truth = np.random.default_rng(0), np.arange(300) % 3
    words = random.random((300, 900)) < np.where(np.arange(900) // 300 == truth[:, None], 0.06, 0.005)
    result = pg.classify(pg.Graph.from_features(sparse.csr_array(words * 1.0)), some(truth, 3))
    assert (result.labels == truth).mean() > 0.97


def test_many_classes_with_half_the_rows_labelled():
    random, truth = np.random.default_rng(0), np.arange(1200) % 150
    points = 4 * random.normal(size=(150, 20))[truth] + random.normal(size=(1200, 20))
    result = pg.classify(pg.Graph.from_features(points), some(truth, 4))
    assert (result.labels == truth).mean() > 0.99


def test_the_order_of_rows_does_not_matter():
    points, truth = blobs(gap=2.5)
    labels, order = some(truth, 7), np.random.default_rng(1).permutation(len(truth))
    first = pg.classify(pg.Graph.from_features(points), labels)
    second = pg.classify(pg.Graph.from_features(points[order], order), labels)
    np.testing.assert_allclose(first.probabilities[order], second.probabilities, atol=0.02)


@given(st.integers(2, 25), st.floats(0, 0.4), st.integers(0, 2), st.booleans(), st.integers(0, 10**6))
def test_any_small_input_gives_sound_probabilities(size, density, width, with_edges, seed):
    random = np.random.default_rng(seed)
    adjacency = (random.random((size, size)) < density) * 10.0 ** random.integers(-30, 1, (size, size))
    points = random.integers(0, 3, (size, width)) + np.eye(size, width) / 2 if width else None
    graph = pg.Graph(adjacency, features=points) if with_edges or not width else pg.Graph.from_features(points)
    labels = {row: int(random.integers(3)) for row in range(random.integers(size + 1))} | {0: 0, 1: 1}
    result = pg.classify(graph, labels)
    answered = ~pd.isna(result.labels)
    np.testing.assert_allclose(result.probabilities.sum(axis=1), answered, atol=1e-9)
    assert np.isfinite(result.scores).all()
    assert result.labels[list(labels)].tolist() == list(labels.values())
    assert answered.all() or not width
    assert result.accuracy is None or 0 <= result.accuracy.low <= result.accuracy.value <= result.accuracy.high <= 1


def test_one_label_in_each_of_many_clusters_is_not_taken_for_noise():
    rng, clusters = np.random.default_rng(0), np.arange(3000) % 60
    points = rng.normal(size=(60, 32))[clusters] + 1.1 * rng.normal(size=(3000, 32))
    with pytest.warns(pg.PropaguleWarning, match="cluster of its own"):
        result = pg.classify(pg.Graph.from_features(points), {row: row % 12 for row in range(60)})
    nearest_label = np.linalg.norm(points[:, None] - points[:60], axis=2).argmin(axis=1) % 12
    assert (result.labels == clusters % 12).mean() > (nearest_label == clusters % 12).mean()
    assert (result.likelier, result.accuracy) == ({}, None)
