import dask.dataframe as dd
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, spearmanr

import propagule as pg
from propagule.model.saddlepoint import ShuffledSums
from propagule.model.significance import DAMPING, FEWEST, STEPS, degree_strata

pytestmark = pytest.mark.filterwarnings("ignore::propagule.PropaguleWarning")


@pytest.fixture(scope="module")
def hubs():
    return pg.Graph(nx.to_scipy_sparse_array(nx.powerlaw_cluster_graph(1000, 3, 0.3, seed=0)))


@pytest.fixture(scope="module")
def planted():
    return pg.planted_graph((60, 940), (8, 10), 2)[0]


def plain_test(graph, values, count=4000):
    """Shuffle, walk and count, node by node."""
    weights = graph.edges.subgraph(np.arange(len(graph))).toarray()
    degrees = weights.sum(axis=1)
    step = DAMPING * weights / degrees[:, None]
    walks = sum(np.linalg.matrix_power(step, power) for power in range(1, STEPS + 1)) / np.sqrt(degrees)
    shuffles = np.tile(values[:, None], count)
    for rows in degree_strata(graph.edges, np.arange(len(graph))):
        shuffles[rows] = np.random.default_rng(rows[0]).permuted(shuffles[rows], axis=0)
    observed, null = walks @ values, walks @ shuffles
    above = ((null >= observed[:, None] - 1e-12) & (shuffles == 0)).sum(axis=1)
    return (observed - null.mean(axis=1)) / null.std(axis=1), (1 + above) / (1 + (shuffles == 0).sum(axis=1))


def test_it_agrees_with_a_plain_permutation_test(hubs):
    rng, values = np.random.default_rng(0), np.zeros(1000)
    seeds = rng.choice(1000, 25, replace=False)
    values[seeds] = rng.uniform(1, 2, 25)
    ranking = pg.rank(hubs, dict(zip(seeds, values[seeds], strict=True)), "pagerank")
    frame = ranking.significance()
    assert list(frame) == ["node", "z", "p_value", "q_value"]
    assert frame.node.tolist() == ranking.to_frame().node.tolist()
    assert sorted(frame.node[frame.p_value.isna()]) == sorted(seeds)
    frame = frame.dropna()
    z, p = (column[frame.node] for column in plain_test(hubs, values))
    assert np.median(np.abs(frame.z / z - 1)) < 0.15
    assert spearmanr(frame.p_value, p)[0] > 0.95
    assert np.median(np.abs(np.log2(frame.p_value / p))[p < 0.05]) < 1
    np.testing.assert_allclose(frame.q_value, false_discovery_control(frame.p_value))


@pytest.mark.parametrize("kind", ["uniform", "hubs", "scores", "sparse scores"])
def test_random_input_is_rarely_significant(hubs, kind):
    rng, degrees, frames = np.random.default_rng(0), hubs.edges.degrees, []
    chances, odds = [], degrees ** (2 * (kind == "hubs"))
    for _ in range(40):
        if "scores" in kind:
            scores = rng.normal(size=1000) + np.log(degrees)
            ranking = pg.rank(hubs, scores=scores.clip(4) if kind == "sparse scores" else scores)
            chances.append(ranking.p_value)
        else:
            ranking = pg.rank(hubs, rng.choice(1000, 20, False, odds / odds.sum()), "pagerank")
        frames.append(ranking.significance().dropna())
    assert 0.004 < np.mean([(frame.p_value < 0.01).mean() for frame in frames]) < 0.02
    assert sum((frame.q_value <= 0.05).any() for frame in frames) <= 6
    assert sum(chance < 0.05 for chance in chances) <= 6


@pytest.mark.parametrize(
    "known", [{"seeds": range(20)}, {"scores": np.random.default_rng(0).normal(size=1000) + 2 * (np.arange(1000) < 60)}]
)
def test_a_real_group_is_discovered(planted, known):
    ranking = pg.rank(planted, **known)
    found = ranking.significance().query("q_value <= 0.05").node
    assert (found < 60).sum() >= 25
    assert (found < 60).mean() > 0.6
    assert ranking.p_value < 0.01


def test_a_lone_score_among_zeros_is_no_pattern(planted):
    assert min(pg.rank(planted, scores=np.arange(1000) == node).p_value for node in range(20)) > 0.05


def test_a_node_that_no_seed_reaches_has_a_p_value_of_one():
    graph = pg.Graph(np.pad(np.kron(np.eye(2), 1 - np.eye(3)), (0, 1)))
    assert pg.rank(graph, [0]).significance().set_index("node").p_value[[3, 4, 5, 6]].tolist() == [1] * 4


def test_seeds_are_shuffled_within_their_side():
    ends = np.random.default_rng(0).integers(0, 60, (300, 2))
    graph = pg.Graph.from_edges([(f"gene{a}", f"drug{b}") for a, b in ends], bipartite=True)
    frame = pg.rank(graph, ["gene1", "gene2"]).significance().dropna()
    assert frame.node.str.startswith("gene").all()
    assert abs(frame.z.mean()) < 0.5


def test_strata_keep_equal_degrees_together_and_are_never_small(hubs):
    strata = degree_strata(hubs.edges, np.arange(1000))
    assert sorted(np.concatenate(strata)) == list(range(1000))
    assert min(map(len, strata)) >= FEWEST
    assert sum(len(set(hubs.edges.degrees[rows])) for rows in strata) == len(set(hubs.edges.degrees))


def test_a_cluster_gives_the_same_answers(client, planted):
    entries = planted.edges.subgraph(np.arange(1000)).tocoo()
    edges = pd.DataFrame({"source": entries.row, "target": entries.col})
    scores = pd.Series(np.random.default_rng(0).normal(size=1000) + 2 * (np.arange(1000) < 60))
    local, remote = (pg.rank(pg.Graph.from_edges(table), scores=scores) for table in (edges, dd.from_pandas(edges, 2)))
    np.testing.assert_allclose(remote.scores, local.scores, rtol=1e-3)
    np.testing.assert_allclose(remote.null.tests[:, 0], local.null.tests[:, 0], atol=1e-3)


@pytest.mark.parametrize("kind", ["seeds", "normal"])
def test_far_tails_match_those_of_many_shuffles(kind):
    rng = np.random.default_rng(0)
    values = rng.normal(size=120) if kind == "normal" else 1.0 * (np.arange(120) % 60 < 3)
    weights = rng.exponential(size=(120, 60)) ** 2 + np.outer(values, np.linspace(0, 2.4, 60)) / values.var() ** 0.3
    strata = [np.arange(60), np.arange(60, 120)]
    shuffles = np.hstack([rng.permuted(np.tile(values[rows], (100_000, 1)), axis=1) for rows in strata])
    counted = (shuffles @ weights >= values @ weights).mean(axis=0)
    far = (counted > 1e-4) & (counted < 0.01)
    ratios = ShuffledSums(values, strata).tails(weights)[far] / counted[far]
    assert far.sum() >= 5
    assert 0.5 < ratios.min() <= ratios.max() < 2
