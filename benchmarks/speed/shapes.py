"""Awkward inputs and the other jobs, which have no peer here but must not be out of line."""

from pathlib import Path

import numpy as np

import propagule as pg
from benchmarks.speed import growth, inputs
from benchmarks.speed.harness import Entry, Trial
from benchmarks.speed.tables import accuracy

LATTICES = {"chain of 100,000": (100_000,), "grid of 500 × 500": (500, 500)}


def lattice(sides: tuple[int, ...], job: str, method: str) -> Trial:
    """Seeded at one corner, or labelled at two opposite ones."""
    matrix = inputs.lattice(*sides)
    if job == "rank":
        falling = lambda scores: f"{np.mean(np.diff(scores[1 : sides[0]]) < 0):.0%} falling along a side"  # noqa: E731
        return Trial(lambda: pg.rank(pg.Graph(matrix), [0], method).scores, falling)
    labels = {0: "p", matrix.shape[0] - 1: "q"}
    return Trial(
        lambda: pg.classify(pg.Graph(matrix), labels, method).labels, lambda found: f"{np.mean(found == 'p'):.1%} p"
    )


def text() -> Trial:
    counts, truth = inputs.documents(50_000)
    labels = inputs.first_labels(truth, 5)
    return Trial(lambda: pg.classify(pg.Graph.from_features(counts), labels).labels, accuracy(truth))


def on_a_built_graph(job: str) -> Trial:
    from propagule.report import write_labelling

    points, truth = inputs.embeddings(100_000, 128)
    graph, labels = pg.Graph.from_features(points), inputs.first_labels(truth, 5)
    result = pg.classify(graph, labels)
    if job == "predict 10,000 rows":
        model = pg.GraphClassifier().fit(points[:-10_000], np.where(result.given, truth, -1)[:-10_000])
        return Trial(lambda: model.predict(points[-10_000:]), accuracy(truth[-10_000:]))
    if job == "suggest 100":
        return Trial(lambda: pg.suggest(graph, labels, 100), lambda rows: f"{len(set(truth[rows]))} classes of 20")
    if job == "report":
        return Trial(lambda: write_labelling(graph, result), lambda page: f"{len(page) / 1e6:.1f} MB")
    if job == "evaluate":
        return Trial(
            lambda: pg.evaluate(graph, labels=labels, draws=2), lambda found: f"{found.to_frame().draws.sum()} runs"
        )
    more = inputs.first_labels(truth, 6)
    return Trial(lambda: pg.classify(graph, more).labels, accuracy(truth))


def on_a_built_network(job: str) -> Trial:
    from propagule.report import write_ranking

    graph = pg.Graph(inputs.heavy_tailed(1_000_000))
    if job == "suggest 100":
        return Trial(
            lambda: pg.suggest(graph, {}, 100), lambda rows: f"{len({row % 10 for row in rows})} classes of 10"
        )
    ranking = pg.rank(graph, inputs.seeds())
    return Trial(lambda: write_ranking(graph, ranking), lambda page: f"{len(page) / 1e6:.1f} MB")


def entries(data: Path) -> list[Entry]:
    methods = [("rank", name) for name in ("auto", "pagerank", "diffusion", "epidemic")]
    methods += [("classify", name) for name in ("auto", "poisson", "ensemble")]
    jobs = "classify with 20 more labels", "predict 10,000 rows", "suggest 100", "evaluate", "report"
    return [
        *(Entry(name, " ".join(way), lattice, (sides, *way)) for name, sides in LATTICES.items() for way in methods),
        *(Entry("20,000 × 128", f"{count:,} classes", growth.table, (20_000, 5, count)) for count in (20, 1000)),
        Entry("50,000 × 50,000 word counts", "classify", text),
        Entry("100,000 × 128", "first classify", growth.table, (100_000,)),
        *(Entry("100,000 × 128, graph built", job, on_a_built_graph, (job,)) for job in jobs),
        *(Entry("10M edges, graph built", job, on_a_built_network, (job,)) for job in ("suggest 100", "report")),
    ]
