"""The default ranker's other jobs: many sets of seeds, explanations, and the field sets beside a random forest."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

import propagule as pg
from benchmarks import datasets, field_sets
from benchmarks.ranking_tasks import Task, rarest, spoiled
from benchmarks.speed import inputs
from benchmarks.speed.forest_columns import forest_columns
from benchmarks.speed.harness import RUNS, Entry, Trial
from benchmarks.speed.networks import NODES, precision, residual

SETS = {number: [seed + 50 * number for seed in inputs.seeds(30)] for number in range(300)}


def seed_sets(method: str) -> Trial:
    matrix = inputs.heavy_tailed(20_000)
    return Trial(lambda: pg.rank_many(pg.Graph(matrix), SETS, method), lambda rankings: precision(rankings[0]))


def seed_sets_by_scikit_network() -> Trial:
    from sknetwork.ranking import PageRank

    matrix, model = inputs.heavy_tailed(20_000), PageRank(n_iter=300, tol=1e-9)
    theirs = sparse.csr_matrix(matrix)
    return Trial(
        lambda: [model.fit_predict(theirs, dict.fromkeys(seeds, 1)) for seeds in SETS.values()],
        lambda scores: residual(matrix, SETS[0], scores[0]),
    )


def explained(folder: Path | None, job: str) -> Trial:
    """On a graph that is built already. Each run explains a ranking that has not been explained before."""
    data = folder and datasets.load_graph(folder)
    graph = data.graph() if data else pg.Graph(inputs.heavy_tailed(NODES))
    seeds = spoiled(data, 0)[0].seeds if data else inputs.seeds()
    if job == "rank":
        return Trial(lambda: pg.rank(graph, seeds), lambda ranking: f"{len(ranking.seeds)} seeds")
    rankings = [pg.rank(graph, seeds) for _ in range(RUNS)]
    return Trial(lambda: rankings.pop().explain(), lambda reasons: f"{len(reasons)} reasons")


def by_default(arrays: field_sets.Arrays, task: Task) -> np.ndarray:
    return pg.rank(arrays.graph(), task.seeds, negatives=task.negatives).scores


def by_forest(arrays: field_sets.Arrays, task: Task) -> np.ndarray:
    """Where no negatives are known, 500 random rows stand in for them."""
    points = forest_columns(arrays)
    rest = np.delete(np.arange(len(points)), task.seeds)
    rows = np.r_[task.seeds, task.negatives or np.random.default_rng(0).choice(rest, 500, replace=False)]
    forest = RandomForestClassifier(200, random_state=0).fit(points[rows], np.arange(len(rows)) < len(task.seeds))
    return forest.predict_proba(points)[:, 1]


def field(root: Path, ranker: Callable[[field_sets.Arrays, Task], np.ndarray]) -> Trial:
    """Every set in each of its three settings, each time from the arrays."""
    jobs = []
    for name in field_sets.names(root, "rank"):
        arrays, truth = field_sets.read(root, name)
        jobs += [(arrays, task) for task in rarest(truth, arrays.features.shape[0])[:3]]

    def check(answers: list[np.ndarray]) -> str:
        values = [task.precision(scores) for (_, task), scores in zip(jobs, answers, strict=True)]
        return f"average precision {np.mean(values):.1f}"

    ranker(*jobs[0])  # A run is too long to repeat, so this one loads the code.
    return Trial(lambda: [ranker(*job) for job in jobs], check)


def entries(data: Path) -> list[Entry]:
    many, networks = "200,000 edges, 300 seed sets", {"Cora": data / "graphs" / "cora", "10M edges": None}
    return [
        *(Entry(many, f"propagule {method}", seed_sets, (method,)) for method in ("auto", "pagerank")),
        Entry(many, "scikit-network PageRank", seed_sets_by_scikit_network),
        *(
            Entry(f"{name}, graph built", job, explained, (folder, job))
            for name, folder in networks.items()
            for job in ("rank", "explain 20 nodes")
        ),
        Entry("24 field rankings, from the arrays", "propagule", field, (data, by_default)),
        Entry("24 field rankings, from the arrays", "random forest", field, (data, by_forest)),
    ]
