import logging

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import make_moons

import propagule as pg
from propagule.evaluation import jobs
from propagule.graph.planted import planted_adjacency

ADJACENCY, CLASSES = planted_adjacency((40, 60, 50), within=8, between=3)
IDS = np.array([f"n{row}" for row in range(150)])
LABELS = pd.Series(np.array(["x", "y", "z"])[CLASSES], IDS)


@pytest.fixture(scope="module")
def graph():
    return pg.Graph(ADJACENCY, IDS)


@pytest.fixture
def calls(monkeypatch):
    """What each run of a method was told."""
    told = []
    for name in ("rank", "classify"):

        def spy(graph, given, _name=name, **options):
            told.append(given if isinstance(given, dict) else list(given))
            return getattr(pg, _name)(graph, given, **options)

        monkeypatch.setattr(jobs, name, spy)
    return told


def test_labels_alone_compare_every_labeller(graph):
    frame = pg.evaluate(graph, labels=LABELS, draws=2).to_frame()
    assert frame["method"].tolist() == ["auto", "laplacian", "sharpened", "ensemble", "poisson"]
    assert (frame["known"] == 10).all()
    assert frame["accuracy"].between(0.75, 1).all()


def test_seeds_alone_compare_every_ranker(graph):
    evaluation = pg.evaluate(graph, seeds=IDS[:20], draws=3)
    frame = evaluation.to_frame()
    assert (
        f"hold {frame['recall_at_100'][frame['average_precision'].idxmax()]:.0%} of the held-out" in evaluation.summary
    )
    assert frame["method"].tolist() == ["auto", "diffusion", "epidemic", "pagerank"]
    assert (frame["auc"] > 0.7).all()
    assert (frame["recall_at_1000"] == 1).all()


def test_labelling_is_judged_on_exactly_the_labels_that_it_was_not_told(graph, calls):
    run = pg.evaluate(graph, labels=LABELS, methods="poisson", known=4, wrong=0.25, draws=1).runs.iloc[0]
    (told,) = calls
    assert len(told) == 12
    assert sum(LABELS[node] != label for node, label in told.items()) == 3
    answers = pd.Series(pg.classify(graph, told, "poisson").labels, IDS).drop(list(told))
    assert run["accuracy"] == metrics.accuracy_score(LABELS[answers.index], answers)
    assert run["macro_f1"] == pytest.approx(metrics.f1_score(LABELS[answers.index], answers, average="macro"))


def test_ranking_is_judged_on_the_labelled_nodes_that_were_not_seeds(graph, calls):
    some = LABELS.iloc[::2]
    run = pg.evaluate(graph, labels=some, positive="y", methods="epidemic", known=5, wrong=0.5, draws=1).runs.iloc[0]
    (seeds,) = calls
    assert (len(seeds), (some[seeds] == "y").sum()) == (10, 5)
    hidden = some.drop(seeds)
    scores = pd.Series(pg.rank(graph, seeds, "epidemic").scores, IDS)[hidden.index]
    assert run["auc"] == pytest.approx(metrics.roc_auc_score(hidden == "y", scores))


def test_labels_that_mean_nothing_score_at_chance(graph):
    shuffled = np.random.default_rng(0).permutation(CLASSES)
    frame = pg.evaluate(graph, labels=shuffled, methods=["auto", "laplacian"], known=0.5, draws=4).to_frame()
    np.testing.assert_allclose(frame["auc"], 0.5, atol=0.1)


def test_methods_share_their_draws_and_the_seed_decides_them(graph, calls):
    for seed in (0, 0, 1):
        pg.evaluate(graph, labels=LABELS, methods=["poisson", "laplacian"], wrong=0.2, draws=1, random_state=seed)
    assert calls[0] == calls[1] == calls[2] == calls[3] != calls[4]


def test_sweeps_give_a_row_for_each_setting(graph):
    frame = pg.evaluate(graph, labels=LABELS, methods="poisson", known=[2, 20], wrong=[0, 0.5], draws=4).to_frame()
    accuracy = frame.set_index(["known", "wrong"])["accuracy"]
    assert accuracy.index.tolist() == [(2, 0), (2, 0.5), (20, 0), (20, 0.5)]
    assert accuracy[20, 0] > accuracy[2, 0] > accuracy[2, 0.5]


def test_a_few_labels_are_mostly_shown_and_a_lone_one_always(graph, calls):
    evaluation = pg.evaluate(graph, labels=LABELS.iloc[[0, 1, 2, 3, 4, 40, 41, 100]], methods="poisson")
    assert all(sorted(told.values()) == ["x", "x", "x", "x", "y", "z"] for told in calls)
    assert "With only 8" in evaluation.summary


def test_repeated_draws_do_not_pass_for_evidence(graph):
    frame = pg.evaluate(graph, seeds=IDS[:3], methods=["pagerank", "epidemic"], draws=30).to_frame()
    assert frame["draws"].tolist() == [3, 3]
    assert frame["p_value"].min() >= 0.25


def test_ranking_methods_take_the_classes_in_turn(graph, calls):
    assert pg.evaluate(graph, labels=LABELS, methods="pagerank", draws=3).task == "ranking"
    assert sorted("".join(set(LABELS[seeds])) for seeds in calls) == ["x", "y", "z"]


def test_own_draws_are_shown_as_they_are_even_without_a_class(graph, calls):
    run = pg.evaluate(graph, labels=LABELS, methods="poisson", draws=[["n0", "n100"]]).runs.iloc[0]
    assert calls == [{"n0": "x", "n100": "z"}]
    assert run["accuracy"] == np.delete(pg.classify(graph, calls[0], "poisson").labels == LABELS, [0, 100]).mean()


def test_titles_carry_options(graph):
    methods = {"pagerank": {}, "near": {"method": "pagerank", "damping": 0.05}}
    frame = pg.evaluate(graph, labels=LABELS, positive="x", methods=methods, known=2, draws=2).to_frame()
    assert frame["method"].tolist() == ["pagerank", "near"]
    assert frame["auc"].nunique() == 2


def test_seed_weights_reach_the_methods_that_take_them(graph, calls):
    weights = {f"n{row}": row + 1.0 for row in range(5)}
    assert pg.evaluate(graph, seeds=weights, draws=1).runs["method"].tolist() == ["auto", "pagerank"]
    assert calls[0].items() < weights.items()


def test_only_the_seeds_side_competes():
    edges = pd.DataFrame({"account": ["a", "b", "c"], "device": ["d", "d", "e"]})
    graph = pg.Graph.from_edges(edges, bipartite=True)
    seeds = graph.nodes[graph.sides == 0][:2]
    assert pg.evaluate(graph, seeds=seeds, methods="pagerank").runs["average_precision"].tolist() == [1, 1]


def test_no_answer_is_a_wrong_answer():
    graph = pg.Graph.from_edges([("a", "b"), ("c", "d"), ("e", "f")])
    labels = dict(zip("abcde", "xxyyx", strict=True))
    assert pg.evaluate(graph, labels=labels, methods="poisson", draws=[["a", "c"]]).runs["accuracy"][0] == 2 / 3


def test_inner_runs_say_nothing(graph, caplog, recwarn):
    with caplog.at_level(logging.INFO, "propagule"):
        pg.evaluate(graph, seeds=IDS[::7], methods="auto", draws=2)
    assert not caplog.records
    assert not [warning for warning in recwarn if warning.category is pg.PropaguleWarning]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": None}, "either labels or seeds"),
        ({"seeds": IDS[:3]}, "not both"),
        ({"labels": None, "seeds": IDS[:1]}, "two seeds"),
        ({"labels": None, "seeds": IDS[:3], "positive": "x"}, "would be ignored"),
        ({"labels": LABELS.iloc[:5]}, "as seeds"),
        ({"labels": LABELS.iloc[[0, 50]]}, "second label"),
        ({"labels": LABELS.iloc[[0, 50, 51]], "positive": "x"}, "needs two labels"),
        ({"positive": "w"}, "one of 'x', 'y', 'z'"),
        ({"methods": ["poisson", "pagerank"]}, "ranks and poisson labels"),
        ({"methods": ["poison"]}, "no method 'poison'"),
        ({"methods": []}, "at least one"),
        ({"methods": {"poisson": {"mu": 1}}}, "ignore mu"),
        ({"methods": {"poisson": {"colour": 1}}}, "takes colour"),
        ({"methods": {"poison": {}}}, "no method 'poison'"),
        ({"positive": "x", "methods": {"auto": {"negatives": ["n99"]}}}, "on which it is judged"),
        ({"known": 2.5}, "whole numbers"),
        ({"known": [5, 0]}, "whole numbers"),
        ({"wrong": 1}, "below 1"),
        ({"known": [10, 1], "wrong": 0.4}, "Lower wrong"),
        ({"draws": 0}, "at least 1"),
        ({"draws": [["nobody"]]}, "not in the graph"),
        ({"draws": [["n0", "n50"]], "known": 1}, "would be ignored"),
        ({"random_state": -1}, "at least 0"),
    ],
)
def test_bad_arguments_are_refused_before_any_run(graph, calls, arguments, message):
    with pytest.raises(pg.InputError, match=message):
        pg.evaluate(graph, **{"labels": LABELS, **arguments})
    assert not calls


def test_the_ensemble_on_a_large_table_is_judged_as_classify_would_answer():
    points, truth = make_moons(21_000, noise=0.2, random_state=0)
    graph, shown = pg.Graph.from_features(points), range(12)
    evaluation = pg.evaluate(graph, labels=truth, methods="ensemble", draws=[shown])
    exact = pg.classify(graph, {row: truth[row] for row in shown}, "ensemble")
    assert evaluation.runs.accuracy.item() == pytest.approx((exact.labels == truth)[12:].mean(), abs=1e-3)
