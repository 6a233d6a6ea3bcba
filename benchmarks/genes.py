"""Ranking from scores, and significance.

    python -m benchmarks.genes DATA_FOLDER [scores | variants | calibration | permutations | speed | files ...]

The networks are those with a group of 24 nodes or more that holds at most 35% of the graph.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score

import propagule as pg
from benchmarks.datasets import Dataset, graphs
from propagule.model.significance import DAMPING, STEPS, DegreeNull, degree_strata
from propagule.progress import quietly

DRAWS = 12
DAMPINGS = (0.0, 0.3, 0.5, 0.7, 0.85, 0.95)


def networks(root: Path) -> Iterator[tuple[Dataset, list[np.ndarray]]]:
    """Each network with the group of each draw."""
    for data in graphs(root):
        if groups := [group for group in data.groups if 24 <= len(group) <= 0.35 * data.size]:
            order = np.random.default_rng(0).permutation(len(groups))
            yield data, [groups[order[draw % len(groups)]] for draw in range(DRAWS)]


def noisy(size: int, group: np.ndarray, draw: int) -> tuple[np.ndarray, np.ndarray]:
    """Who is in the group, and unit Gaussian noise."""
    return np.isin(np.arange(size), group), np.random.default_rng(draw).normal(size=size)


def smoothed(adjacency: sparse.csr_array, scores: np.ndarray) -> dict[float, np.ndarray]:
    """(I − α D^−½ W D^−½)⁻¹ scores at each damping α, which is the usual network propagation."""
    scale = adjacency.sum(axis=1)[:, None] ** -0.5
    block = own = np.nan_to_num(scores - np.nanmean(scores))[:, None] * np.ones(len(DAMPINGS))
    for _ in range(100):
        block = own + np.array(DAMPINGS) * scale * (adjacency @ (scale * block))
    return dict(zip(DAMPINGS, block.T, strict=True))


def precisions(graph: pg.Graph, data: Dataset, tasks: list[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    """Mean average precision over pairs of truth and scores. The best damping is chosen with the truth in hand."""
    rows = []
    for truth, scores in tasks:
        answers = smoothed(data.adjacency, scores) | {"default": pg.rank(graph, scores=scores).scores}
        rows.append({name: 100 * average_precision_score(truth, answer) for name, answer in answers.items()})
    means = pd.DataFrame(rows).mean()
    return {
        "raw": means[0.0],
        "α 0.85": means[0.85],
        "best α": means[list(DAMPINGS)].max(),
        "default": means["default"],
    }


def scores(root: Path) -> pd.DataFrame:
    """Unit Gaussian noise, with 1.5 added in one group."""
    results = {}
    for data, groups in networks(root):
        tasks = [noisy(data.size, group, draw) for draw, group in enumerate(groups)]
        results[data.name] = precisions(data.graph(), data, [(truth, noise + 1.5 * truth) for truth, noise in tasks])
    table = pd.DataFrame(results).T
    table.loc["mean"] = table.mean()
    return table.round(1)


def variants(root: Path) -> pd.DataFrame:
    """Other kinds of score and of graph, as means over the networks."""
    rng, results = np.random.default_rng(0), {}
    kinds = {
        "1.5 added": lambda truth, noise: noise + 1.5 * truth,
        "0.75 added": lambda truth, noise: noise + 0.75 * truth,
        "3 added": lambda truth, noise: noise + 3 * truth,
        "exponential of the scores": lambda truth, noise: np.exp(noise + 1.5 * truth),
        "noise from t with 3 degrees": lambda truth, noise: rng.standard_t(3, len(truth)) + 1.5 * truth,
        "zero under 1.5": lambda truth, noise: np.maximum(noise + 1.5 * truth - 1.5, 0),
        "half have no score": lambda truth, noise: np.where(rng.random(len(truth)) < 0.5, np.nan, noise + 1.5 * truth),
    }
    for data, groups in networks(root):
        graph, tasks = data.graph(), [noisy(data.size, group, draw) for draw, group in enumerate(groups[:4])]
        for kind, make in kinds.items():
            results[kind, data.name] = precisions(graph, data, [(task[0], make(*task)) for task in tasks])
        plain, mixed = [(task[0], kinds["1.5 added"](*task)) for task in tasks], rng.permutation(data.size)
        results["the group is random", data.name] = precisions(graph, data, [(a[mixed], b[mixed]) for a, b in plain])
        small = [noisy(data.size, group, draw) for draw, group in enumerate(sorted(groups, key=len)[:4])]
        results["the smallest groups", data.name] = precisions(graph, data, [(a, b + 1.5 * a) for a, b in small])
        layers = {"real": data.adjacency, "noise": data.adjacency[mixed][:, mixed]}
        summed = Dataset(data.name, data.groups, adjacency=layers["real"] + layers["noise"])
        results["with a layer of noise", data.name] = precisions(pg.Graph(layers), summed, plain)
    return pd.DataFrame(results).T.groupby(level=0, sort=False).mean().round(1)


def calibration(root: Path) -> pd.DataFrame:
    """Lists of 30 seeds, or half of a smaller group, and scores. Shares are in percent."""
    rng, rows = np.random.default_rng(0), []
    for data, groups in networks(root):
        graph, degrees = data.graph(), data.adjacency.sum(axis=1)
        for draw, group in enumerate(groups):
            truth, noise = noisy(data.size, group, draw)
            lists = {
                "random seeds": rng.choice(data.size, 30, replace=False),
                "seeds drawn by degree": rng.choice(data.size, 30, replace=False, p=degrees / degrees.sum()),
                "seeds among the 100 largest hubs": rng.choice(np.argsort(-degrees)[:100], 30, replace=False),
                "seeds from a group": rng.choice(group, min(30, len(group) // 2), replace=False),
            }
            numbers = {
                "random scores": noise,
                "random scores, 98% zero": np.maximum(noise - 2.05, 0),
                "scores that rise with degree": noise + np.log(degrees),
                "scores raised in a group": noise + 1.5 * truth,
            }
            rankings = {kind: pg.rank(graph, seeds) for kind, seeds in lists.items()}
            for kind, ranking in (rankings | {kind: pg.rank(graph, scores=x) for kind, x in numbers.items()}).items():
                tests = ranking.significance().dropna()
                found = tests.node[tests.q_value <= 0.05]
                rows.append(
                    {
                        "kind": kind,
                        "network": data.name,
                        "p < 0.01": 100 * (tests.p_value < 0.01).mean(),
                        "lists with a discovery": 100 * bool(len(found)),
                        "discoveries": len(found),
                        "in the group": truth[found].sum() if "group" in kind else np.nan,
                        "list's p < 0.05": 100 * (ranking.p_value < 0.05),
                        "smoothed": np.nan if kind in lists else 100 * (ranking.evidence.share.max() < 1),
                    }
                )
    table = pd.DataFrame(rows)
    real = table[table.kind == "seeds from a group"].assign(kind=lambda part: "  on " + part.network)
    return pd.concat([table, real]).drop(columns="network").groupby("kind", sort=False).mean().round(2)


def shuffles(null: DegreeNull, count: int) -> Iterator[np.ndarray]:
    """The seeds as zeros and ones, shuffled among nodes of like degree."""
    rng, values = np.random.default_rng(1), np.isin(np.arange(null.engine.size), null.rows).astype(np.float32)
    strata = [rows for rows in degree_strata(null.engine, np.arange(len(values))) if values[rows].any()]
    for _ in range(count):
        for rows in strata:
            values[rows] = rng.permutation(values[rows])
        yield values.copy()


def plain_test(adjacency: sparse.csr_array, null: DegreeNull, count: int, together: int = 1) -> np.ndarray:
    """Each node's p-value from its own shuffles alone, in SciPy, with so many walked `together`."""
    degrees = adjacency.sum(axis=1)[:, None]

    def walk(block: np.ndarray) -> np.ndarray:
        block, total = block / np.sqrt(degrees), 0
        for _ in range(STEPS):
            block = DAMPING * (adjacency @ block) / degrees
            total += block
        return total

    observed = walk(np.isin(np.arange(len(degrees)), null.rows)[:, None])
    draws, above, drawn = shuffles(null, count), 1, 1
    for _ in range(count // together):
        block = np.stack([next(draws) for _ in range(together)], axis=1)
        above += ((walk(block) >= observed * (1 - 1e-9)) & (block == 0)).sum(axis=1)
        drawn += (block == 0).sum(axis=1)
    return above / drawn


def group_lists(root: Path) -> Iterator[tuple[Dataset, pg.Graph, np.ndarray]]:
    for data, groups in networks(root):
        yield data, data.graph(), np.random.default_rng(0).choice(groups[0], min(30, len(groups[0]) // 2), False)


def permutations(root: Path) -> pd.DataFrame:
    """Against 5,000 plain shuffles. The factor between two p-values is taken where either is from 0.002 to 0.05."""
    results = {}
    for data, graph, seeds in group_lists(root):
        null = pg.rank(graph, seeds, "pagerank").null
        pairs = np.delete(np.c_[null.tests[:, 1], plain_test(data.adjacency, null, 5000, 100)], seeds, axis=0)
        factors = (pairs.max(axis=1) / pairs.min(axis=1))[((pairs > 0.002) & (pairs < 0.05)).any(axis=1)]
        results[data.name] = [spearmanr(pairs)[0], np.median(factors), np.quantile(factors, 0.95)]
    return pd.DataFrame(results, ["Spearman", "median factor", "95th percentile"]).T.round(2)


def speed(root: Path) -> pd.DataFrame:
    """Seconds of CPU, and how many times as long 1,000 permutations take. Those are timed on 100."""

    def seconds(work, *arguments) -> float:
        start = time.process_time()
        work(*arguments)
        return time.process_time() - start

    def pageranks(graph: pg.Graph, null: DegreeNull) -> None:
        for values in shuffles(null, 100):
            pg.rank(graph, np.flatnonzero(values), "pagerank")

    results = {}
    for data, graph, seeds in group_lists(root):
        rankings = [pg.rank(graph, seeds, "pagerank") for _ in range(4)]
        own, null = min(seconds(ranking.significance) for ranking in rankings), rankings[0].null
        results[data.name] = {
            "significance, s": own,
            "PageRank for each": 10 * seconds(pageranks, graph, null) / own,
            "the same walks for each": 10 * seconds(plain_test, data.adjacency, null, 100) / own,
            "the same walks, 50 at once": 10 * seconds(plain_test, data.adjacency, null, 100, 50) / own,
        }
    return pd.DataFrame(results).T.round(3)


def files(root: Path) -> pd.DataFrame:
    """Real scores on the human interactome."""
    folder = root / "files" / "genes"
    graph, table = pg.read_graph(folder / "interactome_symbols.csv.gz"), pd.read_csv(folder / "airway_deseq2.csv.gz")
    sets = {f"airway, {name}": table.set_index("gene")[name] for name in ("pvalue", "stat")}
    for name in ("pan12_frequency", "pan12_mutsig"):
        sets[name] = pd.read_csv(folder / f"{name}.txt.gz", sep=" ", header=None, index_col=0)[1]
    results = {}
    for name, given in sets.items():
        ranking = pg.rank(graph, scores=given)
        frame = ranking.to_frame()
        own = frame.given_score.rank(ascending=given.name == "pvalue", method="min")
        results[name] = {
            "first": " ".join(frame.node[:5]),
            "new in the top 200": int((~(own[:200] <= 200)).sum()),
            "network's share": round(1 - ranking.evidence.set_index("view").share["own scores"], 2),
            "q ≤ 0.05": int(ranking.significance().q_value.le(0.05).sum()),
        }
    return pd.DataFrame(results).T


def main() -> None:
    parts = {part.__name__: part for part in (scores, variants, calibration, permutations, speed, files)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    options = parser.parse_args()
    for name in options.parts:
        with quietly():
            print(f"{parts[name].__doc__}\n{parts[name](options.data).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
