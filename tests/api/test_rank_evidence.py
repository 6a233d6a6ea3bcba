"""The default ranker learns which layers, directions, weights and columns count, and says how sure it is."""

import pickle

import numpy as np
import pandas as pd
import pytest
import twins
from scipy import sparse
from sklearn.metrics import average_precision_score

import propagule as pg

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:.*hang together")
SIZE, GROUP, SEEDS = 1500, 100, list(range(20))


def precision(ranking, size=GROUP):
    rest = np.setdiff1d(np.arange(len(ranking.nodes)), ranking.seeds)
    return average_precision_score(rest < size, ranking.scores[rest])


def shares(ranking):
    return ranking.evidence.set_index("view").share


def arrows(heads_of, degree, seed=0):
    """Each node points to so many nodes, drawn by `heads_of(tails, rng)`."""
    tails, rng = np.repeat(np.arange(SIZE), degree), np.random.default_rng(seed)
    heads = heads_of(tails, rng) % SIZE
    kept = tails != heads
    return (sparse.csr_array((np.ones(kept.sum()), (tails[kept], heads[kept])), shape=(SIZE, SIZE)) > 0) * 1.0


def noise(degree, seed=1):
    return arrows(lambda tails, rng: rng.integers(SIZE, size=len(tails)), degree, seed)


def blocks(degree, seed=0, step=0):
    """Most edges lead to the block of 100 that is `step` blocks on."""

    def heads(tails, rng):
        inside = (tails // GROUP + step) * GROUP + rng.integers(GROUP, size=len(tails))
        return np.where(rng.random(len(tails)) < 0.75, inside, rng.integers(SIZE, size=len(tails)))

    return arrows(heads, degree, seed)


def test_a_layer_of_noise_is_left_out():
    alone, ranking = (pg.rank(pg.Graph(w), SEEDS) for w in (blocks(3), {"real": blocks(3), "noise": noise(45)}))
    assert precision(ranking) > precision(alone) - 0.02
    assert shares(ranking)["real"] > 0.95
    assert shares(ranking).sum() == pytest.approx(1)
    assert "noise" not in "".join(ranking.explain().path)


def test_layers_that_help_only_together_are_both_kept():
    # A seed reaches another node of its group only by an edge of one layer, one of the other, and one of the first.
    tails = np.arange(500)
    first = sparse.csr_array((np.ones(500), (tails, 500 + tails)), shape=(SIZE, SIZE))
    second = sparse.block_diag([sparse.csr_array((500, 500)), blocks(6)[:500, :500], sparse.csr_array((500, 500))])
    ranking = pg.rank(pg.Graph({"owns": first, "pays": second, "noise": noise(10)}), SEEDS)
    assert average_precision_score(tails[20:] < GROUP, ranking.scores[20:500]) > 0.9


def test_direction_tells_a_group_from_those_that_point_to_its_targets_targets():
    w = blocks(5, step=1)
    directed = pg.rank(pg.Graph(w, directed=True), SEEDS)
    assert precision(directed) > 0.9 > 0.7 > precision(pg.rank(pg.Graph(w), SEEDS))
    assert "→" in "".join(directed.explain().path)


def test_weights_count_only_where_they_help():
    w, rng = blocks(3), np.random.default_rng(0)
    plain = precision(pg.rank(pg.Graph(w), SEEDS))
    amounts, odd = w.copy(), w.copy()
    amounts.data, odd.data[0] = rng.lognormal(0, 2.5, w.nnz), 10_000
    for weighted in amounts, odd:
        assert precision(pg.rank(pg.Graph(weighted), SEEDS)) > plain - 0.02
    assert precision(pg.rank(pg.Graph(w + 0.02 * noise(45)), SEEDS)) > plain - 0.1


def table(useless=0):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(SIZE, 4 + useless))
    points[:GROUP, :4] += [2, -2, 1.5, 1.5]
    return pd.DataFrame(points, columns=["spend", "age", "night", "refunds", *(f"x{i}" for i in range(useless))])


def test_columns_count_where_edges_are_noise_and_are_named_as_the_reason():
    alone, ranking = (
        pg.rank(graph, SEEDS) for graph in (pg.Graph.from_features(table()), pg.Graph(noise(5), features=table(20)))
    )
    assert precision(ranking) > precision(alone) - 0.05 > 0.8
    assert shares(ranking)["edges"] < 0.05 < shares(ranking)["columns"]
    reasons = ranking.explain().drop_duplicates("node").path
    assert reasons.str.startswith("columns: ").all()
    assert reasons.str.contains("spend high|age low").all()
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(ranking)).explain(), ranking.explain())


@pytest.mark.parametrize("wrong", [0, 20])
def test_useless_columns_do_not_spoil_a_network(wrong):
    useless, seeds = np.random.default_rng(0).normal(size=(SIZE, 10)), [*SEEDS, *range(200, 200 + 60 * wrong, 60)]
    alone, ranking = (pg.rank(pg.Graph(blocks(3), features=each), seeds) for each in (None, useless))
    assert precision(ranking) > precision(alone) - 0.02


def test_one_telling_column_counts_among_unrelated_ones():
    points = np.random.default_rng(0).normal(size=(SIZE, 10))
    points[:GROUP, 0] += 3
    assert precision(pg.rank(pg.Graph(noise(5), features=points), SEEDS)) > 0.6


def test_false_leads_teach_what_only_looks_like_the_seeds():
    points = table()
    points.iloc[GROUP : 3 * GROUP] += [3, -3, 2.5, -1]
    graph, gains = pg.Graph.from_features(points), []
    for first in 0, 10, 20:
        seeds = first + np.r_[:10, GROUP : GROUP + 10]
        struck = pg.rank(graph, seeds)
        negatives = struck.to_frame().query("node >= @GROUP").node[:40].to_numpy()
        struck.scores[negatives] = 0
        gains.append(precision(pg.rank(graph, seeds, negatives=negatives)) - precision(struck))
    assert np.mean(gains) > 0.05


def test_false_leads_do_not_turn_a_ranking_of_rows_round():
    points = table()
    points.iloc[:GROUP] -= [1, -1, 0.75, 0.75]
    graph = pg.Graph.from_features(points)
    struck = pg.rank(graph, SEEDS)
    negatives = GROUP + np.argsort(-struck.scores[GROUP:])[:40]
    struck.scores[negatives] = 0
    assert precision(pg.rank(graph, SEEDS, negatives=negatives)) > precision(struck) - 0.05


def test_a_few_negatives_in_a_wrong_seeds_cluster_sink_the_rest_of_it():
    graph, seeds = pg.Graph(blocks(5)), [*range(8), *range(500, 508)]
    struck = pg.rank(graph, seeds)
    negatives = 508 + np.argsort(-struck.scores[508:])[:30]
    struck.scores[negatives] = 0
    assert precision(pg.rank(graph, seeds, negatives=negatives)) > precision(struck) + 0.05


def accounts():
    """The first 100 form rings of five that share a device. Most others have the device "unknown"."""
    rows, rng = np.arange(SIZE), np.random.default_rng(0)
    devices = np.where(rows < GROUP, [f"d{row // 5}" for row in rows], [f"e{row // 2}" for row in rows])
    devices[(rows >= GROUP) & (rng.random(SIZE) < 0.5)] = "unknown"
    cards = np.where(rows % 100 == 0, "unknown", [f"c{row}" for row in rows])
    return pd.DataFrame({"device": devices, "card": cards, "age": rng.random(SIZE)}, [f"A{row}" for row in rows])


def test_accounts_that_share_a_device_with_a_seed_lead_and_the_path_names_it():
    graph = pg.Graph.from_features(accounts(), links=["device", "card"])
    ranking = pg.rank(graph, [f"A{row}" for row in (0, 1, 5, 6, 10, 11, 15, 16, 20, 1499)])
    assert set(ranking.to_frame().node[:12]) <= {f"A{row}" for row in [*range(GROUP), 1498]}
    assert ranking.explain("A22").path[0] == "A22 –device d4– A20 (seed)"
    names = [f"name {row}" for row in range(SIZE)]
    assert ranking.explain("A22", names).path[0] == "name 22 –device d4– name 20 (seed)"
    assert "unknown" not in "".join(ranking.explain(graph.nodes[100:200]).path)


def test_paths_follow_real_edges_on_a_graph_too_large_to_walk_whole():
    w = blocks(15)
    w = w.maximum(w.T)
    ranking = pg.rank(pg.Graph(w), SEEDS)
    reasons = ranking.explain()
    assert reasons.node.nunique() == 20
    for node, seed, _, path in reasons.itertuples(index=False):
        steps = [int(step) for step in path.removesuffix(" (seed)").split(" – ")]
        assert (steps[0], steps[-1]) == (node, seed)
        assert w[steps[:-1], steps[1:]].all()
    exact = np.linalg.inv(np.diag(w.sum(axis=1)) / 0.85 - w.toarray())[:, SEEDS] * list(ranking.trust.values())
    np.testing.assert_allclose(
        reasons.share, (exact / exact.sum(axis=1)[:, None])[reasons.node, reasons.seed], atol=0.05
    )


def test_a_random_list_gets_low_scores_and_a_group_high_ones():
    graph, rng = pg.Graph(blocks(3)), np.random.default_rng(0)
    tops = [pg.rank(graph, rng.choice(SIZE, 20, replace=False)).to_frame().score[0] for _ in range(20)]
    assert np.median(tops) < 0.2
    assert pg.rank(graph, SEEDS).to_frame().score[0] > 0.7


def test_the_interval_of_recall_holds():
    graph, rng, held = pg.Graph(blocks(2)), np.random.default_rng(0), []
    for _ in range(15):
        ranking = pg.rank(graph, rng.choice(GROUP, 20, replace=False))
        for k in 20, 60, 200:
            estimate = ranking.recall(k)
            held.append(estimate.low <= (ranking.to_frame().node[:k] < GROUP).sum() / 80 <= estimate.high)
            assert estimate.high - estimate.low < 0.5
    assert np.mean(held) > 0.85


def test_recall_is_given_only_where_seeds_can_show_it():
    graph = pg.Graph(blocks(3))
    assert pg.rank(graph, [1, 2]).recall(10) is None
    assert pg.rank(graph, SEEDS, "pagerank").recall(10) is None
    order = pg.rank(graph, SEEDS).to_frame().node[:120]
    assert pg.rank(graph, [*SEEDS, *order[order < GROUP]], negatives=order[order >= GROUP]).recall(10) is None
    assert pg.rank(graph, SEEDS, negatives=range(200, 280)).recall(100).value > 0.8
    with pytest.raises(pg.InputError, match="whole number"):
        pg.rank(graph, SEEDS).recall(0)


def test_a_list_of_accounts_and_identifiers_is_walked_as_links():
    table = accounts()
    pairs = pd.DataFrame({"account": table.index, "identifier": table["device"].to_numpy()})
    graph = pg.Graph.from_edges(pairs, bipartite=True).with_features(table[["age"]])
    ranking = pg.rank(graph, [f"A{row}" for row in (0, 1, 5, 6, 10, 11, 15, 16, 20, 1499)])
    assert ranking.candidates.sum() == SIZE - 10
    assert set(ranking.to_frame().node[:12]) <= {f"A{row}" for row in [*range(GROUP), 1498]}
    assert ranking.explain("A22").path[0] == "A22 – d4 – A20 (seed)"


def test_nodes_with_no_edge_change_little_at_any_size():
    w, seeds = blocks(3), [*SEEDS, *range(200, 1400, 60)]
    sizes = 60_000, 60_001, 125_000, 125_001
    padded = [sparse.block_diag([w, sparse.csr_array((size - SIZE, size - SIZE))], "csr") for size in sizes]
    trust = [np.mean(list(pg.rank(pg.Graph(each), seeds).trust.values())) for each in padded]
    assert np.ptp(trust) < 0.02


@pytest.mark.parametrize("draw", range(60))
def test_any_small_graph_gives_a_sound_answer(draw):
    rng = np.random.default_rng(draw)
    size = rng.choice([3, 6, 12, 40])
    weights = [rng.random((size, size)) ** rng.choice([0, 4]) for _ in range(rng.integers(1, 4))]
    layers = {f"layer {i}": w * (rng.random(w.shape) < rng.choice([0, 0.05, 0.4])) for i, w in enumerate(weights)}
    columns = pd.DataFrame(
        {"x": rng.integers(3, size=size), "y": rng.random(size), "key": rng.choice(list("abc"), size)}
    )
    graph = pg.Graph(layers, directed=draw % 2 == 1)
    graph = graph.with_features(columns, links=["key"] * (draw % 4 == 0)) if draw % 3 else graph
    seeds, negatives, _ = np.split(rng.permutation(size), np.sort(rng.choice(np.arange(1, size), 2)))
    if not np.delete(
        twins.reachable(graph.edges.subgraph(np.arange(size)).toarray(), seeds) | bool(draw % 3),
        np.r_[seeds, negatives],
    ).any():
        with pytest.raises(pg.InputError, match="nothing to rank"):
            pg.rank(graph, seeds, negatives=negatives)
        return
    ranking = pg.rank(graph, dict(zip(seeds, 0.1 + rng.random(size), strict=False)), negatives=negatives)
    assert (ranking.scores[ranking.candidates] > 0).all()
    assert ranking.scores.max() == 1
    assert all(0 < trust <= 1 for trust in ranking.trust.values())
    assert ranking.evidence.share.sum() == pytest.approx(1)
    assert (ranking.explain(graph.nodes).groupby("node").share.sum() < 1.001).all()


def test_arrows_rank_and_explain_on_a_cluster_as_they_do_here(client):
    import dask.dataframe as dd

    w = blocks(12, step=1)[:400, :400].tocoo()
    edges = pd.DataFrame({"source": w.row, "target": w.col})
    graphs = [pg.Graph.from_edges(each, directed=True) for each in (edges, dd.from_pandas(edges, 1))]
    local, remote = (pg.rank(graph, SEEDS) for graph in graphs)
    np.testing.assert_allclose(
        *(each.to_frame().set_index("node").score.sort_index() for each in (local, remote)), atol=0.02
    )
    assert local.explain(50).path[0] == remote.explain(50).path[0]


@pytest.mark.parametrize("count", [1, 2])
def test_the_walks_lead_where_the_seeds_are_too_few_to_learn_columns_from(count):
    useless = np.random.default_rng(0).normal(size=(SIZE, 10))
    alone, ranking = (pg.rank(pg.Graph(blocks(5), features=each), SEEDS[:count]) for each in (None, useless))
    assert precision(ranking) > 0.7 * precision(alone)
