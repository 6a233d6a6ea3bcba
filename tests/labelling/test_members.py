"""The parts of the default classifier, against slow and plain twins."""

import numpy as np
import pytest
from scipy import sparse, special, stats
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

import propagule as pg
from propagule.api.given import Given
from propagule.labelling import edge_members, supervised
from propagule.labelling.accuracy import estimate_accuracy
from propagule.labelling.committee import Committee, Seats
from propagule.labelling.folds import cross_poll, deal
from propagule.labelling.mixture import Mixture
from propagule.labelling.shown import Shown
from propagule.labelling.stacking import Held, fit_blend
from propagule.neighbours import cohesive, compact
from propagule.neighbours.space import Space

ROWS, CODES = np.arange(0, 90, 5), np.arange(0, 90, 5) // 30
SHOWN = Shown(ROWS, np.eye(3, dtype=np.float32)[CODES], np.resize(np.float32([1, 0.5, 0, 1]), 18))
POINTS = (np.random.default_rng(0).normal(size=(90, 4)) + 2 * np.eye(4)[np.arange(90) // 30]).astype(np.float32)


@pytest.fixture
def network():
    engine = pg.planted_graph((30, 30, 30), within=8, between=2)[0].edges
    return engine, engine.subgraph(np.arange(90)).toarray()


@pytest.fixture
def _exact(monkeypatch):
    monkeypatch.setattr(edge_members, "_tolerance", lambda *_: 1e-6)
    monkeypatch.setattr(edge_members, "ROUND_TOLERANCE", 1e-6)
    monkeypatch.setattr(edge_members, "ROUND_STEPS", 100)


@pytest.mark.usefixtures("_exact")
def test_nearby_solves_its_equation(network):
    engine, w = network
    ties, y = np.zeros(90), np.zeros((90, 3))
    ties[ROWS] = edge_members.TIE * SHOWN.weights * w.sum(axis=1)[ROWS]
    y[ROWS] = SHOWN.marks - np.average(SHOWN.marks, axis=0, weights=SHOWN.weights)
    expected = np.linalg.solve(np.diag(w.sum(axis=1) / edge_members.NEAR + ties) - w, ties[:, None] * y)
    np.testing.assert_allclose(edge_members.nearby(engine, SHOWN), expected, atol=1e-4)


@pytest.mark.usefixtures("_exact")
def test_consensus_follows_its_equations(network):
    engine, w = network
    d, weights, y = w.sum(axis=1), SHOWN.weights / np.sqrt(SHOWN.counts[CODES]), np.zeros((90, 3))
    y[ROWS] = weights[:, None] * (SHOWN.marks - np.average(SHOWN.marks, axis=0, weights=weights))
    u = np.linalg.solve(np.diag(d / edge_members.WIDE) - w, y)
    for _ in range(edge_members.ROUNDS):
        q = special.softmax(stats.zscore(u, axis=1), axis=1)
        q[ROWS] += SHOWN.weights[:, None] * (SHOWN.marks - q[ROWS])
        q -= edge_members.CENTRING * np.average(q, axis=0, weights=d) + (1 - edge_members.CENTRING) / 3
        u = np.linalg.solve(np.diag(d / edge_members.ROUND) - w, d[:, None] * q)
    scores, reach = edge_members.consensus(engine, SHOWN)
    np.testing.assert_allclose(scores, u, atol=5e-3)
    assert np.average(reach, weights=d) == pytest.approx(1, abs=1e-4)


def test_the_block_model_learns_that_unlike_nodes_link():
    graph, truth = pg.planted_graph((100, 100), within=0.5, between=10)
    marks = np.eye(2, dtype=np.float32)[truth]
    shown = Shown(np.arange(0, 200, 2), marks[::2], np.ones(100, np.float32))
    scores = edge_members.blocks(graph.edges, shown, np.zeros_like(marks), np.ones(200, bool))
    assert (scores.argmax(axis=1) == truth).mean() > 0.98


def test_smoothing_is_the_mean_over_a_lazy_walk(network):
    engine, w = network
    walk, alpha = (w + np.eye(90)) / (w.sum(axis=1) + 1)[:, None], edge_members.SMOOTHING
    expected = (1 - alpha) * np.linalg.solve(np.eye(90) - alpha * walk, POINTS - POINTS.mean(axis=0))
    np.testing.assert_allclose(edge_members.smoothed(engine, POINTS), expected, atol=0.01)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_supervised_members_match_direct_fits(form, monkeypatch):
    monkeypatch.setattr(supervised, "TOLERANCE", 1e-4)
    found = supervised.Supervised(form(POINTS), ROWS, np.arange(18)).predict(SHOWN, slice(None))
    used, weights = SHOWN.weights > 0, SHOWN.weights[SHOWN.weights > 0]
    sigma = np.sqrt(cdist(POINTS[ROWS], POINTS[ROWS], "sqeuclidean").sum() / (18 * 17))
    distances = cdist(POINTS, POINTS[ROWS[used]]) / sigma
    np.testing.assert_allclose(found.nearest, distances.min(axis=1) ** 2, atol=1e-4)

    system = np.exp(-distances[ROWS[used]]) + np.diag(supervised.RIDGE + supervised.DOUBT * (1 / weights - 1))
    targets = SHOWN.marks[used] - np.average(SHOWN.marks[used], axis=0, weights=weights)
    np.testing.assert_allclose(
        found.regression, np.exp(-distances) @ np.linalg.solve(system, targets) * 12**0.5, atol=0.01
    )

    slopes = (POINTS - POINTS[ROWS].mean(axis=0)) * np.sqrt(2 * supervised.LOGIT_VARIANCE) / sigma
    design = np.c_[slopes, np.full(90, supervised.INTERCEPT_VARIANCE**0.5)]

    def loss(flat):
        logs = special.log_softmax(design[ROWS] @ flat.reshape(5, 3), axis=1)
        return flat @ flat / 2 - SHOWN.weights @ logs[np.arange(18), CODES]

    np.testing.assert_allclose(found.logistic, design @ minimize(loss, np.zeros(15)).x.reshape(5, 3), atol=0.05)


def test_the_mixture_recovers_two_gaussians_from_a_poor_start():
    random, truth = np.random.default_rng(0), np.arange(1000) % 2
    points = (random.normal(size=(1000, 10)) + 4 * truth[:, None] * np.eye(10)[0]).astype(np.float32)
    start = np.eye(2, dtype=np.float32)[truth ^ (random.random(1000) < 0.35)]
    shown = Shown(np.arange(2), np.eye(2, dtype=np.float32), np.ones(2, np.float32))
    assert (Mixture(points, shown.rows, 2).scores(shown, start).argmax(axis=1) == truth).mean() > 0.96


def test_edge_weights_follow_their_formula():
    neighbours = Space(POINTS).neighbours
    lists = [{row, *neighbours.rows[row, : cohesive.COMPARED]} for row in range(90)]
    expected = np.zeros((90, 90))
    for row, (others, squares) in enumerate(zip(*neighbours.first(cohesive.LINKED), strict=True)):
        for other, square in zip(others, squares, strict=True):
            share = (len(lists[row] & lists[other]) + 0.5) / (cohesive.COMPARED + 1)
            expected[row, other] = share**2 * np.exp(-3 * (square - squares[0]) / (squares[-1] - squares[0]))
            expected[row, other] *= min(1, 4 * neighbours.distances[other, cohesive.LINKED - 1] / square) ** 2
    np.testing.assert_allclose(
        cohesive.cohesive(neighbours).subgraph(np.arange(90)).toarray(), expected + expected.T, 1e-4
    )


def test_the_compact_space_keeps_the_signal_and_places_new_rows():
    points = np.random.default_rng(0).normal(size=(2000, 100)).astype(np.float32)
    points[:, 0] *= 3
    space = compact.compact_space(Space(points))
    assert space.points[:, 0].var() / space.points.var(axis=0).sum() > 3 * points[:, 0].var() / points.var(axis=0).sum()
    assert space.query(points[:5]).rows[:, 0].tolist() == [0, 1, 2, 3, 4]


def test_folds_split_every_class_and_spare_a_lone_label():
    codes = np.repeat([0, 1, 2], [10, 1, 2])
    assert deal(codes, np.arange(13), 100).tolist() == [0, 1, 2, 3, 4] * 2 + [-1, 0, 1]


def test_nothing_of_a_label_leaks_into_the_opinion_on_it():
    graph = pg.planted_graph((30, 30, 30), within=8, between=2)[0].with_features(POINTS)
    committee = Committee(graph, Given(ROWS, CODES, np.arange(3)), np.arange(18))
    folds, swapped = np.arange(18) % 3, CODES.copy()
    swapped[[0, 6]] = CODES[[6, 0]]
    shown = (Shown(ROWS, np.eye(3, dtype=np.float32)[codes], np.ones(18, np.float32)) for codes in (CODES, swapped))
    first, second = (cross_poll(committee, labels, folds, 90, lambda _: None).scores for labels in shown)
    for name in committee.seats.expected:
        np.testing.assert_array_equal(first[name][folds == 0], second[name][folds == 0])
        assert not np.array_equal(first[name], second[name])


def test_the_blend_recovers_the_weights_and_the_noise():
    random = np.random.default_rng(0)
    scores = {name: random.normal(size=(5000, 4)).astype(np.float32) for name in ("good", "useless")}
    truth = (3 * scores["good"] + random.gumbel(size=(5000, 4))).argmax(axis=1)
    codes = (truth + (random.random(5000) < 0.2) * random.integers(1, 4, 5000)) % 4
    blend = fit_blend(Held(scores, np.ones(5000)), codes, np.arange(5000), Seats({"good": 1, "useless": 1}, 0.7))
    assert blend.weights == pytest.approx({"good": 3, "useless": 0}, abs=0.3)
    assert blend.noise == pytest.approx(0.2, abs=0.03)
    assert blend.noise < blend.most_noise < 0.26


def test_the_estimate_undoes_the_noise_inside_wilsons_interval():
    agrees = np.arange(100) < 74  # 0.9 × 0.8 + 0.1 × 0.2
    assert estimate_accuracy(agrees, 2, 0.2, 0.2).value == pytest.approx(0.9)
    low, high = (stats.binomtest(hits, 100).proportion_ci(method="wilson")[end] for end, hits in enumerate((73, 74)))
    assert estimate_accuracy(agrees, 2, 0, 0) == pytest.approx((0.74, low, high), abs=1e-4)
