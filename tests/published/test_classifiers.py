import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st

import propagule as pg

graphs = st.builds(twins.random_adjacency, st.integers(0, 999), st.integers(8, 60), st.floats(1, 6), st.booleans())
LABELS = {0: "a", 1: "b", 2: "c", 3: "a", 4: "b"}
MUS = [0.01, 0.1, 1, 10, 100, 1000]


def one_hot(size):
    return np.array([[LABELS.get(node) == name for name in "abc"] for node in range(size)], float)


@pytest.mark.parametrize("method", ["laplacian", "sharpened"])
@given(w=graphs, mu=st.sampled_from(MUS))
def test_single_settings_solve_equations_3_and_4(method, w, mu):
    result = pg.classify(pg.Graph(w), LABELS, method=method, mu=mu)
    expected = getattr(twins, method)(w, one_hot(len(w)), mu)
    np.testing.assert_allclose(result.scores, expected, atol=1e-7)
    clear = expected.sum(axis=1) > 1e-3
    np.testing.assert_allclose(
        result.probabilities[clear], (expected[clear].T / expected[clear].sum(axis=1)).T, atol=1e-4
    )


@given(graphs)
def test_poisson_is_solved_in_each_component(w):
    scores = pg.classify(pg.Graph(w), LABELS, method="poisson").scores
    np.testing.assert_allclose(scores, twins.poisson(w, one_hot(len(w))), atol=1e-6)


@pytest.mark.parametrize("sharpen", [True, False])
def test_ensemble_is_the_mean_over_the_papers_grid(sharpen):
    points = np.random.default_rng(0).normal(size=(90, 4)) * [1, 2, 3, 40]
    y = np.zeros(90)
    y[:6] = [-1, 1] * 3
    member = twins.sharpened if sharpen else twins.laplacian
    f = np.mean([member(twins.gaussian_weights(points, k), y, mu) for k in (3, 5, 10, 20, 30) for mu in MUS], axis=0)
    graph = pg.Graph.from_features(points, metric="euclidean")
    scores = pg.classify(graph, dict(enumerate(y[:6])), method="ensemble", sharpen=sharpen).scores
    np.testing.assert_allclose(scores[:, 1] - scores[:, 0], f, atol=1e-5)


@given(graphs)
def test_on_given_edges_only_mu_varies(w):
    expected = np.mean([twins.sharpened(w, one_hot(len(w)), mu) for mu in MUS], axis=0)
    np.testing.assert_allclose(pg.classify(pg.Graph(w), LABELS, method="ensemble").scores, expected, atol=1e-7)


def test_more_neighbours_than_the_grid_has():
    points = np.random.default_rng(1).normal(size=(70, 3))
    result = pg.classify(pg.Graph.from_features(points, metric="euclidean"), LABELS, method="laplacian", n_neighbors=45)
    np.testing.assert_allclose(
        result.scores, twins.laplacian(twins.gaussian_weights(points, 45), one_hot(70), 1), atol=1e-6
    )


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("poisson", {"mu": 1}, "would ignore mu"),
        ("laplacian", {"n_neighbors": 5}, "edges of its own"),
        ("laplacian", {"mu": -1}, "positive number"),
        ("sharpened", {"mu": [1, 2]}, "several values"),
        ("harmonic", {}, "no method"),
    ],
)
def test_settings_that_cannot_apply_are_refused(method, options, message):
    with pytest.raises(pg.InputError, match=message):
        pg.classify(pg.Graph(twins.chain(5)), LABELS, method=method, **options)
