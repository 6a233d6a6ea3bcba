import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from propagule.neighbours import search
from propagule.neighbours.projection import principal_components
from propagule.neighbours.space import Space


def true_distances(queries, points, count):
    return np.sort(cdist(queries, points, "sqeuclidean"), axis=1)[:, :count]


def curved(size, width):
    rng = np.random.default_rng(0)
    return np.tanh(rng.normal(size=(size, 6)) @ rng.normal(size=(6, width)) / 3).astype(np.float32)


@given(st.integers(0, 99), st.integers(1, 700), st.integers(1, 40), st.booleans())
def test_small_tables_are_searched_exactly_even_with_copies(seed, size, width, as_sparse):
    points = np.random.default_rng(seed).integers(0, 3, (size, width)).astype(np.float32)
    rows, distances = Space(sparse.csr_array(points) if as_sparse else points).neighbours
    np.testing.assert_allclose(distances, true_distances(points, points, 31)[:, 1:])
    np.testing.assert_allclose(distances, ((points[rows] - points[:, None]) ** 2).sum(axis=2))
    assert all(len({row, *others}) == 1 + len(others) for row, others in enumerate(rows))


@pytest.mark.parametrize("width", [2, 30])
def test_tight_clusters_far_apart_do_not_cancel_to_noise(width):
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(1500, width)) + 1e4 * rng.integers(0, 2, (1500, 1))).astype(np.float32)
    np.testing.assert_allclose(Space(points).neighbours.distances, true_distances(points, points, 31)[:, 1:], rtol=1e-4)


@pytest.mark.parametrize(("width", "as_sparse"), [(20, False), (400, False), (40, True)])
def test_large_tables_reach_the_recall(width, as_sparse, monkeypatch):
    monkeypatch.setattr(search, "EXACT_ROWS", 1000)
    monkeypatch.setattr(search, "EXACT_SPARSE_ROWS", 1000)
    points, new = np.split(curved(6200, width), [6000])
    form = sparse.csr_array if as_sparse else np.asarray
    space = Space(form(points))
    assert (space.neighbours.distances[:300] <= true_distances(points[:300], points, 31)[:, 30:] * 1.0001).mean() > 0.95
    assert (space.query(form(new)).distances <= true_distances(new, points, 30)[:, 29:] * 1.0001).mean() > 0.95


def test_a_large_table_of_few_distinct_rows(monkeypatch):
    monkeypatch.setattr(search, "EXACT_ROWS", 1000)
    points = np.r_[np.zeros(3000), np.ones(3000), [50, 51]].astype(np.float32)[:, None]
    distances = Space(points).neighbours.distances
    assert not distances[:6000].any()
    assert distances[-1, :2].tolist() == [1, 2500]


@pytest.mark.parametrize(("width", "form"), [(60, np.asarray), (1100, np.asarray), (60, sparse.csr_array)])
def test_principal_components_match_the_singular_values(width, form):
    points = curved(300, width) + 3
    projected = principal_components(form(points), 5)(form(points))
    expected = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[:5]
    np.testing.assert_allclose(np.linalg.norm(projected, axis=0), expected, rtol=1e-3)


@pytest.mark.parametrize("rank", [0, 1, 7])
def test_components_beyond_the_rank_of_a_sparse_table_leave_its_distances_alone(rank):
    random = np.random.default_rng(0)
    kinds = (random.random((rank + 1, 200)) < 0.1).astype(np.float32)
    points = sparse.csr_array(kinds[np.arange(300) % (rank + 1)])
    projected = principal_components(points, 64)(points)[: rank + 1]
    np.testing.assert_allclose(cdist(projected, projected), cdist(kinds, kinds), atol=1e-3)
