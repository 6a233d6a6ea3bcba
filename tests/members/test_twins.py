"""The members and the columns that they read, against slow and plain twins."""

import numpy as np
import pytest
from scipy import sparse, special, stats
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge

import propagule as pg
from propagule.graph import columns
from propagule.graph.views import View, views_of
from propagule.members import blocks, consensus, flow, nearby, relevance
from propagule.members.codes import Code
from propagule.members.forest import Forest
from propagule.members.labels import Labels
from propagule.members.mixture import Mixture
from propagule.members.ridge import KernelRidge, LinearRidge
from propagule.members.spread import Spread

ROWS, CODES = np.arange(0, 90, 5), np.arange(0, 90, 5) // 30
LABELS = Labels(ROWS, np.eye(3, dtype=np.float32)[CODES], np.resize(np.float32([1, 0.5, 0, 1]), 18))
POINTS = (np.random.default_rng(0).normal(size=(90, 4)) + 2 * np.eye(4)[np.arange(90) // 30]).astype(np.float32)


def view(points):
    return View("points", "columns", lambda: points)


def labelled(rows, codes):
    return Labels(rows, np.eye(codes.max() + 1, dtype=np.float32)[codes], np.ones(len(rows), np.float32))


@pytest.fixture
def network():
    engine = pg.planted_graph((30, 30, 30), within=8, between=2)[0].edges
    return engine, engine.subgraph(np.arange(90)).toarray()


@pytest.fixture
def _exact(monkeypatch):
    for module in flow, nearby:
        monkeypatch.setattr(module, "spread_tolerance", lambda *_: 1e-6)
    monkeypatch.setattr(consensus, "ROUND_TOLERANCE", 1e-6)
    monkeypatch.setattr(consensus, "ROUND_STEPS", 100)


@pytest.mark.usefixtures("_exact")
def test_nearby_solves_its_equation(network):
    engine, w = network
    ties, y = np.zeros(90), np.zeros((90, 3))
    ties[ROWS] = nearby.TIE * LABELS.weights * w.sum(axis=1)[ROWS]
    y[ROWS] = LABELS.targets - np.average(LABELS.targets, axis=0, weights=LABELS.weights)
    expected = np.linalg.solve(np.diag(w.sum(axis=1) / nearby.NEAR + ties) - w, ties[:, None] * y)
    np.testing.assert_allclose(
        nearby.Nearby(View("edges", "network", lambda: engine), LABELS).spread(engine, [LABELS])[0], expected, atol=1e-4
    )


@pytest.mark.usefixtures("_exact")
def test_consensus_follows_its_equations(network):
    engine, w = network
    d, weights, y = w.sum(axis=1), LABELS.weights / np.sqrt(LABELS.counts[CODES]), np.zeros((90, 3))
    y[ROWS] = weights[:, None] * (LABELS.targets - np.average(LABELS.targets, axis=0, weights=weights))
    u = np.linalg.solve(np.diag(d / flow.WIDE) - w, y)
    for _ in range(consensus.ROUNDS):
        q = special.softmax(stats.zscore(u, axis=1), axis=1)
        q[ROWS] += LABELS.weights[:, None] * (LABELS.targets - q[ROWS])
        q -= consensus.CENTRING * np.average(q, axis=0, weights=d) + (1 - consensus.CENTRING) / 3
        u = np.linalg.solve(np.diag(d / consensus.ROUND) - w, d[:, None] * q)
    (scores,), reached = consensus.consensus(engine, [LABELS.weighted(LABELS.weights)], Code())
    np.testing.assert_allclose(scores, u, atol=5e-3)
    assert reached.all()


@pytest.mark.parametrize(
    ("member", "kind"),
    [
        (consensus.Consensus, "network"),
        (blocks.Blocks, "network"),
        (nearby.Nearby, "nearest rows"),
        (Spread, "network"),
        (Mixture, "components"),
        (Mixture, "smoothed"),
    ],
)
@pytest.mark.usefixtures("_exact")
def test_a_batch_of_labels_gives_what_each_would_alone(member, kind):
    graph = pg.planted_graph((30, 30, 30), within=8, between=2)[0].with_features(POINTS)
    built = member(next(view for view in views_of(graph) if view.kind == kind), LABELS)
    weights, rows = np.random.default_rng(0).random((3, 18)), [slice(None), ROWS, np.arange(50, 60)]
    together = built.predict_each([LABELS.weighted(own) for own in weights], rows)
    for found, own, asked in zip(together, weights, rows, strict=True):
        np.testing.assert_allclose(found, built.predict(LABELS.weighted(own), asked), atol=2e-3)


def test_the_block_model_learns_that_unlike_nodes_link():
    graph, truth = pg.planted_graph((100, 100), within=0.5, between=10)
    labels = labelled(np.arange(0, 200, 2), truth[::2])
    scores = blocks.blocks(graph.edges, labels, np.zeros((200, 2), np.float32), np.ones(200, bool))
    assert (scores.argmax(axis=1) == truth).mean() > 0.98


def test_smoothing_is_the_mean_over_a_lazy_walk(network):
    engine, w = network
    walk, alpha = (w + np.eye(90)) / (w.sum(axis=1) + 1)[:, None], columns.SMOOTHING
    expected = (1 - alpha) * np.linalg.solve(np.eye(90) - alpha * walk, POINTS - POINTS.mean(axis=0))
    np.testing.assert_allclose(columns.smoothed(engine, POINTS), expected, atol=0.01)


def test_means_follow_each_direction_and_ignore_the_weights():
    random = np.random.default_rng(0)
    w = (random.random((90, 90)) < 0.1) * random.lognormal(size=(90, 90)) * (1 - np.eye(90))
    views = {view.name: view for view in views_of(pg.Graph(w, features=POINTS, directed=True))}
    points = pg.Graph.from_features(POINTS).features.compact.points
    for name, arrows in ("outgoing", w > 0), ("incoming", w.T > 0):
        expected = arrows @ (points - points.mean(axis=0)) / arrows.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(views[f"columns over edges, {name}"].points, expected, atol=1e-5)


def test_the_linear_ridge_matches_scikit_learns():
    member = LinearRidge(view(POINTS), LABELS)
    expected = Ridge(member.penalty).fit(POINTS[ROWS], LABELS.centred(), LABELS.weights).predict(POINTS)
    np.testing.assert_allclose(member.predict(LABELS, slice(None)), expected, atol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_kernel_ridge_matches_a_direct_fit(form):
    member = KernelRidge(view(form(POINTS)), LABELS)
    used, weights = LABELS.weights > 0, LABELS.weights[LABELS.weights > 0]
    kernel = np.exp(-cdist(POINTS, POINTS[ROWS[used]]) / member.scale**0.5)
    system = kernel[ROWS[used]] + np.diag(member.NOISE + member.DOUBT * (1 / weights - 1))
    expected = kernel @ np.linalg.solve(system, LABELS.centred()[used])
    np.testing.assert_allclose(member.predict(LABELS, slice(None)), expected, atol=2e-3)


@pytest.mark.parametrize("kind", [LinearRidge, KernelRidge])
def test_a_ridges_closed_form_is_a_fit_without_each_label(kind):
    labels = labelled(ROWS, CODES)
    member = kind(view(POINTS), labels)
    expected = [member.predict(labels.weighted(np.arange(18) != out), ROWS[[out]])[0] for out in range(18)]
    np.testing.assert_allclose(member.cross_predict(labels, np.zeros(18, int)), expected, atol=2e-3)


def test_the_forest_is_as_good_as_scikit_learns_and_knows_its_own_accuracy():
    points = np.random.default_rng(0).normal(size=(2000, 6)).astype(np.float32)
    truth = ((points[:, 0] > 0) ^ (points[:, 1] > 0)) + (points[:, 2] > 1).astype(int)
    labels = labelled(np.arange(400), truth[:400])
    forest, shares = Forest(view(points), labels), labels.counts / 400
    accuracy = ((forest.predict(labels, slice(400, None)) + shares).argmax(axis=1) == truth[400:]).mean()
    theirs = ExtraTreesClassifier(50, random_state=0).fit(points[:400], truth[:400]).score(points[400:], truth[400:])
    assert accuracy > theirs - 0.02
    held = (forest.cross_predict(labels, np.zeros(400, int)) + shares).argmax(axis=1)
    assert (held == truth[:400]).mean() == pytest.approx(accuracy, abs=0.05)


def test_the_forest_learns_nothing_of_a_label_from_itself():
    random = np.random.default_rng(0)
    labels = labelled(np.arange(600), random.integers(2, size=600))
    held = Forest(view(random.normal(size=(600, 3)).astype(np.float32)), labels).cross_predict(labels, np.zeros(600))
    assert abs(np.corrcoef(held[:, 1], labels.targets[:, 1])[0, 1]) < 0.12


def test_the_mixture_recovers_two_gaussians_from_a_few_labels():
    random, truth = np.random.default_rng(0), np.arange(1000) % 2
    points = (random.normal(size=(1000, 10)) + 4 * truth[:, None] * np.eye(10)[0]).astype(np.float32)
    labels = labelled(np.arange(4), truth[:4])
    assert (Mixture(view(points), labels).predict(labels, slice(None)).argmax(axis=1) == truth).mean() > 0.96


def test_relevance_is_the_posterior_of_a_difference_in_means():
    labels, known = labelled(ROWS, CODES), POINTS[ROWS].astype(float)
    design = labels.targets - labels.targets.mean(axis=0)
    projection, count = design @ np.linalg.pinv(design, rcond=1e-5), len(ROWS)
    covariance = np.eye(count) + relevance.EFFECT * count * projection
    centred = known - known.mean(axis=0)
    # The noise variance is integrated out under Jeffreys' prior.
    ratios = np.diag(centred.T @ np.linalg.solve(covariance, centred)) / np.square(centred).sum(axis=0)
    odds = np.linalg.det(covariance) ** -0.5 * ratios ** (-(count - 1) / 2) * relevance.CHANCE / (1 - relevance.CHANCE)
    np.testing.assert_allclose(relevance.relevance(POINTS[ROWS], labels), odds / (1 + odds), rtol=1e-3)


def test_relevance_sees_a_curved_border_among_useless_columns():
    points = np.random.default_rng(0).normal(size=(1000, 60)).astype(np.float32)
    truth = (points[:, 0] > np.abs(points[:, 0]) * points[:, 1] + points[:, 1]).astype(int)
    labels = labelled(np.arange(150), truth[:150])
    kinds = relevance.Relevance, KernelRidge
    ours, plain = ((kind(view(points), labels).predict(labels, slice(None)).argmax(axis=1) == truth) for kind in kinds)
    assert ours.mean() > plain.mean() + 0.05
