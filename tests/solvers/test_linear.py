import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import spsolve

import propagule as pg
from propagule.engine.local import LocalEngine
from propagule.solvers import linear, solve

pytestmark = pytest.mark.filterwarnings("error")


def direct(w, diagonal, sources):
    free, x = diagonal > 0, np.zeros(sources.shape)
    x[free] = spsolve((sparse.diags_array(diagonal) - w).tocsr()[free][:, free], sources[free])
    return x


@given(st.integers(0, 999), st.integers(1, 70), st.sampled_from([np.float32, np.float64]))
def test_any_number_of_columns_each_on_its_own_scale(seed, width, dtype):
    rng, w = np.random.default_rng(seed), sparse.csr_array(twins.random_adjacency(seed))
    engine = LocalEngine(w)
    diagonal = (engine.degrees + rng.uniform(0.1, 3)) * (rng.random(40) > 0.2)
    scales = 10.0 ** rng.integers(-25, 25, width)
    sources = rng.normal(size=(40, width))
    solution = solve(engine, diagonal, (sources * scales).astype(dtype), 1e-6)
    assert solution.dtype == dtype
    for column in range(width):
        expected = direct(w, diagonal, sources[:, column])
        np.testing.assert_allclose(solution[:, column] / scales[column], expected, atol=2e-4 * abs(expected).max())


def grid_with_islands(side):
    path, same = twins.chain(side), sparse.eye_array(side)
    grid = sparse.kron(path, same) + 3 * sparse.kron(same, path)
    return sparse.block_diag([grid, *[twins.chain(2)] * 300, sparse.csr_array((300, 300))], format="csr")


def test_the_coarse_correction_solves_a_large_grid_in_few_iterations(monkeypatch):
    monkeypatch.setattr(linear, "MOST_ITERATIONS", 250)  # Jacobi's preconditioner alone needs about a thousand.
    w = grid_with_islands(150)
    engine, sources = LocalEngine(w), np.zeros((w.shape[0], 2))
    sources[[5, 20_000, 22_600], [0, 1, 1]] = 1
    diagonal = (engine.degrees + 1e-4) * (np.arange(engine.size) % 5000 > 0)
    np.testing.assert_allclose(solve(engine, diagonal, sources), direct(w, diagonal, sources), atol=1e-6)


@pytest.mark.parametrize("side", [10, 150])
def test_a_stack_of_diagonals_gives_a_stack_of_answers(side):
    w = grid_with_islands(side)
    engine, sources = LocalEngine(w), np.random.default_rng(0).random((w.shape[0], 7))
    diagonals = (engine.degrees + np.c_[[1e-2, 1, 100]]) * (np.arange(engine.size) % 50 > 0)
    expected = [direct(w, diagonal, sources) for diagonal in diagonals]
    np.testing.assert_allclose(solve(engine, diagonals, sources), expected, atol=1e-6)
    own = sources[:, None] * np.c_[[1, -2, 3]]
    np.testing.assert_allclose(solve(engine, diagonals, own), expected * np.c_[[1, -2, 3]][:, None], atol=3e-6)


def test_the_coarse_correction_leaks_nothing_into_unreached_nodes():
    graph = pg.Graph(grid_with_islands(150))
    for method in "poisson", "ensemble":
        labels = pg.classify(graph, {0: "p", 22_499: "q"}, method).labels
        assert (labels[:22_500] == "p").sum() == 11_250
        assert set(labels[22_500:]) == {None}


@pytest.mark.parametrize("damping", [0.99, 0.9999])
def test_far_scores_on_a_large_chain_are_not_noise(damping):
    assert (np.diff(pg.rank(pg.Graph(twins.chain(30_000)), [0], "pagerank", damping=damping).scores[1:]) < 0).all()


def test_stopping_short_is_said(monkeypatch):
    monkeypatch.setattr(linear, "MOST_ITERATIONS", 5)
    with pytest.warns(pg.ConvergenceWarning, match="did not converge"):
        pg.classify(pg.Graph(twins.chain(100)), {0: "p", 99: "q"}, "poisson")
