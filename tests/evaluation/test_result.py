import numpy as np
import pandas as pd
import pytest
from scipy import stats

from propagule import InputError
from propagule.evaluation.measures import FALSE_POSITIVE_RATES
from propagule.evaluation.result import Evaluation, wilcoxon

POOR = np.linspace(0.5, 0.6, 6)
GOOD = POOR + np.linspace(0.1, 0.2, 6)


@pytest.fixture
def evaluation():
    runs = pd.DataFrame({"method": ["poor"] * 6 + ["<good>"] * 6, "known": 5, "wrong": 0.0, "draw": [*range(6)] * 2})
    runs["accuracy"] = np.r_[POOR, GOOD]
    return Evaluation("labelling", runs, np.outer(runs["accuracy"], FALSE_POSITIVE_RATES), "Six draws.")


@pytest.mark.parametrize(
    "gaps",
    [[0.3], [1, -1], [0, 1, 1, -1, 2, 2, 3], np.sin(np.arange(1, 31)) + 0.2, np.sin(np.arange(1, 151)) + 0.1],
)
def test_the_signed_rank_test_agrees_with_scipy(gaps):
    assert wilcoxon(pd.Series(gaps)) == pytest.approx(stats.wilcoxon(gaps).pvalue)


def test_equal_methods_do_not_differ():
    assert wilcoxon(pd.Series([0.0, 0.0])) == 1


def test_the_frame_holds_means_spreads_and_tests_against_the_best(evaluation):
    frame = evaluation.to_frame()
    assert frame["method"].tolist() == ["poor", "<good>"]
    np.testing.assert_allclose(frame["accuracy"], [0.55, 0.7])
    np.testing.assert_allclose(frame["accuracy_std"], [POOR.std(ddof=1), GOOD.std(ddof=1)])
    np.testing.assert_allclose(frame["p_value"], [2 / 2**6, np.nan])
    assert evaluation.summary == "Six draws. The best accuracy is 0.700, by <good>."


def test_pairs_are_compared_on_any_measure(evaluation):
    assert evaluation.compare().iloc[0].tolist() == ["poor", "<good>", 5, 0, pytest.approx(-0.15), 2 / 2**6]
    with pytest.raises(InputError, match="Choose from accuracy"):
        evaluation.compare("luck")


def test_curves_are_averaged_over_draws(evaluation):
    curve = evaluation.roc().query("method == 'poor'")
    np.testing.assert_allclose(curve["tpr"], 0.55 * curve["fpr"])


def test_a_notebook_shows_names_as_text(evaluation):
    assert "<good>" not in evaluation._repr_html_()
    assert "&lt;good&gt;" in evaluation._repr_html_()
    assert "<good>" in repr(evaluation)
