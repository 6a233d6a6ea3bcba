import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score

import propagule as pg
from propagule.graph.planted import planted_adjacency
from propagule.model.scores import PRIOR, fit_two_groups, neighbourhoods, normal_scores

UNSMOOTHED = "no more alike than shuffled"


@pytest.fixture(scope="module")
def planted():
    adjacency, classes = planted_adjacency((60, 540), (8, 6), 2)
    adjacency = adjacency.maximum(adjacency.T).tocsr()
    return adjacency, classes == 0, np.random.default_rng(0).normal(size=600) + 1.5 * (classes == 0)


def scores_of(adjacency, scores):
    return pg.rank(pg.Graph(adjacency), scores=scores).scores


def test_neighbours_recover_a_group_that_noise_hides(planted):
    adjacency, truth, given = planted
    ranking = pg.rank(pg.Graph(adjacency), scores=pd.Series(given))
    assert average_precision_score(truth, ranking.scores) > average_precision_score(truth, given) + 0.3
    frame = ranking.to_frame()
    assert list(frame) == ["node", "rank", "score", "given_score"]
    assert frame["rank"].notna().all()
    assert frame.given_score.tolist() == given[frame.node].tolist()
    assert ranking.p_value < 0.01
    assert set(ranking.evidence.view) == {"own scores", "edges"}
    assert ranking.evidence.share.sum() == pytest.approx(1)


def test_a_graph_that_tells_nothing_leaves_the_order_alone(planted):
    adjacency, _, given = planted
    given = np.random.default_rng(1).permutation(given)
    with pytest.warns(pg.PropaguleWarning, match=UNSMOOTHED):
        ranking = pg.rank(pg.Graph(adjacency), scores=given)
    assert np.argsort(ranking.scores).tolist() == np.argsort(given).tolist()
    assert ranking.evidence.iloc[0].tolist() == ["own scores", 1]


def test_a_layer_of_noise_costs_little(planted):
    adjacency, truth, given = planted
    mixed = np.random.default_rng(0).permutation(600)
    ranking = pg.rank(pg.Graph({"real": adjacency, "noise": adjacency[mixed][:, mixed]}), scores=given)
    alone = average_precision_score(truth, scores_of(adjacency, given))
    assert average_precision_score(truth, ranking.scores) > alone - 0.02
    shares = ranking.evidence.set_index("view").share
    assert shares["noise"] < shares["real"] / 10


@pytest.mark.parametrize(("factor", "shift"), [(1e-200, 0), (1e200, 0), (3, -100)])
def test_units_change_nothing(planted, factor, shift):
    adjacency, _, given = planted
    np.testing.assert_allclose(scores_of(adjacency * 7, given * factor + shift), scores_of(adjacency, given), rtol=1e-5)


def test_the_order_of_the_nodes_changes_nothing(planted):
    adjacency, _, given = planted
    mixed = np.random.default_rng(0).permutation(600)
    np.testing.assert_allclose(
        scores_of(adjacency[mixed][:, mixed], given[mixed]), scores_of(adjacency, given)[mixed], 1e-3
    )


def test_nodes_without_a_score_are_ranked_by_their_neighbours(planted):
    adjacency, truth, given = planted
    known = {node: None if node % 8 == 0 else score for node, score in enumerate(given) if node % 8 != 4}
    ranking = pg.rank(pg.Graph(adjacency), scores=known)
    assert np.isnan(ranking.given_scores[::4]).all()
    assert average_precision_score(truth[::4], ranking.scores[::4]) > 0.6


def test_a_score_far_beyond_all_others_leads_where_most_are_zero(planted):
    adjacency, truth, given = planted
    given = np.where(given > 1, np.exp(given), 0)
    given[0] = 10 * given.max()
    scores = scores_of(adjacency, given)
    assert scores.argmax() == 0
    assert average_precision_score(truth, scores) > average_precision_score(truth, given) + 0.2


def test_p_values_are_known_by_name_and_may_be_zero(planted):
    adjacency, _, given = planted
    strengths = given - given.min()
    np.testing.assert_allclose(
        scores_of(adjacency, pd.Series(10**-strengths, name="padj")), scores_of(adjacency, strengths)
    )
    p = pd.Series(10**-strengths, name="P.Value")
    ranking = pg.rank(pg.Graph(adjacency), scores=p.mask(p == p.min(), 0))
    assert ranking.given_scores.min() == 0
    assert ranking.scores[p.argmin()] > np.quantile(ranking.scores, 0.9)


def test_a_nodes_own_score_does_not_come_back_to_it():
    """In separate pairs every second step returns, so an echo would make the neighbourhood a copy of the score."""
    pairs = pg.Graph.from_edges([(node, node + 1) for node in range(0, 2000, 2)])
    normal = normal_scores(np.random.default_rng(0).normal(size=2000))
    assert np.abs(normal @ neighbourhoods(pairs.edges, normal) / 2000).max() < 0.1


def test_the_fit_reaches_the_peak_of_the_stated_posterior(planted):
    adjacency, _, given = planted
    normal = normal_scores(given)
    columns = neighbourhoods(pg.Graph(adjacency).edges, normal)

    def posterior(point):
        own, prior = expit(point[0] + np.exp(point[1]) * normal), expit(point[2] + columns @ point[3:])
        ratios = prior * own / own.mean() + (1 - prior) * (1 - own) / (1 - own.mean())
        return np.log(ratios).sum() - (np.square((point[:3] - PRIOR[0]) / PRIOR[1]).sum() + point[3:] @ point[3:]) / 2

    model = fit_two_groups(normal, columns)
    peak = np.r_[model.a, np.log(model.b), model.c, model.w]
    assert posterior(peak) == pytest.approx(model.gain)
    for step in 0.02 * np.r_[np.eye(len(peak)), -np.eye(len(peak))]:
        assert (peak + step)[3:].min() < 0 or posterior(peak + step) < model.gain


def test_the_rows_of_a_table_take_scores():
    rng = np.random.default_rng(0)
    truth = np.arange(300) < 40
    given = rng.normal(size=300) + 1.5 * truth
    ranking = pg.rank(pg.Graph.from_features(rng.normal(size=(300, 3)) + 4 * truth[:, None]), scores=given)
    assert average_precision_score(truth, ranking.scores) > 0.9


def test_a_tiny_graph_with_a_lone_node_and_odd_scores():
    graph = pg.Graph(np.pad(1 - np.eye(3), (0, 1)), nodes=list("abcd"))
    given = pd.Series([-np.inf, 1, 2, 4, np.inf, 5], list("abbbdz"))
    with pytest.warns(pg.PropaguleWarning) as caught:
        frame = pg.rank(graph, scores=given).to_frame().set_index("node")
    assert [node for node in frame.index if node != "c"] == ["d", "b", "a"]
    assert frame.given_score["b"] == 2
    assert np.isfinite(frame.score).all()
    for part, warning in zip(["'z'", "median", UNSMOOTHED], caught, strict=True):
        assert part in str(warning.message)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either seeds"),
        ({"seeds": [1], "scores": {1: 1, 2: 2}}, "either seeds"),
        ({"scores": {1: 1, 2: 2}, "method": "pagerank"}, "Leave out method"),
        ({"scores": {1: 1, 2: 2}, "negatives": [3]}, "Leave out negatives"),
        ({"scores": {1: 1, 2: 1}}, "do not differ"),
        ({"scores": {1: "high", 2: 1}}, "score of 1 is 'high'"),
        ({"scores": {"x": 1, "y": 2}}, "not in the graph"),
        ({"scores": [1, 2]}, "each of the 600 nodes"),
        ({"scores": pd.DataFrame({"a": range(600), "b": 1})}, "one column"),
        ({"scores": pd.Series([0.1, 2], name="pvalue")}, "between 0 and 1"),
        ({"seeds": dict.fromkeys(range(300), 2.0)}, "300 of the 600 nodes.*--scores"),
    ],
)
def test_bad_input_is_refused(planted, arguments, message):
    with pytest.raises(pg.InputError, match=message):
        pg.rank(pg.Graph(planted[0]), **arguments)
