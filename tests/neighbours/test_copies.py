import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import propagule as pg
from propagule.neighbours.copies import past_copies
from propagule.neighbours.space import Space


@given(st.integers(0, 99), st.integers(2, 50))
def test_lists_hold_the_nearest_distinct_rows(seed, count):
    random = np.random.default_rng(seed)
    picks = random.permutation(np.r_[:count, [0] * 5, random.integers(0, count, 100)])
    points = random.normal(size=(count, 3)).astype(np.float32)[picks]
    originals = np.unique(picks, return_index=True)[1]
    distances = cdist(points, points[originals], "sqeuclidean")
    distances[originals, np.arange(count)] = np.inf
    found = past_copies(Space(points)).neighbours
    assert np.isin(found.rows, originals).all()
    np.testing.assert_allclose(found.distances, np.sort(distances)[:, : min(30, count - 1)], rtol=1e-5)
    np.testing.assert_allclose(found.distances, np.take_along_axis(distances, picks[found.rows], 1), rtol=1e-5)


def test_a_saved_table_with_copies_answers_as_its_source(tmp_path):
    graph = pg.Graph.from_features(np.random.default_rng(0).normal(size=(500, 2)).round())
    graph.save(tmp_path / "graph.npz")
    saved, labels = pg.read_graph(tmp_path / "graph.npz"), {0: "p", 1: "q", 2: "q"}
    for method in "auto", "sharpened":
        np.testing.assert_array_equal(*(pg.classify(each, labels, method).scores for each in (graph, saved)))


@pytest.mark.parametrize(("copies", "noise"), [(20, 1e-6), (8, 1e-4), (50, 1e-6)])
def test_near_copies_count_as_copies(copies, noise):
    random = np.random.default_rng(0)
    exact = random.normal(size=(60, 2)).repeat(copies, axis=0)
    near = exact + noise * random.normal(size=exact.shape)
    ours, theirs = (past_copies(Space(points.astype(np.float32))).neighbours for points in (near, exact))
    np.testing.assert_allclose(np.sqrt(ours.distances), np.sqrt(theirs.distances), atol=10 * noise)


def test_a_few_tight_clusters_keep_their_shapes():
    random = np.random.default_rng(0)
    points = random.normal(size=(3, 2)).repeat(100, axis=0) + 1e-5 * random.normal(size=(300, 2))
    space = Space(points.astype(np.float32))
    np.testing.assert_array_equal(past_copies(space).neighbours.rows, space.neighbours.rows)
