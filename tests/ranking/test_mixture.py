"""The parts of the default ranker, against slow twins."""

from itertools import product

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import propagule as pg
from propagule.ranking import mixture
from propagule.ranking.coherence import _gamma_tail
from propagule.ranking.committee import seeded_members
from propagule.ranking.folds import Folds
from propagule.ranking.places import Standings
from propagule.ranking.seeds import Seeds
from propagule.ranking.walks import Terrain


def terrain_of(w):
    engine = pg.Graph(w).edges
    return Terrain(engine, engine)


def test_the_fit_is_bayes_rule_over_the_grid():
    ahead = np.array([[0, 4, 9, 700], [30, 2, 100, 100]])
    level = np.array([[1, 5, 10, 701], [31, 3, 1000, 1000]])
    degrees = np.array([1, 2, 1, 20]) / 2000
    fit = mixture.fit_mixture(ahead, level, degrees, 1000)
    posterior, trust = np.zeros(fit.posterior.shape), np.zeros(4)
    for member, (index, size) in product(range(2), enumerate(fit.sizes)):
        spans = zip([*ahead[member], 0], [*level[member], 1000], strict=True)
        *masses, total = (integrate.quad(mixture.profile, *span, args=(size,))[0] for span in spans)
        density = np.array(masses) / total / (level - ahead)[member]
        for purity, share in product(mixture.PURITIES, mixture.NULLS):
            either = purity * density + (1 - purity) * (share * degrees + (1 - share) / 1000)
            weight = either.prod() ** mixture.TEMPER
            posterior[member, index] += weight
            trust += weight * purity * density / either
    np.testing.assert_allclose(fit.posterior, posterior / posterior.sum(), rtol=1e-5)
    np.testing.assert_allclose(fit.trust, trust / posterior.sum(), atol=1e-3)


def test_the_fit_finds_the_member_the_size_and_the_share_of_right_seeds():
    rng = np.random.default_rng(0)
    good = np.r_[rng.integers(0, 500, 60), rng.integers(0, 100_000, 140)]
    ahead = np.array([rng.integers(0, 100_000, 200), good])
    fit = mixture.fit_mixture(ahead, ahead + 1, np.full(200, 1e-5), 100_000)
    assert fit.best == 1
    assert 200 < fit.size < 1000
    assert fit.trust.mean() == pytest.approx(0.3, abs=0.03)


@given(st.lists(st.integers(-5, 5), min_size=3, max_size=20))
def test_a_place_counts_the_unshown_nodes_that_score_at_least_as_much(values):
    scores = np.array(values, np.float32)
    standings, rest = Standings(scores, np.array([0])), scores[1:]
    np.testing.assert_array_equal(standings.ahead(rest), (rest > rest[:, None]).sum(axis=1))
    np.testing.assert_array_equal(standings.through(lambda places: places)[1:], (rest >= rest[:, None]).sum(axis=1))


def test_interpolated_places_are_close_and_in_order():
    scores = np.sort(np.random.default_rng(0).lognormal(size=50_000))[::-1]
    places = Standings(scores, np.empty(0, int)).through(lambda places: places)
    assert (np.diff(places) > 0).all()
    np.testing.assert_allclose(places, np.arange(1, 50_001), rtol=0.1)


@given(st.integers(0, 1000))
def test_a_walk_solves_its_equation(seed):
    w = twins.random_adjacency(seed, degree=8)
    terrain = terrain_of(w)
    sources = terrain.block(np.arange(3), np.array([[1, 0], [1, 0], [0, 2]]))
    exact = np.linalg.solve(np.diag(terrain.degrees[:, 0]) / 0.9 - w / w.max(), sources)
    np.testing.assert_allclose(terrain.walk(sources, 0.9, 30), exact, atol=5e-3 * exact.max())


def test_a_hidden_seed_is_placed_as_if_it_had_not_been_given():
    terrain, rows = terrain_of(twins.random_adjacency(1, degree=6)), np.array([2, 7, 11, 30])
    folds = Folds(terrain, Seeds(rows, np.ones(4), np.empty(0, int), np.empty(0)), np.array([2, 0, 3, 1]))
    places = folds.places(folds.standings(seeded_members(terrain, folds.sources(np.ones(4)))[-1]))
    for index, row in enumerate(rows):
        others = np.delete(rows, index)
        scores = seeded_members(terrain, terrain.block(others, np.ones((3, 1))))[-1][:, 0]
        assert places[1, index] == (np.delete(scores, others) >= scores[row]).sum()


@pytest.mark.parametrize(("value", "shape"), [(1, 2.5), (4.6, 2.5), (20, 15), (530, 500)])
def test_the_tail_of_the_gamma_distribution(value, shape):
    assert _gamma_tail(value, shape) == pytest.approx(stats.gamma.sf(value, shape), abs=4e-3)
