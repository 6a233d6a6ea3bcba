import asyncio
import os
import signal
import socket
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster
from distributed.comm.tcp import TCPConnector
from pyarrow import parquet
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import propagule as pg
from propagule.cli import main
from propagule.engine.cluster import ClusterEngine
from propagule.graph.planted import planted_adjacency
from propagule.io.cluster import read_cluster_graph


@pytest.fixture(scope="module")
def planted():
    adjacency, classes = planted_adjacency((100, 300, 400), 8, 2)
    entries = adjacency.tocoo()
    weights = np.random.default_rng(0).uniform(1, 3, entries.nnz)
    return pd.DataFrame({"source": entries.row, "target": entries.col, "weight": weights}), classes


def both(edges, parts=5, **options):
    return pg.Graph.from_edges(edges, **options), pg.Graph.from_edges(dd.from_pandas(edges, parts), **options)


def dense(graph):
    return graph.unit * graph.edges.subgraph(np.arange(len(graph))).toarray()


@pytest.mark.parametrize("name", [lambda number: number * 10**11, lambda number: f"{number:03}"])
@pytest.mark.parametrize("options", [{}, {"weight": False}, {"min_weight": 4}])
def test_loops_repeats_and_directions_across_parts_merge_as_they_do_locally(client, name, options):
    ends = np.random.default_rng(0).integers(0, 30, (400, 3))
    edges = pd.DataFrame([(name(a), name(b), weight // 4) for a, b, weight in ends], columns=["from", "to", "weight"])
    local, remote = both(edges, **options)
    assert remote.nodes.tolist() == local.nodes.tolist()
    np.testing.assert_allclose(dense(remote), dense(local))
    assert remote.edges.entries == local.edges.entries


def layered_edges(count=300):
    rng = np.random.default_rng(0)
    columns = {"from": rng.integers(30, size=count), "to": rng.integers(30, size=count)}
    return pd.DataFrame(
        columns | {"weight": rng.integers(1, 5, count), "kind": np.sort(rng.choice(list("xyz"), count))[::-1]}
    )


def test_layers_and_directions_are_the_local_ones(client):
    local, remote = both(layered_edges(), 4, layer="kind", directed=True)
    assert repr(remote) == repr(local)
    rows = np.array([7, 2, 11])
    for one, other in zip(local.layers, remote.layers, strict=True):
        for way in "edges", "outgoing", "incoming":
            here, there = getattr(one, way), getattr(other, way)
            np.testing.assert_allclose(
                other.unit * there.adjacent(rows).toarray(), one.unit * here.adjacent(rows).toarray()
            )
    pattern = other.outgoing.reweighted(0)
    assert (other.outgoing.weighted, pattern.weighted) == (True, False)
    np.testing.assert_array_equal(pattern.degrees, one.outgoing.reweighted(0).degrees)
    np.testing.assert_allclose(dense(remote), dense(local))
    np.testing.assert_allclose(
        *(pg.rank(graph, [0, 1], "pagerank", damping=0.3).scores for graph in (local, remote)), atol=1e-8
    )


def test_folders_become_layers_and_keep_long_ids_and_their_keys(client, tmp_path):
    big = 2**60
    calls = pa.table({"source": [big, big + 1, None], "target": [big + 1, big + 2, big], "shard": [5, 9, 9]})
    parquet.write_to_dataset(calls, tmp_path / "calls", partition_cols=["shard"])
    parquet.write_table(pa.table({"from": [big], "to": [big + 3], "weight": [4]}), tmp_path / "pay.parquet")
    with pytest.warns(pg.PropaguleWarning, match="Dropped 1 of 4"):
        graph = read_cluster_graph({"pay": tmp_path / "pay.parquet", "calls": tmp_path / "calls"})
    assert graph.nodes.tolist() == [big, big + 1, big + 2, big + 3]
    degrees = {layer.name: (layer.unit * layer.edges.degrees).tolist() for layer in graph.layers}
    assert degrees == {"pay": [4, 0, 0, 4], "calls": [1, 2, 1, 0]}
    with pytest.warns(pg.PropaguleWarning, match="Dropped 1 of 3"):
        assert [layer.name for layer in read_cluster_graph(tmp_path / "calls", layer="shard").layers] == ["5", "9"]


def test_the_command_reads_a_url_on_an_adaptive_cluster_with_no_worker_yet(tmp_path):
    layered_edges().to_parquet("memory://bucket/edges/part.parquet")
    (tmp_path / "seeds.txt").write_text("0\n1\n")
    options = ["--graph", "memory://bucket/edges", "--layer", "kind", "--directed", "--method", "pagerank"]
    options += ["--damping", "0.1", "--seeds", str(tmp_path / "seeds.txt"), "-o", str(tmp_path / "out.csv")]
    with LocalCluster(n_workers=0, processes=False, dashboard_address="127.0.0.1:0") as started:
        started.adapt(minimum=0, maximum=1, interval="50ms", wait_count=100)
        assert main(["rank", *options, "--scheduler", started.scheduler_address]) == 0
    assert len(pd.read_csv(tmp_path / "out.csv")) == 30


def test_a_client_that_cannot_reach_the_workers_goes_through_the_scheduler(client, monkeypatch):
    workers, reach = set(client.nthreads()), TCPConnector.connect

    async def firewall(connector, address, **options):
        if f"tcp://{address}" in workers and asyncio.get_running_loop() is not scheduler_loop:
            raise OSError("No route to host")
        return await reach(connector, address, **options)

    scheduler_loop = client.cluster.loop.asyncio_loop
    monkeypatch.setattr(TCPConnector, "connect", firewall)
    with Client(client.scheduler.address):  # With an event loop of its own.
        local, remote = both(layered_edges(), 2)
        assert not remote.edges.direct
        np.testing.assert_allclose(remote.unit * remote.edges.product(np.ones(30)), local.unit * local.edges.degrees)


def test_empty_parts_and_missing_ends(client):
    edges = pd.DataFrame({"source": ["x", "x", "a", None, "b", "c"], "target": ["y", "y", "b", "z", "c", "a"]})
    frame = dd.from_pandas(edges, 3)
    with pytest.warns(pg.PropaguleWarning, match="Dropped 1 of 4"):
        graph = pg.Graph.from_edges(frame[frame.target != "y"])
    assert graph.nodes.tolist() == ["a", "b", "z", "c"]
    assert graph.edges.degrees.tolist() == [2, 2, 0, 2]


def test_a_bad_weight_is_named(client):
    edges = pd.DataFrame({"source": [1, 2, 3, 4], "target": [2, 3, 4, 5], "weight": [1, 1, 1, -2]})
    with pytest.raises(pg.InputError, match=r"part 2 .* row 2 .* -2"):
        pg.Graph.from_edges(dd.from_pandas(edges, 2))


def test_the_methods_agree_with_the_local_engine(client, planted):
    edges, classes = planted
    local, remote = both(edges)
    seeds = [*range(20), *range(600, 620)]
    labels = {node: classes[node] for node in range(0, 800, 20)}
    for method in "pagerank", "diffusion":
        np.testing.assert_allclose(*(pg.rank(graph, seeds, method).scores for graph in (local, remote)), atol=1e-8)
    for method in "sharpened", "poisson":
        np.testing.assert_allclose(*(pg.classify(graph, labels, method).scores for graph in (local, remote)), atol=1e-6)
    assert spearmanr(pg.rank(local, seeds).scores, pg.rank(remote, seeds).scores).statistic > 0.99
    assert (pg.classify(local, labels).labels == pg.classify(remote, labels).labels).mean() >= 0.99
    exact, batched = (pg.rank(graph, seeds[:20], "epidemic").scores for graph in (local, remote))
    assert roc_auc_score(classes == 0, batched) == pytest.approx(roc_auc_score(classes == 0, exact), abs=0.01)


def test_numbers_and_tags_agree_with_the_local_engine(client, planted):
    edges, classes = planted
    local, remote = both(edges)
    known = range(0, 800, 10)
    values = {node: classes[node] + np.sin(node) / 4 for node in known}
    np.testing.assert_allclose(*(pg.regress(graph, values).values for graph in (local, remote)), atol=0.02)
    tags = {node: [["a"], ["a", "b"], ["c"]][classes[node]] for node in known}
    np.testing.assert_allclose(*(pg.tag(graph, tags).probabilities for graph in (local, remote)), atol=0.02)


@pytest.mark.parametrize("moment", ["before sending", "after sending"])
def test_a_worker_killed_in_mid_run_changes_nothing(client, planted, monkeypatch, moment):
    graph = pg.Graph.from_edges(dd.from_pandas(planted[0], 4))
    expected = pg.rank(graph, range(20), "pagerank").scores
    holder = next(iter(client.who_has(graph.edges.blocks).values()))[0]
    victim = client.run(os.getpid)[holder]
    send, calls = ClusterEngine._send, []

    def send_and_kill(engine, value):
        calls.append(value.shape)
        if len(calls) == 4 and moment == "before sending":
            os.kill(victim, signal.SIGKILL)
        sent = send(engine, value)
        if len(calls) == 4 and moment == "after sending":
            os.kill(victim, signal.SIGKILL)
        return sent

    monkeypatch.setattr(ClusterEngine, "_send", send_and_kill)
    np.testing.assert_array_equal(pg.rank(graph, range(20), "pagerank").scores, expected)
    assert victim not in client.run(os.getpid).values()


def run_rank(folder, address):
    (folder / "seeds.txt").write_text("0\n1\n2\n")
    options = ["--graph", "edges", "--seeds", "seeds.txt", "--method", "pagerank", "-o", "out.csv"]
    command = [sys.executable, "-m", "propagule", "rank", *options, "--scheduler", address]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


def test_the_command_line_ranks_a_folder_of_parts(client, planted, tmp_path):
    dd.from_pandas(planted[0], 3).to_parquet(tmp_path / "edges", write_index=False)
    done = run_rank(tmp_path, client.scheduler.address)
    assert done.returncode == 0, done.stderr
    expected = pg.rank(pg.Graph.from_edges(planted[0]), [0, 1, 2], "pagerank").to_frame()
    assert pd.read_csv(tmp_path / "out.csv").node.tolist()[:50] == expected.node.tolist()[:50]


def test_an_unreachable_scheduler_gets_one_message(tmp_path):
    (tmp_path / "edges").mkdir()
    with socket.socket() as silent:  # Bound and not listening, so that nothing else can be at this address.
        silent.bind(("127.0.0.1", 0))
        done = run_rank(tmp_path, f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert done.returncode == 2
    assert "No Dask scheduler answers" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_dask_frame_without_a_cluster_is_refused(planted):
    with pytest.raises(pg.InputError, match="needs a cluster"):
        pg.Graph.from_edges(dd.from_pandas(planted[0], 2))
