import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from propagule.evaluation.measures import FALSE_POSITIVE_RATES, Curve, measure_labelling, measure_ranking


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(-4, 4), st.booleans()), max_size=60))
def test_tied_scores_are_measured_as_scikit_learn_does(pairs):
    scores, members = map(np.array, zip(*pairs, (0, True), (1, False), strict=True))
    measures, rates = measure_ranking(scores.astype(float), members)
    false, true, _ = metrics.roc_curve(members, scores, drop_intermediate=False)
    assert measures["auc"] == pytest.approx(metrics.roc_auc_score(members, scores))
    assert measures["average_precision"] == pytest.approx(metrics.average_precision_score(members, scores))
    assert measures["tpr_at_5pct"] == pytest.approx(np.interp(0.05, false, true))
    np.testing.assert_allclose(rates, np.interp(FALSE_POSITIVE_RATES, false, true), atol=1e-12)


def test_a_perfect_ranking_finds_everything_at_no_false_positive():
    _, rates = measure_ranking(np.arange(6.0), np.arange(6) > 3)
    assert rates.tolist() == [1] * len(rates)


def test_recall_shares_out_a_tie_across_the_cut():
    curve = Curve.of(np.array([9.0, 5, 5, 5, 5, 1]), np.array([1, 1, 0, 0, 0, 0], dtype=bool))
    assert [curve.recall(length) for length in (1, 3, 5, 100)] == [0.5, 0.75, 1, 1]


def test_labellings_are_measured_as_scikit_learn_does():
    generator = np.random.default_rng(0)
    truth = generator.integers(4, size=300)
    scores = generator.normal(size=(300, 5)) + np.eye(5)[truth]
    answers = np.where(generator.random(300) < 0.1, -1, scores.argmax(axis=1))
    measures, _ = measure_labelling(scores, answers, truth)
    margins = [scores[:, code] - np.delete(scores, code, axis=1).max(axis=1) for code in range(4)]
    assert measures["accuracy"] == metrics.accuracy_score(truth, answers)
    assert measures["macro_f1"] == pytest.approx(metrics.f1_score(truth, answers, labels=range(4), average="macro"))
    assert measures["auc"] == pytest.approx(metrics.roc_auc_score(np.eye(4)[truth], np.column_stack(margins)))


def test_one_hidden_class_has_an_accuracy_but_no_curve():
    measures, rates = measure_labelling(np.eye(2), np.array([0, 1]), np.array([0, 0]))
    assert measures["accuracy"] == 0.5
    assert np.isnan(measures["auc"])
    assert np.isnan(rates).all()
