import numpy as np
import pytest
import twins

import propagule as pg


@pytest.mark.parametrize(
    "options", [{"method": "auto"}, {"method": "pagerank"}, {"method": "pagerank", "damping": 0.5}]
)
def test_shares_split_pagerank_by_seed(options):
    w, weights = twins.random_adjacency(2, degree=6), {1: 1, 5: 3, 9: 2}
    ranking = pg.rank(pg.Graph(w), weights, **options)
    parts = np.array(
        [
            weight * ranking.trust.get(seed, 1) * twins.pagerank(w, np.eye(40)[seed], options.get("damping", 0.85))
            for seed, weight in weights.items()
        ]
    )
    reasons = ranking.explain()
    top = ranking.to_frame().node[:20]
    assert reasons.node.unique().tolist() == top.tolist()
    shares = reasons.pivot_table("share", "seed", "node")[top]
    np.testing.assert_allclose(shares, (parts / parts.sum(axis=0))[:, top], atol=0.01)
    assert reasons.groupby("node").share.is_monotonic_decreasing.all()


@pytest.mark.parametrize("method", ["auto", "diffusion", "epidemic", "pagerank"])
def test_any_reached_node_is_explained_by_its_nearest_seed(method):
    ranking = pg.rank(pg.Graph.from_edges([(i, i + 1) for i in range(200)] + [(300, 301)]), [0, 200], method)
    reasons = ranking.explain([1, 60, 160, 300]).drop_duplicates("node")
    assert dict(zip(reasons.node, reasons.seed, strict=True)) == {1: 0, 60: 0, 160: 200}
    assert ranking.explain(1).seed[0] == 0
    assert ranking.explain([]).empty


def test_an_unknown_node_is_named():
    with pytest.raises(pg.InputError, match="zz"):
        pg.rank(pg.Graph.from_edges([("a", "b")]), ["a"]).explain(["zz"])


def test_a_notebook_gets_a_summary_and_ids_as_text():
    ranking = pg.rank(pg.Graph.from_edges([("a", "<b>"), ("c", "d")]), ["a"])
    assert repr(ranking) == "Ranking(auto, 1 of 4 nodes ranked, 1 seed)"
    assert "&lt;b&gt;" in ranking._repr_html_()
