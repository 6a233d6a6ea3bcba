"""The default ranker, through the public functions."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import average_precision_score, roc_auc_score

import propagule as pg

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:.*hang together")
RIGHT, WRONG = list(range(15)), list(range(100, 2000, 63))


@pytest.fixture(scope="module")
def blocks():
    """Twenty groups of 100 nodes. The first is sought."""
    return pg.planted_graph([100] * 20, 8, 4)[0]


def precision(ranking, size=100):
    rest = np.setdiff1d(np.arange(len(ranking.nodes)), ranking.seeds)
    return average_precision_score(rest < size, ranking.scores[rest])


def cliques(count, size=8):
    """Cliques in a ring, joined from the last node of each to the first of the next."""
    matrix = np.kron(np.eye(count), np.ones((size, size)))
    ends = np.arange(size - 1, count * size, size)
    matrix[ends, (ends + 1) % len(matrix)] = 1
    return pg.Graph(matrix)


def warns(graph, seeds, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        pg.rank(graph, seeds, **options)
    return any("hang together" in str(each.message) for each in caught)


def test_wrong_seeds_are_doubted_and_cost_little(blocks):
    ranking = pg.rank(blocks, RIGHT + WRONG)
    trust = pd.Series(ranking.trust)
    assert trust.index.tolist() == RIGHT + WRONG
    assert trust[RIGHT].mean() > 0.8
    assert trust[WRONG].mean() < 0.3
    assert precision(ranking) > 0.95 > 0.7 > precision(pg.rank(blocks, RIGHT + WRONG, "pagerank"))


def test_right_seeds_are_not_doubted(blocks):
    assert min(pg.rank(blocks, RIGHT).trust.values()) > 0.9


def test_a_single_seed_is_believed(blocks):
    assert pg.rank(blocks, [3]).trust == {3: 1}


def test_it_matches_the_epidemic_on_the_papers_graph():
    gains = []
    for draw in range(8):
        graph, classes = pg.planted_graph((200, 2000), (5, 20), 5, random_state=draw)
        seeds = np.r_[:40, 200:400]
        scores = [np.delete(pg.rank(graph, seeds, method).scores, seeds) for method in ("auto", "epidemic")]
        gains.append(np.subtract(*(roc_auc_score(np.delete(classes, seeds) == 0, each) for each in scores)))
    assert np.mean(gains) > 0


def test_what_surrounds_a_doubted_seed_comes_before_the_rest():
    ranking = pg.rank(cliques(40), [1, 2, 3, 4, 163])
    assert ranking.trust[163] < 0.5
    assert ranking.scores[:8].min() > ranking.scores[[161, 162, 164]].max()
    assert ranking.scores[160:168].min() > ranking.scores[np.r_[24:144, 184:300]].max()


def test_lone_seeds_are_believed_when_the_others_form_several_groups():
    triples, lone = (np.arange(5)[:, None] * 80 + [2, 3, 4]).ravel(), np.arange(403, 1200, 80)
    ranking = pg.rank(cliques(200), np.r_[triples, lone])
    assert min(ranking.trust.values()) >= 0.5
    assert ranking.scores[lone + 1].min() > ranking.scores[40:1200:80].max()


def test_trust_all_turns_doubt_off(blocks):
    doubting, trusting = (pg.rank(blocks, RIGHT + WRONG, trust_all=flag) for flag in (False, True))
    assert set(trusting.trust.values()) == {1}
    beside = blocks.edges.adjacent(np.array(WRONG)).indices
    places = [ranking.scores.argsort().argsort()[beside].mean() for ranking in (doubting, trusting)]
    assert places[1] > places[0]
    assert warns(cliques(40), range(0, 320, 40))
    assert not warns(cliques(40), range(0, 320, 40), trust_all=True)


def test_a_certain_lone_seed_lifts_its_clique_above_those_with_no_seed():
    scores = pg.rank(cliques(40), [1, 2, 3, 4, 163], trust_all=True).scores
    assert scores[[161, 162, 164]].min() > scores[np.r_[9:16, 313:319]].max()


def test_one_seed_ranks_a_chain_of_shared_identifiers_by_distance():
    graph = pg.Graph.from_edges([(f"a{i}", f"d{i + j}") for i in range(200) for j in (0, 1)], bipartite=True)
    distances = [abs(int(node[1:]) - 50) for node in pg.rank(graph, ["a50"]).to_frame().node[:12]]
    assert distances == sorted(distances)


def test_a_set_that_covers_much_of_the_graph_is_left_out(blocks):
    with pytest.warns(pg.PropaguleWarning, match="wide.*quarter"):
        assert list(pg.rank_many(blocks, {"wide": range(600), "narrow": RIGHT})) == ["narrow"]
    with pytest.raises(pg.InputError, match="quarter"):
        pg.rank_many(blocks, {"wide": range(600)})


def test_the_heavier_seed_leads_and_the_unit_of_weight_is_free():
    first, second = (pg.rank(cliques(10), {3: 5 * unit, 43: unit}).scores for unit in (1, 1e-30))
    assert first[4] > first[44]
    np.testing.assert_allclose(first, second, rtol=1e-4)


def test_the_heavier_edge_leads():
    scores = pg.rank(pg.Graph.from_edges([(0, 1, 9), (0, 2, 1), (1, 3, 5), (2, 4, 5)]), [0]).scores
    assert scores[1] > scores[2]


def test_negatives_push_their_surroundings_down():
    graph, seeds = cliques(10), [3, 4, 43, 44]
    plain, ranking = pg.rank(graph, seeds), pg.rank(graph, seeds, negatives=[45])
    assert plain.scores[2] == pytest.approx(plain.scores[42], rel=1e-3)
    assert ranking.scores[42] < 0.95 * ranking.scores[2]
    assert not ranking.candidates[45]
    weighted = pg.rank(graph, seeds, negatives={5: 1, 45: 10}).scores
    assert weighted[42] < weighted[2]
    np.testing.assert_array_equal(pg.rank(graph, seeds, negatives=[]).scores, plain.scores)


def test_negatives_beside_the_group_do_not_cancel_it(blocks):
    false = 100 + np.argsort(-pg.rank(blocks, RIGHT).scores[100:])[:200]
    assert precision(pg.rank(blocks, RIGHT, negatives=false)) > 0.98


def test_a_negative_reaches_no_node():
    ranking = pg.rank(pg.Graph.from_edges([("a", "b"), ("c", "d")]), ["a"], negatives=["c"])
    assert ranking.candidates.tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"negatives": [0]}, "both seeds and negatives"),
        ({"negatives": "ab"}, "collection of ids"),
        ({"negatives": {1: -1}}, "positive number"),
        ({"negatives": [1], "method": "pagerank"}, "would ignore negatives"),
        ({"trust_all": True, "method": "epidemic"}, "would ignore trust_all"),
        ({"damping": 0.5}, "would ignore damping"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(pg.InputError, match=message):
        pg.rank(cliques(2), [0], **options)


def test_random_seeds_draw_a_warning_and_a_group_does_not(blocks):
    rng = np.random.default_rng(0)
    assert sum(warns(blocks, rng.choice(2000, 20, replace=False)) for _ in range(60)) >= 48
    assert not any(warns(blocks, start + rng.choice(100, 10, replace=False)) for start in range(0, 1000, 100))


def test_hubs_do_not_pass_for_a_group_because_they_are_linked():
    rng = np.random.default_rng(0)
    pull = np.arange(5, 3005) ** -0.7
    graph = pg.Graph.from_edges(rng.choice(3000, (20_000, 2), p=pull / pull.sum()))
    chances = graph.edges.degrees / graph.edges.degrees.sum()
    assert sum(warns(graph, rng.choice(graph.nodes, 30, replace=False, p=chances)) for _ in range(20)) >= 15


@pytest.mark.parametrize("size", [*range(2, 45), 70, 200])
def test_scores_fall_strictly_along_a_chain(size):
    assert (np.diff(pg.rank(pg.Graph(twins.chain(size)), [0]).scores) < 0).all()


def test_a_seed_with_a_faint_edge_does_not_stop_the_walks(blocks):
    matrix = sparse.block_diag([blocks.edges.subgraph(np.arange(2000)).astype(float), [[0]]], format="lil")
    for weight in 1e-9, 1e-60:
        matrix[2000, 0] = weight
        assert precision(pg.rank(pg.Graph(matrix), [*RIGHT, 2000])) > 0.97


@pytest.mark.parametrize("method", ["auto", "pagerank"])
def test_a_ranking_with_no_candidate_is_refused(method):
    for graph, seeds in (cliques(2), range(16)), (pg.Graph(np.zeros((8, 8))), range(6)):
        with pytest.raises(pg.InputError, match="nothing to rank"):
            pg.rank(graph, seeds, method)
    graph = pg.Graph.from_edges([("a", "b"), ("c", "d")])
    with pytest.warns(pg.PropaguleWarning, match="full.*nothing to rank"):
        assert list(pg.rank_many(graph, {"full": ["a", "b"], "open": ["c"]}, method)) == ["open"]


@given(st.integers(0, 10**6), st.integers(1, 25), st.sampled_from([1.0, 2.5, 8.0]), st.booleans())
def test_scores_follow_the_nodes_when_they_are_shuffled(seed, count, degree, weighted):
    w, rng = twins.random_adjacency(seed, 60, degree, weighted), np.random.default_rng(seed)
    seeds, order = rng.choice(60, count if weighted else min(count, 16), replace=False), rng.permutation(60)
    one, other = pg.rank(pg.Graph(w), seeds), pg.rank(pg.Graph(w[order][:, order] * 1e7, order), seeds)
    np.testing.assert_array_equal(one.scores > 0, twins.reachable(w, seeds))
    np.testing.assert_allclose(one.scores[order], other.scores, atol=5e-3)
    assert one.trust == pytest.approx(other.trust, abs=5e-3)
    assert one.scores.max() <= 1


def test_a_tenth_of_the_graph_may_be_seeds():
    graph = pg.planted_graph([3000] * 5, 8, 4)[0]
    ranking = pg.rank(graph, [*range(1000), *range(3000, 15_000, 24)])
    assert precision(ranking, 3000) > 0.95
    assert roc_auc_score(ranking.seeds < 3000, list(ranking.trust.values())) > 0.95


@pytest.mark.parametrize("method", ["auto", "pagerank"])
def test_only_the_seeds_side_of_a_bipartite_graph_is_ranked(method):
    rng = np.random.default_rng(0)
    accounts = np.repeat(np.arange(600), 5)
    devices = np.where(
        rng.random(3000) < 0.9, accounts // 60 * 30 + rng.integers(0, 30, 3000), rng.integers(0, 300, 3000)
    )
    edges = pd.DataFrame({"account": [f"a{i}" for i in accounts], "device": [f"d{i}" for i in devices]})
    graph = pg.Graph.from_edges(edges, bipartite=True)
    names = graph.nodes[graph.sides == 0]
    ranked = pg.rank(graph, names[:10], method).to_frame().dropna(subset="rank").node
    assert set(ranked) == set(names[10:])
    assert ranked[:50].isin(names[:60]).mean() > 0.9
    assert not warns(graph, names[:10])


def test_rows_of_a_table_are_all_ranked_nearest_cluster_first():
    points = np.repeat([0, 300, 100], 60)[:, None] + np.random.default_rng(0).normal(size=(180, 2))
    ranking = pg.rank(pg.Graph.from_features(points), [0, 1, 2])
    assert ranking.candidates.sum() == 177
    assert ranking.scores[:60].min() > ranking.scores[120:].max()
    assert ranking.scores[120:].mean() > ranking.scores[60:120].mean() > 0


def test_features_find_nodes_that_edges_cannot():
    points = np.repeat([0, 10], 50)[:, None] + np.random.default_rng(0).normal(size=(100, 2))
    graph = pg.Graph(sparse.block_diag([twins.chain(2)] * 50), features=points)
    assert precision(pg.rank(graph, [0, 2, 4]), 50) == pytest.approx(1)


def test_callers_may_share_a_graph_and_keep_the_result(blocks):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: pg.rank(blocks, RIGHT + WRONG), range(3))
    for other in others:
        np.testing.assert_array_equal(first.scores, other.scores)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(first)).explain(), first.explain())
