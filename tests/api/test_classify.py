"""The options of `classify`, its errors, and its result."""

import numpy as np
import pandas as pd
import pytest

import propagule as pg

LABELS = dict.fromkeys(range(8), "a") | dict.fromkeys(range(900, 908), "b")


@pytest.fixture(scope="module")
def graph():
    """900 rows of a and 100 of b, which overlap."""
    points = np.random.default_rng(0).normal(size=(1000, 3))
    points[900:, 0] += 2.5
    return pg.Graph.from_features(points)


@pytest.mark.parametrize("method", ["auto", "poisson"])
def test_min_confidence_leaves_the_rest_unanswered(graph, method):
    everything = pg.classify(graph, LABELS, method)
    least = float(np.median(everything.confidence))
    result = pg.classify(graph, LABELS, method, min_confidence=least)
    kept = result.given | (everything.confidence >= least)
    assert result.labels.tolist() == np.where(kept, everything.labels, None).tolist()


@pytest.mark.parametrize("value", [-0.1, 80, "high", np.nan])
def test_min_confidence_is_a_probability(graph, value):
    with pytest.raises(pg.InputError, match="from 0 to 1"):
        pg.classify(graph, LABELS, min_confidence=value)


@pytest.mark.parametrize("prior", [{"b": 0.1, "a": 0.9}, [900, 100], pd.Series({"b": 1, "a": 9})])
def test_class_shares_are_met_and_help(graph, prior):
    truth = np.repeat(["a", "b"], [900, 100])
    result = pg.classify(graph, LABELS, class_prior=prior)
    assert result.probabilities.mean(axis=0) == pytest.approx([0.9, 0.1], abs=0.02)
    assert (result.labels == truth).mean() > 0.91  # Always answering a gives 0.9.


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ({"a": 0.5}, "Give one for 'b'"),
        ({"a": 1, "b": 1, "c": 1}, "names 'c'"),
        ([1, 2, 3], "each of the 2 classes"),
        ([1, 0], "positive"),
        ({"a": "x", "b": "y"}, "positive"),
        ([[1], 2], "positive"),
        (0.5, "positive"),
    ],
)
def test_bad_class_shares_are_explained(graph, prior, message):
    with pytest.raises(pg.InputError, match=message):
        pg.classify(graph, LABELS, class_prior=prior)


def test_an_option_that_would_be_ignored_is_an_error(graph):
    with pytest.raises(pg.InputError, match="would ignore class_prior"):
        pg.classify(graph, LABELS, "poisson", class_prior=[1, 1])
    with pytest.raises(pg.InputError, match="would ignore mu"):
        pg.classify(graph, LABELS, mu=1)


def test_one_class_points_to_rank(graph):
    with pytest.raises(pg.InputError, match="rank"):
        pg.classify(graph, {0: "a", 1: "a"})


def test_a_node_with_two_labels_is_named(graph):
    with pytest.raises(pg.InputError, match="Node 3 has two labels"):
        pg.classify(graph, pd.Series(["a", "b", "b"], [3, 3, 900]))


def test_more_classes_than_memory_holds_is_refused(graph, monkeypatch):
    monkeypatch.setattr("propagule.api.classify.machine_memory", lambda: 10**6)
    with pytest.raises(pg.InputError, match=r"1,000 classes.*ids or measurements"):
        pg.classify(graph, np.arange(1000))


def test_the_frame_and_the_displays():
    graph, truth = pg.planted_graph((50, 50), within=10, between=0.5)
    labels = {row: ["<b>", "y"][truth[row]] for row in range(0, 100, 5)} | {0: "y"}
    result = pg.classify(graph, labels)
    frame = result.to_frame()
    assert list(frame) == ["node", "label", "confidence", "given", "trust", "likelier"]
    assert frame.trust.dropna().to_dict() == result.trust
    assert frame.likelier.dropna().to_dict() == result.likelier == {0: "<b>"}
    assert "20 given, 1 doubted, accuracy about" in repr(result)
    assert "&lt;b&gt;" in result._repr_html_()
    assert "<b>" not in result._repr_html_()


def test_only_the_default_judges_labels(graph):
    result = pg.classify(graph, LABELS, "laplacian")
    assert (result.trust, result.likelier, result.accuracy) == ({}, {}, None)


@pytest.mark.parametrize("method", ["laplacian", "sharpened", "ensemble", "poisson"])
def test_a_published_method_leaves_an_empty_row_unanswered(method):
    points = np.random.default_rng(0).normal(size=(100, 2)) + np.repeat([0, 8], [70, 30])[:, None]
    points[5] = np.nan
    result = pg.classify(pg.Graph.from_features(pd.DataFrame(points)), {0: "a", 99: "b"}, method)
    assert (result.labels[5], result.confidence[5]) == (None, 0)
    assert result.labels[[4, 98]].tolist() == ["a", "b"]


def test_a_warning_points_at_the_callers_line(graph):
    with pytest.warns(pg.PropaguleWarning, match="not in the graph") as caught:
        pg.classify(graph, LABELS | {"stranger": "a"}, "laplacian")
    assert caught[0].filename == __file__
