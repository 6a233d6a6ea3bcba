"""The parts of the default ranker, against slow twins."""

from itertools import product

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import propagule as pg
from propagule.graph.views import View
from propagule.members import discriminant, group
from propagule.members.channels import channels_of
from propagule.members.coherence import fisher_chance
from propagule.members.committee import Folds, Order, from_seeds
from propagule.members.labels import Labels
from propagule.members.places import Places
from propagule.members.seeds import Seeds
from propagule.members.walks import WalkOperator
from propagule.model.targets.seeds.blend import blend_members, normal_scores

NONE = np.empty(0, int)


def test_the_posterior_is_bayes_rule_over_the_grid():
    ahead = np.array([[0, 4, 9, 700], [30, 2, 100, 100]])
    level = np.array([[1, 5, 10, 701], [31, 3, 1000, 1000]])
    pulls = np.array([0.5, 1, 0.5, 10])
    fit = group.Group(np.stack([ahead, level], axis=1), pulls, 1000)
    posterior, found = np.zeros((2, group.SIZES)), np.zeros(4)
    for order, (index, size) in product(range(2), enumerate(fit.sizes)):
        spans = zip([*ahead[order], 0], [*level[order], 1000], strict=True)
        *masses, total = (integrate.quad(group.profile, *span, args=(size,))[0] for span in spans)
        density = np.array(masses) / total / (level - ahead)[order]
        for share, null in product(group.SHARES, group.NULLS):
            either = share * density + (1 - share) * (null * pulls + 1 - null) / 1000
            weight = either.prod() ** group.TEMPER
            posterior[order, index] += weight
            found += weight * share * density / either
    np.testing.assert_allclose(fit.posterior.sum(axis=(2, 3)), posterior / posterior.sum(), rtol=1e-5)
    np.testing.assert_allclose(fit.found, found / posterior.sum(), atol=2e-3)


def test_the_posterior_finds_the_order_the_size_and_the_share_of_right_seeds():
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 100_000, 200)
    ahead = np.array([noise, np.r_[rng.integers(0, 500, 60), rng.integers(0, 100_000, 140)]])
    fit = group.Group(np.stack([ahead, ahead + 1], axis=1), np.ones(200), 100_000)
    assert fit.votes[1] > 0.99
    assert 200 < fit.size < 1000
    assert fit.found.mean() == pytest.approx(0.3, abs=0.03)
    np.testing.assert_allclose(fit.held_out_bounds()[0], ahead[1], rtol=0.01, atol=0.01)
    assert group.Group(np.array([[noise, noise + 1]]), np.ones(200), 100_000).evidence < 0 < fit.evidence


@given(st.lists(st.integers(-5, 5), min_size=3, max_size=20))
def test_a_place_counts_the_competing_nodes_that_score_at_least_as_much(values):
    scores = np.array(values, np.float32)
    places, rest = Places(scores, np.array([0])), scores[1:]
    np.testing.assert_allclose(places.through(lambda places: places)[1:], (rest >= rest[:, None]).sum(axis=1))
    np.testing.assert_allclose(places.through(lambda places: places, middle=True)[1:], stats.rankdata(-rest))


@pytest.mark.parametrize("count", [7, 200], ids=["compared", "sorted"])
def test_a_hidden_seed_competes_with_all_but_the_absent_rows_and_the_seeds_shown(count):
    block = np.random.default_rng(0).integers(-9, 9, (1001, 4)).astype(np.float32)
    rows, fold, absent = np.arange(count), np.arange(count) % 3, np.arange(900, 1001)
    bounds = Order(block, Folds(Seeds(rows, np.ones(count), NONE, np.empty(0)), fold, absent)).bounds
    for row, column in zip(rows, fold, strict=True):
        rivals, own = np.delete(block[:, column], np.r_[absent, rows[fold != column]]), block[row, column]
        assert bounds[:, row].tolist() == [(rivals > own).sum(), (rivals >= own).sum()]


def test_interpolated_places_are_close_and_in_order():
    scores = np.sort(np.random.default_rng(0).lognormal(size=50_000))[::-1].copy()
    places = Places(scores, NONE).through(lambda places: places)
    assert (np.diff(places) > 0).all()
    np.testing.assert_allclose(places, np.arange(1, 50_001), rtol=0.1)


@given(st.integers(0, 1000), st.sampled_from([0.0, 2.0]))
def test_a_walk_solves_its_equation(seed, leak):
    w = twins.random_adjacency(seed, degree=8)
    walks = WalkOperator(pg.Graph(w).edges, leak)
    sources = walks.block(np.arange(3), np.array([[1, 0], [1, 0], [0, 2]]))
    exact = np.linalg.solve(np.diag(walks.degrees[:, 0]) / 0.9 - w / w.max(), sources)
    np.testing.assert_allclose(walks.walk(sources, 0.9, 30), exact, atol=2e-2 * exact.max())


def test_a_hidden_seed_is_placed_as_if_it_had_not_been_given():
    walks, rows = WalkOperator(pg.Graph(twins.random_adjacency(1, degree=6)).edges), np.array([2, 7, 11, 30])
    seeds = Seeds(rows, np.ones(4), NONE, np.empty(0), may_be_wrong=False)
    near = from_seeds(walks, Folds(seeds, np.array([2, 0, 3, 1]), NONE)).orders[0]
    for index, row in enumerate(rows):
        others = np.delete(rows, index)
        first = walks.average(walks.block(others, np.ones((3, 1))) / walks.degrees)
        scores = walks.favour_degree(first + walks.average(first), 1)[:, 0]
        assert near.bounds[1, index] == (np.delete(scores, others) >= scores[row]).sum()


def test_shared_neighbours_join_nodes_whose_arrows_meet():
    arrows = (np.random.default_rng(0).random((30, 30)) < 0.1) * (1 - np.eye(30))
    _, channel = channels_of(pg.Graph(arrows, directed=True))
    twin = sum(matrix / np.maximum(matrix.sum(axis=0), 1) @ matrix.T for matrix in (arrows, arrows.T)) * (
        1 - np.eye(30)
    )
    np.testing.assert_allclose(channel.edges.product(np.eye(30)), twin, atol=1e-12)
    np.testing.assert_allclose(channel.edges.degrees, twin.sum(axis=1), atol=1e-12)


def test_the_discriminant_shrinks_columns_that_relate_to_nothing():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(2000, 30)).astype(np.float32)
    points[:300, :4] += 1.5
    labels = Labels(np.arange(20), np.ones((20, 1), np.float32), np.ones(20, np.float32))
    view = View("columns", "columns", lambda: points)
    member = discriminant.Discriminant(view, labels, 1, sample=np.arange(2000), negatives=NONE)
    plain, beta = points[:20].mean(axis=0) - points.mean(axis=0), member.coefficients(labels)
    assert (beta[:4] > 0).all()
    assert np.linalg.norm(beta[4:]) / np.linalg.norm(beta) < np.linalg.norm(plain[4:]) / np.linalg.norm(plain) / 1.5


def test_the_blend_finds_the_tilt_by_which_seeds_were_drawn():
    rng = np.random.default_rng(0)
    others, held = rng.normal(size=(4000, 3)), rng.normal([1, 0.5, 0], size=(1000, 3))
    weights, bounds = blend_members(np.exp(held), 1000, np.exp(others), np.ones(4000), np.full(3, 0.3))
    np.testing.assert_allclose(weights, [2 / 3, 1 / 3, 0], atol=0.05)
    np.testing.assert_allclose(bounds[0], (others @ weights > (held @ weights)[:, None]).sum(axis=1), atol=150)


def test_normal_scores_are_quantiles():
    places = np.array([1, 10, 500, 1000])
    np.testing.assert_allclose(normal_scores(places, 1000), stats.norm.isf((places - 0.5) / 1000), atol=1e-3)


@pytest.mark.parametrize("shares", [[0.5] * 5, [0.1] * 5, [0.3] * 30, [0.35] * 1000])
def test_the_p_value_is_fishers_with_twice_the_variance(shares):
    shares = np.array(shares)
    exact = stats.gamma.sf(-np.log(shares).sum() / 2, len(shares) / 2)
    assert fisher_chance(shares - 1e-6, shares + 1e-6) == pytest.approx(exact, abs=4e-3)
