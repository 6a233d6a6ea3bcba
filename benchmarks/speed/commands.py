"""Whole processes: the command line beside short scripts, its first run, and each file format."""

import gzip
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import io, sparse

import propagule as pg
from benchmarks.datasets import fashion_mnist
from benchmarks.speed import inputs
from benchmarks.speed.harness import Entry, Trial

COMMAND = str(Path(sys.executable).with_name("propagule"))
OUTPUT = inputs.FOLDER / "output.csv"
SCRIPTS = {
    "pandas and scikit-network": """
import sys, numpy as np, pandas as pd
from scipy import sparse
from sknetwork.ranking import PageRank
edges = pd.read_csv(sys.argv[1], engine="pyarrow", dtype_backend="pyarrow")
codes, ids = pd.factorize(pd.concat([edges.source, edges.target]))
matrix = sparse.csr_matrix((np.ones(len(edges)), codes.reshape(2, -1)), shape=(len(ids), len(ids)))
seeds = ids.isin(open(sys.argv[2]).read().split()).astype(float)
scores = PageRank(n_iter=300, tol=1e-9).fit_predict(matrix.maximum(matrix.T), seeds)
pd.DataFrame({"node": ids, "score": scores})[seeds == 0].sort_values("score", ascending=False).to_csv(sys.argv[3])
""",
    "NetworkX": """
import csv, sys, networkx as nx
graph, seeds = nx.read_edgelist(sys.argv[1]), open(sys.argv[2]).read().split()
scores = nx.pagerank(graph, personalization=dict.fromkeys(seeds, 1))
rows = sorted(((node, score) for node, score in scores.items() if node not in seeds), key=lambda row: -row[1])
csv.writer(open(sys.argv[3], "w")).writerows([("node", "score"), *rows])
""",
}
# A child inherits its parent's peak memory, so a small process stands between them.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def process(*words: object, cold: bool = False) -> Trial:
    """With `cold`, nothing has been compiled yet."""
    command = [str(word) for word in words]
    OUTPUT.unlink(missing_ok=True)

    def run() -> None:
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cold else {})
            subprocess.run(command, check=True, capture_output=True, env=environment)

    def check(_: None) -> str:
        nodes = pd.read_csv(OUTPUT).node if OUTPUT.exists() else None
        return "" if nodes is None else f"{len(nodes):,} rows, first {nodes[0]}"

    return Trial(run, check, lambda _: float(subprocess.check_output([sys.executable, "-c", LAUNCHER, *command])))


def edge_frame(nodes: int) -> pd.DataFrame:
    names = np.array([f"user{number}" for number in range(nodes)], object)
    sources, targets = inputs.heavy_tailed_edges(nodes, 10 * nodes)
    return pd.DataFrame({"source": names[sources], "target": names[targets]})


def ranking(name: str, data: Path, contender: str) -> Trial:
    if name == "Cora":
        edges = data / "files" / "cora" / "cora.cites"
        seeds = sorted(set(edges.read_text().split()[1:60:2]))
    else:
        edges = inputs.kept("edges.csv", lambda path: edge_frame(1_000_000).to_csv(path, index=False))
        seeds = [f"user{number}" for number in inputs.seeds()]
    seed_file = inputs.kept(f"seeds-{name[0]}.txt", lambda path: path.write_text("\n".join(seeds)))
    if contender in SCRIPTS:
        return process(sys.executable, "-c", SCRIPTS[contender], edges, seed_file, OUTPUT)
    options = ["--graph", edges, "--seeds", seed_file, "--method", contender.split()[1].strip(","), "-o", OUTPUT]
    return process(COMMAND, "rank", *options, cold="first run" in contender)


def labelling(cold: bool) -> Trial:
    pixels, classes = fashion_mnist()
    table = inputs.kept("pixels.npy", lambda path: np.save(path, pixels))
    labels = pd.Series(inputs.first_labels(classes, 10), name="label").rename_axis("node")
    options = ["--features", table, "--labels", inputs.kept("labels.csv", labels.to_csv), "-o", OUTPUT]
    return process(COMMAND, "classify", *options, cold=cold)


def mixed_table(data: Path, cold: bool) -> Trial:
    """Numbers and categories call on the forest too, so their first run compiles the most."""
    frame = pd.read_csv(data / "mixed" / "adult.csv.gz").rename_axis("id")
    table = inputs.kept("adult.csv", frame.drop(columns="label").to_csv)
    labels = inputs.kept("adult-labels.csv", frame.label[:200].to_csv)
    return process(COMMAND, "classify", "--features", table, "--labels", labels, "-o", OUTPUT, cold=cold)


def write_edges(path: Path, nodes: int) -> None:
    import networkx as nx

    frame, kind = edge_frame(nodes), path.suffix[1:]
    if kind in ("gml", "graphml", "gexf"):
        getattr(nx, f"write_{kind}")(nx.from_pandas_edgelist(frame), path)
    elif kind == "gz":
        path.write_bytes(gzip.compress(frame.to_csv(sep=" ", index=False).encode(), 3))
    elif kind in ("mtx", "npz"):
        (io.mmwrite if kind == "mtx" else sparse.save_npz)(path, inputs.heavy_tailed(nodes))
    else:
        {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}[kind](path, index=False)


def edge_format(suffix: str, nodes: int) -> Trial:
    path = inputs.kept(f"edges-{nodes}.{suffix}", lambda path: write_edges(path, nodes))
    return Trial(lambda: pg.read_graph(path), repr)


def feature_format(suffix: str) -> Trial:
    import anndata

    points, classes = inputs.embeddings(20_000, 384)
    frame = pd.DataFrame(points).add_prefix("x")
    writers = {
        "csv": lambda path: frame.to_csv(path, index=False),
        "parquet": frame.to_parquet,
        "npy": lambda path: np.save(path, points),
        "h5ad": lambda path: anndata.AnnData(points).write_h5ad(path),
    }
    labels = pd.Series(inputs.first_labels(classes, 5), name="label").rename_axis("node")
    table, label_file = inputs.kept(f"table.{suffix}", writers[suffix]), inputs.kept("table-labels.csv", labels.to_csv)
    return process(COMMAND, "classify", "--features", table, "--labels", label_file, "-o", OUTPUT)


def entries(data: Path) -> list[Entry]:
    contenders = {
        "10M edges in a CSV": ["propagule pagerank", "propagule auto", "pandas and scikit-network"],
        "Cora": ["propagule auto", "propagule auto, first run", "NetworkX"],
    }
    return [
        *(
            Entry(f"rank {job}", name, ranking, (job, data, name))
            for job, names in contenders.items()
            for name in names
        ),
        *(Entry("classify Fashion-MNIST", "propagule" + ", first run" * cold, labelling, (cold,)) for cold in (0, 1)),
        *(Entry("classify adult", "propagule" + ", first run" * cold, mixed_table, (data, cold)) for cold in (0, 1)),
        Entry("--help", "propagule", process, (COMMAND, "--help")),
        *(
            Entry("read 1M edges", kind, edge_format, (kind, 100_000))
            for kind in ("csv", "txt.gz", "parquet", "mtx", "npz")
        ),
        *(
            Entry("read 100,000 edges", kind, edge_format, (kind, 10_000))
            for kind in ("xlsx", "graphml", "gexf", "gml")
        ),
        *(Entry("classify 20,000 × 384", kind, feature_format, (kind,)) for kind in ("npy", "parquet", "csv", "h5ad")),
    ]
