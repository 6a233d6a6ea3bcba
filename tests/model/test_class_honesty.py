"""The default classifier says what it does not know."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import propagule as pg

pytestmark = pytest.mark.filterwarnings("ignore:The accuracy is not estimated")


def some(truth, count, classes=None):
    classes = np.unique(truth) if classes is None else classes
    return {int(row): int(code) for code in classes for row in np.flatnonzero(truth == code)[:count]}


@pytest.fixture(scope="module")
def digits():
    points, truth = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(truth))
    return pg.Graph.from_features(points[order]), truth[order]


def test_coin_tosses_give_no_confidence_and_doubt_no_label(digits):
    results = [
        pg.classify(digits[0], dict(enumerate(np.random.default_rng(draw).integers(2, size=60)))) for draw in range(6)
    ]
    assert max(result.confidence[60:].max() for result in results) < 0.9
    assert np.mean([result.confidence[60:].mean() for result in results]) < 0.6
    assert sum(result.accuracy is None and "next to nothing" in result.caution for result in results) >= 4
    assert np.median([len(result.likelier) for result in results]) == 0


def test_a_class_with_no_label_is_novel_unsure_named_and_suggested(digits):
    graph, truth = digits
    labels = some(truth, 15, range(1, 10))
    result = pg.classify(graph, labels)
    assert result.novelty[truth == 0].mean() > 0.8 > 0.1 > result.novelty[truth != 0].mean()
    assert result.confidence[truth == 0].max() < 0.5
    assert result.accuracy.low < (result.labels == truth)[~result.given].mean() < result.accuracy.high
    assert result.accuracy.value < 0.92
    assert (truth[result.novel_clusters[0]] == 0).mean() > 0.9
    assert "with no label" in repr(result)
    assert 0 in truth[pg.suggest(graph, labels, 2)]


def test_random_labels_of_every_class_leave_nothing_novel(digits):
    graph, truth = digits
    result = pg.classify(graph, dict(enumerate(truth[:150])))
    assert (result.novel_clusters, result.caution) == ([], None)
    assert result.accuracy.low <= (result.labels == truth)[150:].mean() <= result.accuracy.high
    assert (result.confidence > 0.9).mean() > 0.8


def test_two_labelled_classes_among_many_do_not_claim_the_rest(digits):
    graph, truth = digits
    with pytest.warns(pg.PropaguleWarning, match="may not stand for"):
        result = pg.classify(graph, some(truth, 15, [0, 6]))
    assert result.accuracy is None
    others = ~np.isin(truth, [0, 6])
    assert result.confidence[others].mean() < 0.7
    assert result.novelty[others].mean() > 0.5


@pytest.mark.parametrize("names", [(False, True), ("ok", "fraud"), ("b", "a")])
def test_verdicts_on_a_queue_do_not_make_everyone_guilty(names):
    graph, group = pg.planted_graph((80, 4000), within=(8, 8), between=3)
    fraud = group == 0
    reviewed = [*range(15), *pg.rank(graph, range(15), "pagerank").to_frame().node[:80]]
    result = pg.classify(graph, {row: names[int(fraud[row])] for row in reviewed})
    assert (result.labels == names[1]).sum() < 2 * fraud.sum()
    assert result.accuracy is None
    assert "at random" in result.caution


def test_many_lone_labels_mean_that_more_classes_are_to_come():
    random = np.random.default_rng(0)
    truth = random.integers(80, size=2000)
    graph = pg.Graph.from_features(random.normal(size=(80, 16))[truth] + 0.5 * random.normal(size=(2000, 16)))
    result = pg.classify(graph, dict(enumerate(truth[:60])))
    assert result.accuracy is None
    assert (result.labels != truth)[result.confidence > 0.9].sum() < 20


def test_a_class_prior_that_the_labels_contradict_is_set_aside(digits):
    graph, truth = digits
    with pytest.warns(pg.PropaguleWarning, match="labels contradict"):
        result = pg.classify(graph, some(truth, 10), class_prior=[10] + [1] * 9)
    assert (result.labels == truth).mean() > 0.9


def test_labels_moved_to_a_similar_class_are_found():
    random, truth = np.random.default_rng(0), np.arange(3000) % 20
    centres = 3 * random.normal(size=(10, 12)).repeat(2, axis=0) + 0.9 * random.normal(size=(20, 12))
    wrong = random.random(3000) < 0.06
    result = pg.classify(pg.Graph.from_features(centres[truth] + random.normal(size=(3000, 12))), truth ^ wrong)
    doubted = np.isin(np.arange(3000), list(result.likelier))
    assert (doubted & wrong).sum() > 0.7 * max(doubted.sum(), wrong.sum())


@pytest.mark.parametrize(("row", "doubted"), [(0, True), (1, False)])
def test_a_lone_label_spelt_like_a_class_is_a_slip_only_if_it_lies_in_it(row, doubted):
    truth = np.arange(400) % 4
    points = np.random.default_rng(0).normal(size=(400, 4)) + 9 * np.eye(4)[truth]
    names = ["card_arrival", None, "top_up", "refund"]
    labels = {at: names[code] for at, code in enumerate(truth[:40]) if names[code]} | {40 + row: "card_arival"}
    result = pg.classify(pg.Graph.from_features(points), labels)
    assert (result.likelier == {40: "card_arrival"}) == doubted
    assert ((result.labels == "card_arival").sum() == 1) == doubted


def test_a_column_that_is_filled_only_beside_labels_is_left_out_and_named():
    random, truth = np.random.default_rng(0), np.arange(300) % 2
    table = pd.DataFrame({"x": random.normal(size=300) + 4 * truth, "y": random.normal(size=300)})
    leaking = table.assign(code=np.where(np.arange(300) < 40, 7.5 * truth + 1, np.nan))
    labels = dict(enumerate(truth[:40]))
    with pytest.warns(pg.PropaguleWarning, match="'code'"):
        result = pg.classify(pg.Graph.from_features(leaking), labels)
    assert (result.labels == pg.classify(pg.Graph.from_features(table), labels).labels).mean() > 0.99


def test_a_constant_column_is_no_copy_of_numbered_labels():
    truth = np.arange(300) % 3
    points = np.c_[np.random.default_rng(0).normal(size=300) * 100 + 900 * truth, truth % 2 / 7, np.full(300, 9)]
    features = pg.Graph.from_features(points).features
    assert features.leaks(np.arange(90), truth[:90], [0, 1, 2]) == {}


def test_a_row_of_gaps_gets_no_confidence():
    truth = (np.arange(300) % 4 == 0).astype(int)
    points = np.random.default_rng(0).normal(size=(300, 3)) + 6 * truth[:, None]
    points[-1] = np.nan
    result = pg.classify(pg.Graph.from_features(points), dict(enumerate(truth[:40])))
    assert result.confidence[-1] < 0.6 < 0.9 < np.median(result.confidence)


@pytest.mark.parametrize("between", [0.2, 1])
def test_a_third_of_a_network_with_no_label_is_novel(between):
    graph, truth = pg.planted_graph((200,) * 3, within=12, between=between)
    with pytest.warns(pg.PropaguleWarning, match="may not stand for"):
        result = pg.classify(graph, {row: "ab"[truth[row]] for row in range(0, 400, 10)})
    assert np.median(result.novelty[400:]) > 0.5 > np.median(result.novelty[:400])
    assert np.median(result.confidence[400:]) < 0.7
    assert set(result.novel_clusters[0]) >= set(range(400, 600, 50))


def test_suggested_labels_do_not_understate_the_accuracy_of_the_rest():
    truth, rows = np.arange(3000) % 4, []
    graph = pg.Graph.from_features(np.random.default_rng(0).normal(size=(3000, 4)) + 2.5 * np.eye(4)[truth])
    for _ in range(10):
        rows += pg.suggest(graph, pd.Series(truth[rows], rows), 30)
    result = pg.classify(graph, pd.Series(truth[rows], rows))
    assert result.accuracy.low < (result.labels == truth)[~result.given].mean() < result.accuracy.high
