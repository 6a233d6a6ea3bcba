import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import propagule as pg
from propagule import GraphClassifier, GraphRegressor

LINE = [[0], [10], [100], [110]]
TRUTH = np.arange(80) % 2
CLUSTERS = TRUTH[:, None] + np.random.default_rng(0).normal(0, 0.05, (80, 2))
HALF = np.where(np.arange(80) % 4 < 2, TRUTH, -1)
PAIRS = sparse.block_diag([[[0, 1], [1, 0]]] * 3, format="csr")


# One check uses -1 as a class, so the mark is another.
@pytest.mark.filterwarnings("ignore::propagule.PropaguleWarning")
@parametrize_with_checks([GraphClassifier(unlabeled=-99), GraphRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::propagule.PropaguleWarning")
def test_column_names_are_checked_as_scikit_learn_does():
    check_dataframe_column_names_consistency("GraphClassifier", GraphClassifier())
    check_dataframe_column_names_consistency("GraphRegressor", GraphRegressor())


@pytest.mark.parametrize("method", ["auto", "ensemble", "poisson"])
def test_it_gives_the_answers_of_classify_and_predicts_new_rows(method):
    table, truth = load_digits(n_class=4, return_X_y=True)
    model = GraphClassifier(method).fit(table[:500], np.r_[truth[:20], np.full(480, -1)])
    result = pg.classify(pg.Graph.from_features(table[:500]), dict(enumerate(truth[:20])), method)
    np.testing.assert_array_equal(model.transduction_, result.labels)
    np.testing.assert_allclose(model.label_distributions_, result.probabilities, atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(table[:500]), result.probabilities, atol=1e-4)
    assert model.transduction_.dtype == model.classes_.dtype == truth.dtype
    assert model.score(table[500:], truth[500:]) > 0.9


@pytest.mark.parametrize(
    "labels",
    [
        ["a", None, "b", None],
        ["a", -1, "b", -1],
        np.array(["a", -1, "b", -1], object),
        np.array(["a", -1, "b", -1]),
        pd.Series(["a", np.nan, "b", np.nan], index=[3, 2, 1, 0]),
        pd.Series(["a", None, "b", None], dtype="category"),
        pd.Series(["a", None, "b", None], dtype="string"),
        pl.Series(["a", None, "b", None]),
    ],
)
def test_text_labels(labels):
    model = GraphClassifier().fit(LINE, labels)
    assert model.classes_.tolist() == ["a", "b"]
    assert model.transduction_.tolist() == model.predict(LINE).tolist() == ["a", "a", "b", "b"]
    assert model.score(LINE, labels) == 1


@pytest.mark.parametrize(
    "labels", [[3, None, 5, None], [3, np.nan, 5, -1], pd.Series([3, None, 5, None], dtype="Int64")]
)
def test_numeric_labels_with_gaps(labels):
    model = GraphClassifier().fit(LINE, labels)
    assert model.predict(LINE).tolist() == [3, 3, 5, 5]
    assert model.score(LINE, [3, 3, 5, 3]) == 0.75


def test_minus_one_is_a_class_under_another_mark():
    assert GraphClassifier(unlabeled=0).fit(LINE, [-1, 0, 1, 0]).transduction_.tolist() == [-1, -1, 1, 1]
    with pytest.raises(pg.InputError, match="unlabeled="):
        GraphClassifier().fit(LINE, [-1, -1, 1, 1])


@pytest.mark.parametrize("table", [CLUSTERS, CLUSTERS.round(), np.tile(CLUSTERS, 100)], ids=["plain", "copies", "wide"])
def test_certainty_fades_with_distance(table):
    model = GraphClassifier().fit(table, HALF)
    near, far, remote = model.predict_proba(np.outer([1.01, 50, 1e30], np.ones(table.shape[1])))
    assert near[1] > 0.8
    assert 0.5 < far[1] < 0.55
    np.testing.assert_allclose([near.sum(), far.sum(), 2 * remote[0]], 1, atol=1e-3)


def test_cross_validation_in_a_pipeline_skips_unlabelled_rows():
    assert cross_val_score(GraphClassifier(), CLUSTERS, HALF).tolist() == [1.0] * 5
    assert cross_val_score(make_pipeline(StandardScaler(), GraphClassifier()), CLUSTERS, HALF).tolist() == [1.0] * 5


@pytest.mark.parametrize("frame", [lambda columns: pd.DataFrame(columns, index=[0] * 80), pl.DataFrame])
def test_a_mixed_frame_pickles_and_predicts(frame):
    table = frame({"grams": 1000 * CLUSTERS[:, 0], "kind": np.array(["x", "y"])[TRUTH], "id": np.arange(80)})
    model = pickle.loads(pickle.dumps(GraphClassifier().fit(table, HALF)))
    assert model.feature_names_in_.tolist() == ["grams", "kind", "id"]
    np.testing.assert_array_equal(model.predict(table), TRUTH)


def test_sparse_counts():
    rates = np.where(np.arange(400) % 2 == TRUTH[:, None], 0.15, 0.002)
    counts = sparse.csr_matrix(np.random.default_rng(0).poisson(rates))
    assert GraphClassifier().fit(counts[:60], HALF[:60]).score(counts[60:], TRUTH[60:]) == 1


def test_raw_texts():
    texts = ["I lost my card", "my card is lost again", "what is the exchange rate", "exchange rates are too high"]
    model = GraphClassifier().fit(texts, ["card", None, "rate", None])
    assert model.predict(["a lost card", "the rate of exchange"]).tolist() == ["card", "rate"]


@pytest.mark.filterwarnings("ignore::propagule.PropaguleWarning")
@pytest.mark.parametrize("graph", [PAIRS, PAIRS.toarray(), pg.Graph(PAIRS, nodes=list("abcdef"))])
@pytest.mark.parametrize(("x", "y"), [(4, 7), ("x", "y")])
def test_a_precomputed_graph_leaves_unreached_nodes_marked(graph, x, y):
    model = GraphClassifier(affinity="precomputed").fit(graph, [x, -1, y, -1, -1, -1])
    assert model.transduction_.tolist() == [x, x, y, y, -1, -1]
    np.testing.assert_array_equal(model.label_distributions_[4:], 0.5)
    assert model.predict([[1, 0, 9, 0, 0, 0], [0, 1, 0, 0, 0, 0]]).tolist() == [y, x]
    assert model.predict_proba(np.zeros((1, 6))).tolist() == [[0.5, 0.5]]


def test_cross_validation_cuts_a_precomputed_graph_both_ways():
    weights = (TRUTH[:, None] == TRUTH) + 0.01
    assert cross_val_score(GraphClassifier(affinity="precomputed"), weights, HALF).tolist() == [1.0] * 5


def test_masked_labels_are_unknown():
    y = np.ma.masked_array([0, 1, 1, 0], [False, True, False, True])
    assert GraphClassifier().fit([[0], [10], [100], [110]], y).transduction_.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("form", [np.asarray, lambda y: pd.Series(y, dtype="Float64"), np.ma.masked_invalid])
def test_the_regressor_gives_the_answers_of_regress_and_skips_unknown_values(form):
    table = np.random.default_rng(0).normal(size=(300, 3))
    truth = 3 * table[:, 0] + np.abs(table[:, 1])
    few = np.where(np.arange(200) % 3, np.nan, truth[:200])
    model = GraphRegressor().fit(table[:200], form(few))
    np.testing.assert_allclose(model.transduction_, pg.regress(pg.Graph.from_features(table[:200]), few).values)
    assert model.score(table[200:], truth[200:]) > 0.9
    assert model.score(table[:200], form(few)) > 0.9


@pytest.mark.filterwarnings("ignore::propagule.PropaguleWarning")
def test_the_regressor_averages_over_precomputed_weights():
    weights = 1.0 * (TRUTH[:, None] == TRUTH)
    model = GraphRegressor(affinity="precomputed").fit(weights, np.where(HALF < 0, np.nan, 10 * CLUSTERS[:, 0]))
    np.testing.assert_allclose(model.predict([TRUTH, 1 - TRUTH, 0 * TRUTH]), [10, 0, 5], atol=1)
