import warnings

import numpy as np
import pandas as pd
import pytest
import twins
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse

import propagule as pg
from propagule.solvers import lanczos

graphs = st.builds(twins.random_adjacency, st.integers(0, 999), st.integers(6, 60), st.floats(1, 6), st.booleans())
seed_lists = st.lists(st.integers(0, 5), min_size=1, unique=True)


def reach_others(w, seeds):
    """Otherwise there is nothing to rank, which is refused."""
    return twins.reachable(w, seeds).sum() > len(seeds)


@given(graphs, seed_lists, st.floats(0.05, 0.99))
def test_pagerank_solves_its_equation(w, seeds, damping):
    assume(reach_others(w, seeds))
    weights = {seed: seed + 1.0 for seed in seeds}
    restart = np.array([weights.get(node, 0.0) for node in range(len(w))])
    scores = pg.rank(pg.Graph(w), weights, method="pagerank", damping=damping).scores
    # Each far node is lifted to the floor, about 1e-7, and the scaling to a sum of 1 takes all of that from the seeds.
    np.testing.assert_allclose(scores, twins.pagerank(w, restart, damping), atol=5e-7, rtol=1e-7 * len(w))


@pytest.mark.parametrize("weight", [1e4, 1e8, 1e15])
def test_pagerank_from_light_edges_into_far_heavier_ones(weight):
    w = np.kron(np.diag([weight, 1]), 1 - np.eye(10))
    w[9, 10] = w[10, 9] = 1
    rankings = pg.rank_many(pg.Graph(w), {0: [0], 19: [19]}, "pagerank")
    for seed, ranking in rankings.items():
        np.testing.assert_allclose(ranking.scores, twins.pagerank(w, np.eye(20)[seed], 0.85), atol=1e-7)


def test_pagerank_is_exact_where_iteration_is_slow():
    scores = pg.rank(pg.Graph(twins.chain(3)), [0], method="pagerank", damping=0.99).scores
    np.testing.assert_allclose(scores, twins.pagerank(twins.chain(3).toarray(), np.eye(3)[0], 0.99), rtol=1e-12)


@given(graphs, seed_lists, st.sampled_from([0.3, 0.9, 0.99]))
def test_diffusion_is_the_literal_iteration(w, seeds, threshold):
    assume(reach_others(w, seeds))
    scores = pg.rank(pg.Graph(w), seeds, method="diffusion", threshold=threshold).scores
    np.testing.assert_allclose(scores, twins.diffusion(w, seeds, threshold), atol=1e-7)


@pytest.mark.parametrize("w", [twins.chain(100).toarray(), twins.random_adjacency(0, 600, 5)])
@pytest.mark.parametrize("budget", [0, 2**28])
def test_diffusion_over_thousands_of_steps_whether_or_not_the_basis_is_kept(w, budget, monkeypatch):
    monkeypatch.setattr(lanczos, "BASIS_BYTES", budget)
    scores = pg.rank(pg.Graph(w), [0], method="diffusion").scores
    np.testing.assert_allclose(scores, twins.diffusion(w, [0]), atol=1e-8)


def test_diffusion_over_a_hundred_million_steps_on_a_chain():
    """The walk on a chain with one absorbing end has sines for modes."""
    size = 8000
    places, angles = np.arange(size), (np.arange(size - 1) + 0.5) * np.pi / (size - 1)
    kept = np.r_[:20, size - 21 : size - 1]
    modes = np.sin(np.outer(places, angles[kept]))
    degrees = np.r_[1, np.full(size - 2, 2), 1]
    modes *= degrees @ modes / (degrees @ modes**2)
    low, high = 10**6, 10**9
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if (modes @ np.cos(angles[kept]) ** middle).mean() < 0.1 else (middle, high)
    with warnings.catch_warnings(action="error"):
        scores = pg.rank(pg.Graph(twins.chain(size)), [0], method="diffusion").scores
    np.testing.assert_allclose(scores, 1 - modes @ np.cos(angles[kept]) ** high, atol=1e-7)


def test_diffusion_says_when_it_has_not_converged(monkeypatch):
    monkeypatch.setattr(lanczos, "MOST_ITERATIONS", 20)
    with pytest.warns(pg.ConvergenceWarning):
        pg.rank(pg.Graph(twins.chain(300)), [0], method="diffusion")


@given(graphs, seed_lists)
def test_epidemic_is_the_literal_process_with_its_ties(w, seeds):
    assume(reach_others(w, seeds))
    steps = twins.epidemic(w, seeds)
    scores = pg.rank(pg.Graph(w), seeds, method="epidemic").scores
    np.testing.assert_array_equal(scores, [1 / (1 + step) if step >= 0 else 0 for step in steps])


def test_epidemic_is_exact_when_its_heap_overflows():
    size = 12_000
    ends = np.random.default_rng(0).integers(0, size, (2, 15 * size))
    w = sparse.csr_array((np.ones(ends.shape[1]), ends), shape=(size, size))
    w = sparse.csr_array(sparse.triu(w, 1) + sparse.triu(w, 1).T)
    steps, degrees = np.where(np.arange(size) < 300, 0, -1), w.sum(axis=1)
    counts = w @ (steps == 0)
    while (steps < 0).any():
        shares = np.where(steps < 0, counts / degrees, -1)
        infected = np.flatnonzero(shares == shares.max())
        steps[infected] = steps.max() + 1
        for node in infected:
            row = slice(*w.indptr[node : node + 2])
            counts[w.indices[row]] += w.data[row]
    np.testing.assert_array_equal(pg.rank(pg.Graph(w), range(300), method="epidemic").scores, 1 / (1 + steps))


@pytest.mark.parametrize("layers", [1, 2])
def test_pagerank_falls_along_a_long_chain_of_arrows_and_never_goes_back(layers):
    nodes = np.arange(100_000)
    edges = {"source": nodes, "target": nodes + 1, "kind": nodes % layers}
    ranking = pg.rank(pg.Graph.from_edges(pd.DataFrame(edges), layer="kind", directed=True), [10], "pagerank")
    assert (np.diff(ranking.scores[10:]) < 0).all()
    assert not ranking.candidates[:11].any()
