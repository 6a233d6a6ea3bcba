"""Evaluating and suggesting for numbers and tags."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import propagule as pg
from propagule.evaluation.measures import measure_tags

POINTS = np.random.default_rng(0).normal(size=(300, 3))
VALUES = POINTS[:, 0] + np.random.default_rng(1).normal(0, 0.3, 300)
LISTS = [np.flatnonzero(own).tolist() for own in POINTS > 0]


@pytest.fixture(scope="module")
def graph():
    return pg.Graph.from_features(POINTS)


def test_numbers_are_recognised_and_compared_with_their_mean(graph):
    evaluation = pg.evaluate(graph, labels=VALUES, known=60, wrong=[0, 0.1], draws=2)
    table = evaluation.to_frame().set_index("method")
    assert evaluation.task == "numbers"
    assert table.loc["auto", "r2"].between(0.8, 0.93).all()
    assert table.loc["mean", "r2"].between(-0.2, 0.02).all()
    assert table.loc["auto", "coverage"].between(0.8, 0.97).all()
    assert table.loc["mean", "coverage"].iloc[1] > table.loc["mean", "coverage"].iloc[0]


def test_tags_are_recognised_and_compared_with_the_commonest(graph):
    evaluation = pg.evaluate(graph, labels=LISTS, known=60, wrong=[0, 0.5], draws=2)
    table = evaluation.to_frame().set_index("method")
    assert evaluation.task == "tags"
    assert table.loc["auto", "auc"].iloc[0] > max(0.9, table.loc["auto", "auc"].iloc[1])
    assert table.loc["commonest", "auc"].tolist() == [0.5, 0.5]


def test_f1_takes_as_many_tags_as_a_node_has_and_shares_ties():
    random = np.random.default_rng(0)
    truth, chances = random.random((50, 6)) < 0.3, random.random((50, 6))
    taken = (-chances).argsort(axis=1).argsort(axis=1) < truth.sum(axis=1, keepdims=True)
    measures = measure_tags(chances, truth)[0]
    for average in ("micro", "macro"):
        assert measures[f"{average}_f1"] == pytest.approx(f1_score(truth, taken, average=average))
    assert measure_tags(np.zeros((4, 4)), np.eye(4, dtype=bool))[0]["micro_f1"] == 0.25


@pytest.mark.filterwarnings("ignore:Not used as features")
@pytest.mark.parametrize("labels", [VALUES, (VALUES > 0).astype(int)], ids=["numbers", "classes"])
def test_a_copy_of_the_labels_does_not_flatter_the_figures(labels):
    graph = pg.Graph.from_features(pd.DataFrame({"copy": labels, "noise": POINTS[:, 1]}))
    evaluation = pg.evaluate(graph, labels=labels, methods="auto", known=10, draws=2)
    assert evaluation.runs[evaluation.measures[0]].max() < 0.62


def test_a_class_may_be_called_unknown(graph):
    labels = np.where(VALUES > 0, "known", "unknown")
    assert pg.evaluate(graph, labels=labels, methods="poisson", draws=1).task == "labelling"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": VALUES, "task": "colours"}, "task must be"),
        ({"labels": VALUES, "task": "classes"}, "use regress"),
        ({"labels": VALUES, "positive": 1}, "positive"),
        ({"labels": VALUES, "methods": "poisson"}, "poisson"),
        ({"labels": VALUES, "known": 2}, "show 3"),
        ({"labels": {0: 1, 1: 1}, "task": "numbers"}, "differ"),
        ({"seeds": [0, 1], "task": "tags"}, "task"),
    ],
)
def test_what_does_not_fit_the_task_is_refused(graph, options, message):
    with pytest.raises(pg.InputError, match=message):
        pg.evaluate(graph, **options)


@pytest.mark.parametrize("label", [lambda row: row % 2, lambda row: row / 7, lambda row: ["a", row % 3]])
@pytest.mark.parametrize("between", [0, 0.02])
def test_suggest_goes_first_to_a_cluster_with_no_label(label, between):
    graph, groups = pg.planted_graph((1000, 1000, 40), within=8, between=between)
    assert groups[pg.suggest(graph, {row: label(row) for row in range(0, 2000, 67)}, 5)[0]] == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", [None, "numbers", "tags"])
def test_suggest_starts_from_nothing(task):
    table = pd.DataFrame({"size": VALUES, "kind": np.where(POINTS[:, 1] > 0, "house", "flat")})
    assert len(set(pg.suggest(pg.Graph.from_features(table), {}, 4, task=task))) == 4
