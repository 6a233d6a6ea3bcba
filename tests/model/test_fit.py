"""The shared fit, and the likelihood of the classes."""

import numpy as np
import pytest
from scipy import special, stats

import propagule as pg
from propagule.graph.views import views_of
from propagule.members.consensus import Consensus
from propagule.members.labels import Labels
from propagule.members.member import MemberSpec, build_members
from propagule.model.estimate import wilson
from propagule.model.fit import fit
from propagule.model.folds import deal, out_of_fold
from propagule.model.targets.classes.calibration import calibrate
from propagule.model.targets.classes.given import Given
from propagule.model.targets.classes.stacking import stack
from propagule.model.targets.classes.target import SEMI_SUPERVISED, Classes

ROWS, CODES = np.arange(0, 90, 5), np.arange(0, 90, 5) // 30


@pytest.fixture(scope="module")
def graph():
    points = np.random.default_rng(0).normal(size=(90, 4)) + 2 * np.eye(4)[np.arange(90) // 30]
    return pg.planted_graph((30, 30, 30), within=8, between=2)[0].with_features(points)


def noisy_labels(logits, wrong, random):
    truth = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    moved = (random.random(len(truth)) < wrong) * random.integers(1, logits.shape[1], len(truth))
    return (truth + moved) % logits.shape[1], moved > 0


def test_folds_split_every_class_and_spare_a_lone_label():
    assert deal(np.repeat([0, 1, 2], [10, 1, 2]), np.arange(13), 5).tolist() == [0, 1, 2, 3, 4] * 2 + [-1, 0, 1]


def test_nothing_of_a_label_leaks_into_the_opinion_on_it(graph):
    folds, swapped = np.arange(18) % 3, CODES.copy()
    swapped[[0, 6]] = CODES[[6, 0]]

    def held(codes):
        labels = Labels(ROWS, np.eye(3, dtype=np.float32)[codes], np.ones(18, np.float32))
        specs = [spec for spec in SEMI_SUPERVISED if "Ridge" not in spec.member.__name__]
        return out_of_fold(build_members(specs, views_of(graph), labels), labels, codes, folds, 90)

    for first, second in zip(held(CODES), held(swapped), strict=True):
        np.testing.assert_array_equal(first[folds == 0], second[folds == 0])
        assert not np.array_equal(first, second)


def test_a_shorter_list_of_members_is_all_that_an_ablation_needs(graph):
    model = fit(graph, Classes(Given(ROWS, CODES, np.arange(3)), 90, [MemberSpec(Consensus, "network", 1)]))
    assert model.evidence.to_dict("list") == {"view": ["edges"], "share": [1]}
    assert (model.scores.argmax(axis=1) == np.arange(90) // 30).mean() > 0.9


def test_stacking_recovers_the_weights():
    random = np.random.default_rng(0)
    good, useless = random.normal(size=(2, 5000, 4)).astype(np.float32)
    found = stack([good, useless], noisy_labels(2 * good, 0.2, random)[0], np.arange(5000), np.ones(2))
    assert found.weights == pytest.approx([2, 0], abs=0.25)


def test_stacking_takes_the_luck_out_of_many_useless_members():
    random, margins = np.random.default_rng(0), []
    for _ in range(30):
        codes = np.arange(40) % 2
        found = stack(list(random.normal(size=(20, 40, 2)).astype(np.float32)), codes, np.arange(40), np.ones(20))
        margins.append((found.logits.argmax(axis=1) == codes).mean())
    assert np.mean(margins) == pytest.approx(0.5, abs=0.04)


def test_calibration_recovers_the_noise_and_gives_each_label_its_chance():
    random = np.random.default_rng(0)
    logits = 3 * random.normal(size=(5000, 4)).astype(np.float32)
    codes, wrong = noisy_labels(1.5 * logits, 0.2, random)
    found = calibrate(logits, np.zeros(4, np.float32), codes, np.arange(5000))
    assert (found.signal, found.boldness) == pytest.approx((1, 1.5), abs=0.2)
    assert found.noise == pytest.approx(0.2, abs=0.04)
    truth = special.softmax(1.5 * logits, axis=1)[np.arange(5000), codes]
    expected = 0.8 * truth / (0.8 * truth + 0.2 * (1 - truth) / 3)
    trust = found.of_labels[np.arange(5000), codes]
    assert np.abs(trust - expected).mean() < 0.04
    assert trust.mean() == pytest.approx(1 - wrong.mean(), abs=0.04)


@pytest.mark.parametrize("hits", [0, 1, 74, 100])
def test_wilsons_interval_matches_scipys(hits):
    assert wilson(hits / 100, 100) == pytest.approx(stats.binomtest(hits, 100).proportion_ci(method="wilson"), abs=1e-4)
