"""What `regress` promises: accuracy, honest intervals, trust, and no dependence on the unit."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import propagule as pg
from propagule.api.known.values import given_values
from propagule.api.regress import regress


def r2(result, truth):
    rest = ~result.given
    return 1 - np.mean((result.values - truth)[rest] ** 2) / truth[rest].var()


def held(result, truth, rows=None):
    return np.mean(((result.low <= truth) & (truth <= result.high))[~result.given if rows is None else rows])


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    points = random.normal(size=(900, 4))
    truth = 2 * points[:, 0] + np.abs(points[:, 1]) + random.normal(0, 0.5, 900)
    return pg.Graph.from_features(pd.DataFrame(points, columns=list("abcd"))), truth


def test_gross_errors_are_found_and_cost_little(table):
    graph, truth = table
    known = pd.Series(truth[:200].copy())
    clean = regress(graph, known)
    known[:20] = [*(truth[:10] + 12), *[-999] * 9, 1e30]
    spoilt = regress(graph, known)
    assert r2(clean, truth) > 0.9
    assert r2(spoilt, truth) > r2(clean, truth) - 0.01
    assert set(range(20)) <= set(spoilt.doubted)
    assert len(spoilt.doubted) <= 22
    assert len(clean.doubted) <= 1
    assert 0.85 < held(clean, truth) < 0.95
    assert 0.85 < held(spoilt, truth) < 0.95
    assert spoilt.r2 == pytest.approx(r2(spoilt, truth), abs=0.03)
    np.testing.assert_array_equal(spoilt.values[:200], known)
    np.testing.assert_allclose(spoilt.expected[:20], truth[:20], atol=2.5)


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1.8, 32), (1e6, -1e9)])
def test_a_change_of_unit_changes_nothing(table, scale, shift):
    graph, truth = table
    plain, other = (regress(graph, pd.Series(values[:40])) for values in (truth, truth * scale + shift))
    for name in ("values", "low", "high"):
        np.testing.assert_allclose((getattr(other, name) - shift) / scale, getattr(plain, name), atol=1e-4)
    assert other.trust == pytest.approx(plain.trust, abs=1e-4)


def test_skewed_amounts_stay_positive_and_add_up():
    random = np.random.default_rng(0)
    points = random.normal(size=(900, 3))
    truth = 100 * np.exp(1.5 * points[:, 0] + random.normal(0, 0.3, 900))
    graph = pg.Graph.from_features(points)
    result = regress(graph, pd.Series(truth[:200]).mask(lambda values: values.index == 0, -999))
    assert result.doubted == [0]
    assert (result.low[1:] >= 0).all()
    assert np.median(np.abs(np.log(result.values[200:] / truth[200:]))) < 0.35
    assert result.values[200:].sum() == pytest.approx(truth[200:].sum(), rel=0.2)
    assert 0.85 < held(result, truth) < 0.97


def test_noise_gets_wide_intervals_and_a_warning(table):
    noise = np.random.default_rng(1).normal(size=900)
    with pytest.warns(pg.PropaguleWarning, match="next to nothing"):
        result = regress(table[0], pd.Series(noise[:250]))
    assert r2(result, noise) > -0.1
    assert held(result, noise) > 0.84


def test_a_small_group_of_high_values_is_not_taken_for_errors():
    random = np.random.default_rng(0)
    group = np.arange(600) % 10 == 0
    truth = 30 * group + random.normal(size=600)
    points = np.column_stack([4 * group + random.normal(0, 0.3, 600), random.normal(size=600)])
    result = regress(pg.Graph.from_features(points), pd.Series(truth[:100]))
    assert not result.doubted
    assert r2(result, truth) > 0.85


def test_a_bare_network_answers_where_there_is_a_path():
    joined, groups = pg.planted_graph((100,) * 4, within=10, between=1)
    graph = pg.Graph(sparse.block_diag([joined.edges.subgraph(np.arange(400)), np.ones((3, 3))]))
    truth = np.asarray(groups, float)
    result = regress(graph, {row: truth[row] for row in range(0, 400, 10)})
    assert np.corrcoef(result.values[:400], truth)[0, 1] > 0.9
    assert np.isnan(result.to_frame()[["value", "low", "high"]][400:]).all(axis=None)


def test_the_layer_and_the_direction_that_matter_are_found():
    random = np.random.default_rng(0)
    own = random.normal(size=(600, 1))
    arrows, other = (sparse.random_array((600, 600), density=0.008, rng=seed).sign().tocsr() for seed in (1, 2))
    truth = arrows @ own[:, 0] / np.maximum(arrows.sum(axis=1), 1)
    graph = pg.Graph({"pays": arrows, "meets": other}, features=own, directed=True)
    result = regress(graph, pd.Series(truth[:80]))
    assert r2(result, truth) > 0.8
    assert result.evidence["view"][0] == "columns over pays, outgoing"
    assert pickle.loads(pickle.dumps(result)).to_frame().equals(result.to_frame())
    assert result.evidence["share"].sum() == pytest.approx(1)


def test_a_cluster_with_no_value_gets_wide_intervals():
    graph, groups = pg.planted_graph((150,) * 4, within=12, between=0.05)
    truth = np.array([0.0, 10, 5, 9])[groups] + np.random.default_rng(0).normal(0, 0.3, 600)
    result = regress(graph, {row: truth[row] for row in range(0, 450, 5)})
    assert held(result, truth, np.arange(450, 600)) > 0.8


def test_a_column_that_repeats_the_values_is_left_out(table):
    frame = pd.DataFrame({"price": table[1], "other": np.random.default_rng(1).normal(size=900)})
    with pytest.warns(pg.PropaguleWarning) as caught:
        regress(pg.Graph.from_features(frame), frame["price"][:60])
    assert "'price'" in str(caught[0].message)


@pytest.mark.parametrize(
    "values",
    [
        {"c": 3, "a": 1200.5, "b": None},
        pd.Series(["$1,200.50", "n/a", "$3"], list("abc")),
        pd.Series([1200.5, 3, 3], list("acc"), "Float64"),
        [1200.5, None, 3],
        np.array([1200.5, np.nan, 3]),
    ],
)
def test_values_are_read_in_every_form(values):
    rows, numbers = given_values(pd.Index(list("abc")), values)
    assert (rows.tolist(), numbers.tolist()) == ([0, 2], [1200.5, 3])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({0: 1, 1: 2}, "3 values or more"),
        ({}, "3 values or more"),
        ({0: 1, 1: 1, 2: 1}, "nothing to learn"),
        ({0: 1, 1: 2, 2: "high"}, "not numbers.*'high'"),
        ({0: 1, 1: 2, 2: np.inf}, "infinite"),
        (pd.Series([1, 2, 3], [0, 0, 1]), "two values, 1 and 2"),
        ({"x": 1}, "not in the graph"),
        ([1, 2, 3], "one entry for each"),
    ],
)
def test_bad_values_are_refused(table, values, message):
    with pytest.raises(pg.InputError, match=message):
        regress(table[0], values)
