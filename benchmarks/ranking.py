"""The figures of docs/methods/ranking-accuracy.md: python -m benchmarks.ranking DATA_FOLDER [PART ...]"""

import argparse
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import roc_auc_score

import propagule as pg
from benchmarks import datasets
from benchmarks.papers_output import show
from benchmarks.ranking_field import ablation, field, rings
from benchmarks.ranking_tasks import Ranker, Task, every_task, held_out, mean_precision, noisy, show_percent, spoiled

SETTINGS = ["clean", "1 wrong", "4 wrong", "1 hub", "4 hub", "scattered"]


def ours(graph: pg.Graph, method: str = "auto", **options) -> Ranker:
    return lambda seeds: pg.rank(graph, seeds, method, **options).scores


def over_graphs(results: dict[tuple[str, str], pd.Series]) -> pd.DataFrame:
    """From precisions by method and graph to a frame with a column for each setting."""
    frame = pd.DataFrame(results).T.rename_axis(["method", "graph"])
    return frame[[setting for setting in SETTINGS if setting in frame]]


def networks(root: Path) -> list[datasets.Dataset]:
    return [data for data in datasets.graphs(root) if noisy(data)]


def stored_peers(root: Path) -> pd.DataFrame:
    tables = []
    for kind, noun in ("noisy", "wrong"), ("hubs", "hub"), ("scattered", ""):
        table = pd.read_csv(root / f"peers-rank-{kind}.csv")
        names = {f"{wrong} wrong per right": f"{wrong} {noun}" if wrong else "clean" for wrong in (0, 1, 4)}
        tables.append(table.replace({"setting": names}).rename(columns={"set": "graph"}))
    return pd.concat(tables).pivot_table("score", ["method", "graph"], "setting")[SETTINGS]


def peers(root: Path) -> None:
    """Mean average precision beside the peers', over all graphs and on each."""
    mine = over_graphs(
        {("auto", data.name): mean_precision(ours(data.graph()), every_task(data)) for data in networks(root)}
    )
    theirs = stored_peers(root)
    show_percent(pd.concat([mine, theirs]).groupby("method", sort=False).mean())
    auto, best = mine.loc["auto"], theirs.groupby("graph").max()
    show(auto.map("{:.1f}".format).add(best.map(" ({:.1f})".format)).replace("nan (nan)", ""))


def unseen(root: Path) -> None:
    """Generated graphs that no constant was tuned on, and DBLP."""
    import pygrank

    results = {}
    for data in held_out(root):
        graph, links = data.graph(), nx.from_scipy_sparse_array(data.adjacency)
        walk = pygrank.PageRank(0.85, max_iters=1000, preprocessor=pygrank.preprocessor(assume_immutability=True))
        oversampling, pagerank = pygrank.SeedOversampling(walk), ours(graph, "pagerank")
        rankers = {
            "auto": ours(graph),
            "PageRank": pagerank,
            "PageRank / degree": lambda seeds, run=pagerank, degrees=graph.edges.degrees: run(seeds) / degrees,
            "pygrank oversampling": lambda seeds, run=oversampling, on=links: run(on, dict.fromkeys(seeds, 1.0)).np,
        }
        tasks = every_task(data)
        results |= {(name, data.name): mean_precision(ranker, tasks) for name, ranker in rankers.items()}
    show_percent(over_graphs(results).swaplevel())


def planted(root: Path) -> None:
    """AUC on Galstyan and Cohen's graph, with 40 right seeds and 200 wrong."""
    rows = []
    for draw in range(20):
        graph, classes = pg.planted_graph((200, 2000), (5, 20), 5, random_state=draw)
        rng = np.random.default_rng(draw)
        seeds = np.r_[rng.choice(200, 40, replace=False), 200 + rng.choice(2000, 200, replace=False)]
        scores = {method: ours(graph, method)(seeds) for method in ("auto", "epidemic", "diffusion", "pagerank")}
        truth = np.delete(classes == 0, seeds)
        rows.append({method: roc_auc_score(truth, np.delete(values, seeds)) for method, values in scores.items()})
    show(pd.DataFrame(rows).agg(["mean", "min"]).rename_axis("AUC"))


def trust(root: Path) -> None:
    """How well trust tells wrong seeds and is calibrated, how high scores go, and whether recall's interval holds."""
    lists, seeds = [], []
    for data in networks(root):
        graph, degrees, rng = data.graph(), data.adjacency.sum(axis=1), np.random.default_rng(0)
        tasks = every_task(data)
        for setting, chances in ("random", None), ("random hubs", degrees / degrees.sum()):
            drawn = [rng.choice(data.size, count, replace=False, p=chances) for count in [10, 30, 100] * 2]
            tasks += [Task(setting, rows, np.empty(0, int)) for rows in drawn]
        if data.name == "human_interactome":
            tasks += [Task("whole diseases", group, group) for group in data.groups if len(group) >= 20][::4]
        for task in tasks:
            ranking = pg.rank(graph, task.seeds)
            values, order = np.array([ranking.trust[seed] for seed in task.seeds]), ranking.to_frame().node
            row = {"seeds": task.setting, "warned of": ranking.p_value > 0.1, "top score": ranking.scores[order[0]]}
            if task.right.any():
                row["right seeds doubted"] = (values[task.right] < 0.5).mean()
                row["trust AUC"] = np.nan if task.right.all() else roc_auc_score(task.right, values)
            if len(rest := np.setdiff1d(task.members, task.seeds)):
                seeds.append(pd.DataFrame({"trust": values, "right": task.right}))
                found = {depth: order[:depth].isin(rest).sum() / len(rest) for depth in (20, 100, 500)}
                holds = [ranking.recall(k).low <= share <= ranking.recall(k).high for k, share in found.items()]
                row["recall holds"] = np.mean(holds)
            lists.append(row)
    show(pd.DataFrame(lists).groupby("seeds", sort=False).mean())
    pooled = pd.concat(seeds)
    show(
        pooled.groupby(pd.cut(pooled.trust, np.linspace(0, 1, 6)), observed=True)
        .agg(["mean", "size"])
        .iloc[:, [0, 2, 3]]
        .set_axis(["mean trust", "share that is right", "seeds"], axis=1)
    )


def useless(root: Path) -> None:
    """What useless evidence costs a network, on clean lists and those with one wrong seed for each right one."""
    results = {}
    for data in [data for data in networks(root) if data.size < 5000]:
        real, rng = sparse.triu(data.adjacency, format="csr"), np.random.default_rng(0)
        noise = sparse.csr_array(
            (np.ones(15 * real.nnz), tuple(rng.integers(data.size, size=(2, 15 * real.nnz)))), real.shape
        )
        amounts, odd = real.copy(), real.copy()
        amounts.data, odd.data[0] = rng.lognormal(0, 2.5, real.nnz), 10_000
        graphs = {
            "nothing": data.graph(),
            "a random layer with 15 times the edges": pg.Graph({"real": real, "noise": noise.sign()}),
            "random weights with a heavy tail": pg.Graph(amounts),
            "one weight of 10,000": pg.Graph(odd),
            "ten random columns": pg.Graph(real, features=rng.normal(size=(data.size, 10))),
        }
        tasks = spoiled(data, 0) + spoiled(data, 1)
        results |= {(name, data.name): mean_precision(ours(graph), tasks) for name, graph in graphs.items()}
    show_percent(over_graphs(results).groupby("method", sort=False).mean().rename_axis("added"))


def inputs(root: Path) -> None:
    """What edge weights, negatives and features add."""
    string = {
        name: datasets.load_graph(root / "graphs" / "string_ecoli", name == "weights") for name in ("weights", "none")
    }
    plain, rng = string["none"], np.random.default_rng(0)
    tasks = noisy(plain)
    for members in [group for group in plain.groups if 6 <= len(group) < 24] * 3:
        outsiders = rng.choice(np.delete(np.arange(plain.size), members), 3, replace=False)
        right = rng.choice(members, 3, replace=False)
        tasks += [Task("3 right", right, members), Task("3 right, 3 wrong", np.r_[right, outsiders], members)]
    results = {name: mean_precision(ours(data.graph()), tasks) for name, data in string.items()}
    show_percent(pd.DataFrame(results).T.rename_axis("STRING"))

    rows = []
    for data in networks(root):
        graph = data.graph()
        for task in spoiled(data, 0) + spoiled(data, 1):
            scores = ours(graph)(task.seeds)
            outside = np.delete(np.arange(data.size), np.r_[task.members, task.seeds])
            kinds = {
                "random": rng.choice(outside, 10, replace=False),
                "top": outside[np.argsort(-scores[outside])[:10]],
            }
            for kind, known in kinds.items():
                after = ours(graph, negatives=known)(task.seeds)
                rows.append((f"{task.setting}, 10 {kind}", task.precision(scores, known), task.precision(after, known)))
    show_percent(pd.DataFrame(rows, columns=["negatives", "struck out", "given"]).groupby("negatives").mean())

    results = {}
    for data in [data for data in datasets.tables(root) if noisy(data)]:
        graph, points = data.graph(), data.features - data.features.mean(axis=0)
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        rankers = {
            "auto": ours(graph),
            "pagerank": ours(graph, "pagerank"),
            "cosine to the seeds' mean": lambda seeds, points=points: points @ points[seeds].mean(axis=0),
        }
        results |= {(name, data.name): mean_precision(ranker, noisy(data)) for name, ranker in rankers.items()}
    print("Tables:", ", ".join(sorted({name for _, name in results})))
    show_percent(over_graphs(results).groupby("method", sort=False).mean())


def main() -> None:
    parts = {part.__name__: part for part in (peers, field, rings, useless, unseen, planted, trust, inputs, ablation)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", pg.PropaguleWarning)
    for name in arguments.parts or parts:
        print(parts[name].__doc__, end="\n\n")
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
