"""The members for numbers and tags, against dense algebra."""

import numpy as np
import pytest

import propagule as pg
from propagule.graph.spectrum import degree_scale, eigenvectors
from propagule.graph.views import View
from propagule.members.labels import Labels
from propagule.members.process import GaussianProcess
from propagule.members.spread import ShortWalk, Spread


def labels_of(values):
    count = len(values)
    return Labels(np.arange(count), values.astype(np.float32)[:, None], np.linspace(0.3, 1, count, dtype=np.float32))


@pytest.fixture(scope="module")
def network():
    edges = pg.planted_graph((60, 60, 60), within=12, between=1)[0].edges
    return View("edges", "network", lambda: edges), edges.product(np.eye(180))


def test_the_process_leaves_each_value_out_as_a_refit_would():
    points = np.random.default_rng(0).normal(size=(60, 3)).astype(np.float32)
    labels = labels_of(np.sin(points[:40, 0]) + points[:40, 1])
    member = GaussianProcess(View("columns", "columns", lambda: points), labels)
    held = member.cross_predict(labels, np.zeros(40, int))[:, 0]
    gram = 1 + np.tensordot(member.variances[:-1], member.kernels[0](points[:40]), 1)
    system, centred = gram + np.diag(member.variances[-1] / labels.weights), labels.centred()[:, 0]
    for row in range(0, 40, 7):
        rest = np.delete(np.arange(40), row)
        assert held[row] == pytest.approx(
            gram[row, rest] @ np.linalg.solve(system[rest][:, rest], centred[rest]), abs=1e-4
        )
    np.testing.assert_allclose(
        member.predict(labels, labels.rows)[:, 0], gram @ np.linalg.solve(system, centred), atol=1e-4
    )


def test_spreading_solves_its_system_and_a_short_walk_is_three_steps(network):
    view, weights = network
    labels = labels_of(np.random.default_rng(0).normal(size=9))
    pulls, sources = np.zeros(180), np.zeros(180)
    pulls[:9], sources[:9] = labels.weights, labels.weights * labels.centred()[:, 0]
    degrees = weights.sum(axis=1)
    field = np.linalg.solve(np.diag(degrees * (1 / 0.8 + pulls)) - weights, degrees * sources)
    np.testing.assert_allclose(Spread(view, labels, damping=0.8).predict(labels, slice(None))[:, 0], field, atol=0.005)
    step = weights * degree_scale(view.edges) * degree_scale(view.edges).T
    walked = sum(np.linalg.matrix_power(step, power) for power in (1, 2, 3)) @ sources
    np.testing.assert_allclose(ShortWalk(view, labels).predict(labels, slice(None))[:, 0], walked, atol=1e-5)


def test_the_leading_eigenvectors_are_found(network):
    view, weights = network
    values, vectors = eigenvectors(view.edges, 32)
    exact, turn = np.linalg.eigh(weights * degree_scale(view.edges) * degree_scale(view.edges).T)
    np.testing.assert_allclose(values[-3:], exact[-3:], atol=1e-3)
    np.testing.assert_allclose(np.abs((vectors[:, -3:] * turn[:, -3:]).sum(axis=0)), 1, atol=1e-2)
