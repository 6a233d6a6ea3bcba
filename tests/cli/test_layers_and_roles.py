"""Layers, direction and the roles of columns, from the command line."""

import numpy as np
import pandas as pd
import pytest

import propagule as pg

TABLE = "sku,zone,size,kind\n" + "".join(
    f"s{n},{10_000 + n % 3},{n % 2 * 50 + n / 7:.2f},{'ab'[n % 2] * (n < 6)}\n" for n in range(30)
)


@pytest.mark.parametrize("files", ["a.csv b.csv", "a.csv --graph b.csv", "both.csv --layer kind"])
def test_every_layer_is_used(run, files):
    edges = {"a_csv": "s,x\n", "b_csv": "x,y\n", "both_csv": "from,to,kind\ns,x,a\nx,y,b\n"}
    assert run(f"graph --graph {files} -o g.npz", **edges).status == 0
    assert [layer.name for layer in pg.read_graph("g.npz").layers] == ["a", "b"]
    table = run(f"rank --graph {files} --seeds s.txt --method pagerank", s_txt="s\n").table
    assert table["node"][table["rank"] != ""].tolist() == ["x", "y"]


def test_direction_reaches_the_library(run):
    table = run("rank --graph e.csv --directed --seeds s.txt --method pagerank", e_csv="s,x\ny,s\n", s_txt="s\n").table
    expected = pg.rank(pg.read_graph("e.csv", directed=True), ["s"], "pagerank").to_frame()
    np.testing.assert_array_equal(table["score"].map(float), expected["score"])
    assert "2 directed edges" in run("suggest --graph e.csv --directed --count 1").err


def test_a_cluster_gets_a_url_as_it_was_typed(run, cluster, tmp_path):
    pd.DataFrame({"source": ["a"], "target": ["b"]}).to_parquet(tmp_path / "e.parquet")
    line = f"rank --graph file://{tmp_path}/e.parquet --seeds s.txt --method pagerank"
    assert run(f"{line} --scheduler {cluster.scheduler_address}", s_txt="a\n").table["node"].tolist() == ["b", "a"]


def test_the_roles_are_shown_and_can_be_changed(run):
    line = "classify --features t.csv --label-column kind"
    assert "As number: 'zone', 'size'." in run(line, t_csv=TABLE).err
    assert "As number: 'size'. As category: 'zone'." in run(f"{line} --column ZONE=category").err
    assert "linked by 'zone'" in run(f"{line} --link 2").err
    for options, fault in [
        ("--column zap=text", "no column 'zap'"),
        ("--link zone --ignore-column zone", "two roles"),
        ("--column zone=red", "roles"),
    ]:
        done = run(f"{line} {options}")
        assert (done.status, fault in done.err) == (2, True)


def test_classify_names_its_evidence_and_a_cluster_that_no_label_is_in(run):
    points = np.random.default_rng(0).normal(size=(300, 3)) + 12 * np.eye(3)[np.arange(300) % 3]
    labels = ["ab"[row % 3] if row < 30 and row % 3 < 2 else None for row in range(300)]
    pd.DataFrame(points, columns=list("xyz")).assign(label=labels).to_csv("t.csv", index=False)
    done = run("classify --features t.csv --probabilities")
    assert ((done.table["novelty"].astype(float) > 0.5) == (np.arange(300) % 3 == 2)).mean() > 0.95
    assert [done.err.count(text) for text in ("Evidence: ", "none of the classes: 1.", "not estimated")] == [1, 1, 1]
