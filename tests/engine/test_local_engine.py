import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

import propagule as pg
from propagule.engine import patches, traversal
from propagule.engine.assembly import is_undirected
from propagule.engine.local import LocalEngine
from propagule.engine.product import CACHE_BYTES
from propagule.engine.rows import SparseRows

graphs = st.builds(twins.random_adjacency, st.integers(0, 999), st.integers(4, 60), st.floats(0.5, 6), st.booleans())


def engine_of(w):
    return LocalEngine(sparse.csr_array(w))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weighted", [True, False])
def test_product_at_every_width(dtype, weighted):
    w = twins.random_adjacency(0, weighted=weighted)
    for width in range(1, 70):
        block = np.random.default_rng(width).normal(size=(width, 40)).astype(dtype).T
        product = engine_of(w).product(block)
        assert product.dtype == dtype
        np.testing.assert_allclose(product, w @ block, atol=200 * np.finfo(dtype).eps)


@pytest.mark.parametrize("width", [1, 3, 16, 21, 40])
@pytest.mark.parametrize("weighted", [True, False])
def test_product_with_a_block_that_is_fetched_ahead(width, weighted):
    rng, size = np.random.default_rng(0), CACHE_BYTES // (4 * width) + 1
    w = sparse.csr_array(
        (rng.random(900) if weighted else np.ones(900), (np.arange(900) // 3, rng.choice(size, 900, False)))
    )
    w.resize(300, size)
    block = rng.random((size, width), np.float32)
    np.testing.assert_allclose(SparseRows.of(w).product(block), w @ block, rtol=1e-5)


def test_patches_are_found_on_a_chain_but_not_where_hubs_join_everything():
    ends = (30_000 * np.random.default_rng(0).random((2, 300_000)) ** 3).astype(int)
    assert pg.Graph(sparse.coo_array((np.ones(300_000), tuple(ends)), (30_000, 30_000))).edges.patches is None
    found, block = LocalEngine(twins.chain(500)).patches, np.random.default_rng(0).random((500, 2))
    np.testing.assert_array_equal(found.inward.product(block), block[found.order])
    np.testing.assert_array_equal(found.outward.product(block[found.order]), block)


@given(graphs)
def test_degrees_components_and_subgraphs(w):
    engine, rows = engine_of(w), [3, 0, 2]
    np.testing.assert_allclose(engine.degrees, w.sum(axis=1))
    np.testing.assert_array_equal(engine.components, connected_components(w)[1])
    np.testing.assert_array_equal(engine.subgraph(np.array(rows)).toarray(), w[rows][:, rows])


@given(graphs)
def test_extend_averages_over_the_layer_before(w):
    known, values = np.arange(len(w)) < 2, np.random.default_rng(0).random((len(w), 3))
    filled, hops = engine_of(w).extend(values, known)
    distances = dijkstra(sparse.csr_array(w), indices=[0, 1], unweighted=True, min_only=True)
    np.testing.assert_array_equal(hops, np.where(np.isinf(distances), -1, distances))
    expected = values * known[:, None]
    for node in np.argsort(hops):
        if hops[node] > 0:
            expected[node] = np.average(expected, axis=0, weights=w[node] * (hops == hops[node] - 1))
    np.testing.assert_allclose(filled, expected)


def test_long_traversals_resume_where_they_paused():
    size = traversal.STRIDE + 500
    engine = LocalEngine(twins.chain(size))
    np.testing.assert_array_equal(engine.extend(np.ones(size), np.arange(size) == 0)[1], np.arange(size))
    assert engine.patches.starts[-1] == size


@given(graphs)
def test_links_are_the_weights_between_patches(w):
    patch, links = patches.grow(engine_of(w).rows)
    members = patch[:, None] == np.arange(len(links))
    np.testing.assert_allclose(links, members.T @ w @ members)


@given(graphs, st.integers(0, 3), st.integers(0, 3), st.sampled_from([1e-15, 1]))
def test_any_lopsided_entry_or_loop_is_noticed(w, row, column, change):
    assert is_undirected(SparseRows.of(sparse.csr_array(w)))
    w[row, column] += change
    assert not is_undirected(SparseRows.of(sparse.csr_array(w)))


@pytest.mark.parametrize("shape", [(), (3,)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("filled", [0, 5, 3000])
def test_a_large_block_of_nearly_all_zeros_gives_the_same_product(monkeypatch, shape, dtype, filled):
    monkeypatch.setattr("propagule.engine.local.CACHE_BYTES", 0)
    w = sparse.random_array((3000, 3000), density=0.002, format="csr", random_state=0)
    w, block = w + w.T, np.zeros((3000, *shape), dtype)
    block[:filled] = np.random.default_rng(0).random((filled, *shape))
    for out in None, np.ones_like(block):
        np.testing.assert_allclose(LocalEngine(w).product(block, out), w @ block, rtol=1e-5)
