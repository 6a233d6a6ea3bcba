"""What `tag` promises: a calibrated probability for each tag, trust in each list, and every way of writing them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import propagule as pg
from propagule.api.known.tags import given_tags
from propagule.api.tag import tag

NAMES = np.array(list("abcdef"))


def lists(marks, count):
    return {row: NAMES[marks[row]].tolist() for row in range(count)}


@pytest.fixture(scope="module")
def network():
    """Overlapping communities, one for each tag but the last, which is random."""
    random = np.random.default_rng(0)
    marks = random.random((1200, 6)) < 0.2
    shared = marks[:, :5] @ marks[:, :5].T.astype(float)
    edges = sparse.csr_array(np.triu(random.random(shared.shape) < 0.06 * shared + 0.002, 1).astype(float))
    return pg.Graph(edges + edges.T), marks


def test_each_tag_gets_its_own_calibrated_probability(network):
    graph, marks = network
    result = tag(graph, lists(marks, 240))
    chances, truth = result.probabilities[240:], marks[240:]
    assert np.mean(result.marks[240:, :5] == truth[:, :5]) > 0.93
    for low, high in [(0, 0.1), (0.1, 0.5), (0.5, 1)]:
        chosen = (low < chances) & (chances <= high)
        assert truth[chosen].mean() == pytest.approx(chances[chosen].mean(), abs=0.06)
    assert result.marks[240:, 5].mean() < 0.03
    assert [sorted(own) for own in result.tags[:240]] == list(lists(marks, 240).values())
    assert pickle.loads(pickle.dumps(result)).tags == result.tags
    assert result.to_frame()["tags"].tolist() == [";".join(own) for own in result.tags]


def test_wrong_lists_are_doubted_and_missing_tags_are_named(network):
    graph, marks = network
    told = marks.copy()
    wrong = np.flatnonzero(marks[:300, 0] & (marks[:300].sum(axis=1) == 1))[:8]
    lacking = np.flatnonzero(marks[:300, 2])[-8:]
    told[wrong, :2], told[lacking, 2] = [False, True], False
    result = tag(graph, lists(told, 300))
    assert len(set(wrong) & set(sorted(result.trust, key=result.trust.get)[:15])) >= 7
    assert len(set(result.doubted) & set(wrong)) > len(set(result.doubted) - set(wrong))
    assert sum("c" in result.missing.get(row, ()) for row in lacking) >= 6


def test_random_tags_get_their_rates(network):
    marks = np.random.default_rng(1).random((1200, 6)) < 0.2
    result = tag(network[0], lists(marks, 120))
    assert np.mean(np.abs(result.probabilities[120:] - 0.2) < 0.15) > 0.95
    assert not result.doubted


def test_a_table_is_tagged_by_its_columns():
    points = np.random.default_rng(0).normal(size=(600, 6))
    result = tag(pg.Graph.from_features(points), lists(points > 0.5, 100))
    assert np.mean(result.marks[100:] == (points > 0.5)[100:]) > 0.88


def test_a_node_with_no_path_gets_no_answer():
    graph = pg.Graph.from_edges([(0, 1), (1, 2), (2, 3), (4, 5)])
    result = tag(graph, {0: "a", 1: "a;b", 3: []})
    assert result.probabilities.any(axis=1).tolist() == [True] * 4 + [False] * 2
    assert result.to_frame()["likeliest"][4:].isna().all()


@pytest.mark.parametrize(
    "tags",
    [
        {"x": ["a", "b"], "y": {"a"}, "z": "b", "w": None},
        {"x": "a; b", "y": "a;", "z": "b", "w": " "},
        ["b|a", "a", "b", None],
        ["a, b", "a", "b", np.nan],
        ["['a', 'b']", '["a"]', "[b]", ""],
        pd.Series(list("abab"), list("xxyz")),
        pd.DataFrame({"node": list("xxyzz"), "tag": list("ababb")}),
        pd.DataFrame({"b": [1, 0, 1], "a": [1, 1, 0]}, list("xyz")),
    ],
)
def test_tags_are_read_in_every_form(tags):
    given = given_tags(pd.Index(list("xyzw")), tags)
    assert (given.rows.tolist(), given.lists()) == ([0, 1, 2], [["a", "b"], ["a"], ["b"]])


def test_a_name_may_hold_a_comma():
    given = given_tags(pd.RangeIndex(3), ["transcription, DNA-templated;repair", "repair", "transcription"])
    assert given.classes.tolist() == ["repair", "transcription", "transcription, DNA-templated"]


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({}, "3 nodes or more"),
        ({0: "a", 1: "a", 2: ["a"]}, "same tags"),
        ({0: [["a"]], 1: "a", 2: "b"}, "flat list"),
        (pd.DataFrame({"a": ["x"], "b": ["y"], "c": ["z"]}), "two columns"),
    ],
)
def test_bad_tags_are_refused(network, tags, message):
    with pytest.raises(pg.InputError, match=message):
        tag(network[0], tags)
