"""Rank 100 million weighted edges on a few workers that share the cores, beside the local engine."""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client
from scipy.stats import spearmanr

import propagule as pg
from benchmarks.speed import inputs
from benchmarks.speed.harness import peak_megabytes

PART = 2_000_000


def write_parts(folder: Path, edges: int) -> None:
    folder.mkdir(exist_ok=True)
    for part in range(edges // PART):
        sources, targets = inputs.heavy_tailed_edges(edges // 10, PART, seed=part)
        weights = np.random.default_rng(part).integers(1, 10, PART, np.int8)
        frame = pd.DataFrame({"source": sources, "target": targets, "weight": weights})
        frame.to_parquet(folder / f"{part:04}.parquet")


def timed(title: str, work: Callable[[], Any]) -> Any:
    start = time.perf_counter()
    result = work()
    print(f"| {title} | {time.perf_counter() - start:.3g} |", flush=True)
    return result


def rankings(engine: str, graph: pg.Graph) -> dict[str, np.ndarray]:
    graph.edges.product(vector := np.ones(len(graph)))
    timed(f"{engine}: one product", lambda: graph.edges.product(vector))
    return {
        method: timed(f"{engine}: rank by {method}", lambda: pg.rank(graph, inputs.seeds(), method).scores)  # noqa: B023
        for method in ("pagerank", "auto")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=100_000_000)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--memory", default="2.4GB", help="each worker's limit; the default could not hold all edges")
    options = parser.parse_args()
    folder = inputs.kept(f"parts-{options.edges}", lambda path: write_parts(path, options.edges))

    print("| Step | Seconds |\n|---|--:|")
    setting = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=options.workers, memory_limit=options.memory, **setting) as client:
        workers = client.run(os.getpid)
        graph = timed("cluster: load", lambda: pg.Graph.from_edges(dd.read_parquet(folder)))
        remote = rankings("cluster", graph)
        held = sum(client.nbytes([block.key for block in graph.edges.blocks], summary=False).values())
        notes = [
            f"{graph}: the blocks take {held / 1e6:,.0f} MB, or {2 * held / graph.edges.entries:.1f} bytes an edge.",
            f"Workers restarted: {len(set(workers) - set(client.run(os.getpid)))}.",
            f"Peak MB of the workers: {sorted(round(peak_megabytes(pid)) for pid in client.run(os.getpid).values())}.",
            f"Peak MB of the client, with the scheduler: {peak_megabytes():,.0f}.",
        ]
    local = rankings("local", timed("local: load", lambda: pg.Graph.from_edges(pd.read_parquet(folder))))
    notes += [f"Rank correlation, {name}: {spearmanr(local[name], remote[name]).statistic:.6f}." for name in local]
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
