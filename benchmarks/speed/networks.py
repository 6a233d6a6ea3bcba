"""Beside the peers, on a network of a million nodes and ten million edges, from a SciPy matrix to scores."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import propagule as pg
from benchmarks.speed import inputs
from benchmarks.speed.harness import Entry, Trial
from propagule.engine.threads import parallel_map

NODES = 1_000_000


def residual(matrix: sparse.csr_array, seeds: list[int] | slice, scores: np.ndarray) -> str:
    """How far the scores are from solving PageRank's equation, in the sum of absolute values."""
    scores, restart = np.asarray(scores) / np.sum(scores), np.zeros(matrix.shape[0])
    restart[seeds] = 1
    degrees = matrix.sum(axis=1)
    walked = 0.85 * (matrix.T @ (scores / np.where(degrees > 0, degrees, 1)))
    return f"residual {abs(walked + (1 - walked.sum()) * restart / restart.sum() - scores).sum():.0e}"


def precision(ranking: pg.Ranking) -> str:
    """On a heavy-tailed graph, where a tenth of the nodes are of the seeds' class."""
    best = np.argsort(-np.where(ranking.candidates, ranking.scores, -np.inf))[:1000]
    return f"{np.mean(best % 10 == 0):.0%} of the top 1,000 right"


def ours(method: str, nodes: int = NODES, count: int = 40, prebuilt: bool = False) -> Trial:
    matrix, seeds = inputs.heavy_tailed(nodes), inputs.seeds(count)
    built = pg.Graph(matrix) if prebuilt else None
    exact = lambda ranking: f"{residual(matrix, seeds, ranking.scores)}; {precision(ranking)}"  # noqa: E731
    check = exact if method == "pagerank" else precision
    return Trial(lambda: pg.rank(built or pg.Graph(matrix), seeds, method), check)


def scikit_network(solver: str, nodes: int = NODES) -> Trial:
    from sknetwork.ranking import PageRank

    matrix, seeds = inputs.heavy_tailed(nodes), inputs.seeds()
    model = PageRank(solver=solver, n_iter=300, tol=1e-9)
    run = partial(model.fit_predict, sparse.csr_matrix(matrix), dict.fromkeys(seeds, 1))
    return Trial(run, partial(residual, matrix, seeds))


def library(name: str, prebuilt: bool) -> Trial:
    """NetworKit has no personalised PageRank, so it gets the easier job of restarting from every node."""
    import igraph
    import networkit

    matrix, seeds = inputs.heavy_tailed(NODES), inputs.seeds()

    def build() -> object:
        upper = sparse.triu(matrix)
        if name == "igraph":
            return igraph.Graph(n=NODES, edges=np.column_stack(upper.coords))
        return networkit.GraphFromCoo(tuple(ends.astype(np.uint64) for ends in upper.coords), n=NODES)

    built = build() if prebuilt else None

    def run() -> list[float]:
        graph = built if prebuilt else build()
        if name == "igraph":
            return graph.personalized_pagerank(directed=False, reset_vertices=seeds)
        return networkit.centrality.PageRank(graph, 0.85, 1e-11).run().scores()

    return Trial(run, partial(residual, matrix, seeds if name == "igraph" else slice(None)))


def product(width: int) -> Trial:
    """One product in float32 with its bytes counted as cache lines, or with no columns a plain read of memory."""
    import time

    if width:
        engine = pg.Graph(inputs.heavy_tailed(NODES)).edges
        block = np.ones((NODES, width), np.float32)
        run, moved = partial(engine.product, block, np.empty_like(block)), engine.entries * (4 + 64)
    else:
        halves = np.ones((2, 2**26), np.int64)
        run, moved = partial(parallel_map, np.max, halves), halves.nbytes

    def timed() -> float:
        start = time.perf_counter()
        run()
        rates.append(moved / (time.perf_counter() - start) / 1e9)
        return max(rates)

    rates: list[float] = []
    return Trial(timed, lambda rate: f"{rate:.0f} GB/s")


def entries(data: Path) -> list[Entry]:
    job = "10M edges, 40 seeds"
    return [
        *(Entry(job, f"propagule {name}", ours, (name,)) for name in ("pagerank", "auto", "diffusion", "epidemic")),
        Entry(job, "propagule pagerank, graph prebuilt", ours, ("pagerank", NODES, 40, True)),
        *(Entry(job, f"scikit-network {name}", scikit_network, (name,)) for name in ("piteration", "diteration")),
        *(
            Entry(job, name + ", graph prebuilt" * prebuilt, library, (name, prebuilt))
            for name in ("igraph", "NetworKit")
            for prebuilt in (False, True)
        ),
        Entry("bandwidth", "reading 1 GB", product, (0,)),
        *(Entry("bandwidth", f"product, {width} wide", product, (width,)) for width in (1, 16)),
    ]
