"""Lists of seeds to rank from, and how a ranking of them is scored."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.datasets import Dataset, network
from benchmarks.papers_output import show

DRAWS = 12
Ranker = Callable[[list[int]], np.ndarray]


@dataclass(frozen=True)
class Task:
    """Find the rest of `members` from `seeds` and `negatives`. The `unknown` rows have no label, and are not scored."""

    setting: str
    seeds: np.ndarray
    members: np.ndarray
    negatives: tuple[int, ...] = ()
    unknown: tuple[int, ...] = ()

    @property
    def right(self) -> np.ndarray:
        return np.isin(self.seeds, self.members)

    def precision(self, scores: np.ndarray, known: Iterable[int] = ()) -> float:
        """Average precision in percent, among the nodes that are neither seeds nor `known`."""
        found = np.zeros(len(scores), bool)
        found[self.members] = True
        given = [*self.seeds, *self.negatives, *self.unknown, *known]
        return 100 * average_precision_score(np.delete(found, given), np.delete(scores, given))


def spoiled(data: Dataset, wrong: int, by_degree: bool = False) -> list[Task]:
    """A fifth of a group, from 8 to 30 nodes, with `wrong` outsiders for each, drawn evenly or `by_degree`."""
    groups = [group for group in data.groups if 24 <= len(group) <= 0.35 * data.size]
    turns = np.random.default_rng(0).permutation(len(groups))
    tasks = []
    for draw, turn in enumerate(np.resize(turns, DRAWS) if groups else []):
        rng, members = np.random.default_rng([wrong, draw]), groups[turn]
        count = min(30, max(8, len(members) // 5))
        chances = data.adjacency.sum(axis=1) if by_degree else np.ones(data.size)
        chances[members] = 0
        seeds = [rng.choice(members, count, replace=False)]
        seeds.append(rng.choice(data.size, wrong * count, replace=False, p=chances / chances.sum()))
        setting = f"{wrong} {'hub' if by_degree else 'wrong'}" if wrong else "clean"
        tasks.append(Task(setting, rng.permutation(np.concatenate(seeds)), members))
    return tasks


def scattered(data: Dataset) -> list[Task]:
    """Three right seeds from each of five small groups, and one from each of ten more."""
    groups = [group for group in data.groups if 6 <= len(group) <= 100]
    tasks = []
    for draw in range(DRAWS if len(groups) >= 20 else 0):
        rng = np.random.default_rng(draw)
        sought = [groups[index] for index in rng.choice(len(groups), 15, replace=False)]
        seeds = [rng.choice(*pair, replace=False) for pair in zip(sought, [3] * 5 + [1] * 10, strict=True)]
        tasks.append(Task("scattered", np.unique(np.concatenate(seeds)), np.unique(np.concatenate(sought))))
    return tasks


def rarest(truth: pd.Series, size: int) -> list[Task]:
    """Twenty seeds of the rarest class: alone, with 20 wrong ones, or with 80 negatives. Five draws of each."""
    sought = truth == truth.value_counts().idxmin()
    members, unknown = truth.index[sought].to_numpy(), tuple(np.setdiff1d(np.arange(size), truth.index))
    tasks = []
    for draw in range(5):
        rng = np.random.default_rng(draw)
        right, others = rng.permutation(members)[:20], rng.permutation(truth.index[~sought])
        tasks += [
            Task("20 seeds", right, members, (), unknown),
            Task("20 seeds, 20 wrong", np.r_[right, others[:20]], members, (), unknown),
            Task("20 seeds, 80 negatives", right, members, tuple(others[:80]), unknown),
        ]
    return tasks


def noisy(data: Dataset) -> list[Task]:
    return [task for wrong in (0, 1, 4) for task in spoiled(data, wrong)]


def every_task(data: Dataset) -> list[Task]:
    return noisy(data) + spoiled(data, 1, True) + spoiled(data, 4, True) + scattered(data)


def mean_precision(ranker: Ranker, tasks: list[Task]) -> pd.Series:
    """By setting."""
    values = pd.Series([task.precision(ranker(task.seeds.tolist())) for task in tasks])
    return values.groupby([task.setting for task in tasks], sort=False).mean()


def show_percent(frame: pd.DataFrame) -> None:
    show(frame.map(lambda value: "" if pd.isna(value) else f"{value:.1f}"))


def dblp(root: Path) -> Dataset:
    """Co-authors, in the 5,000 best communities of Yang and Leskovec."""
    folder = root / "large"
    edges = pd.read_csv(folder / "com-dblp.ungraph.txt.gz", sep="\t", comment="#", names=["source", "target"])
    members = pd.read_csv(folder / "com-dblp.top5000.cmty.txt.gz", names=["line"]).line.str.split().explode()
    return network("DBLP", edges, pd.DataFrame({"node": members.astype(int).to_numpy(), "label": members.index}))


def generated(name: str, graph: nx.Graph, groups: Iterable[Iterable[int]]) -> Dataset:
    labels = pd.DataFrame([(node, label) for label, group in enumerate(groups) for node in group])
    return network(name, nx.to_pandas_edgelist(graph), labels.set_axis(["node", "label"], axis=1))


def held_out(root: Path) -> list[Dataset]:
    """Generated graphs that played no part in choosing the method, and DBLP, which decided two of its parts."""
    lfr = nx.LFR_benchmark_graph(5000, 2.5, 1.5, 0.4, 15, max_degree=100, min_community=30, max_community=300, seed=1)
    blocks = nx.planted_partition_graph(20, 200, 6 / 200, 6 / 3800, seed=1)
    plane = nx.random_geometric_graph(5000, 0.025, seed=1)
    squares = pd.Series({node: int(5 * x) * 5 + int(5 * y) for node, (x, y) in plane.nodes("pos")})
    return [
        dblp(root),
        generated("LFR", lfr, sorted({tuple(sorted(group)) for _, group in lfr.nodes("community")})),
        generated("20 blocks", blocks, blocks.graph["partition"]),
        generated("squares of a plane", plane, squares.groupby(squares).groups.values()),
    ]
