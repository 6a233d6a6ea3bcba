"""The parts of benchmarks.ranking that use columns: the field sets, generated fraud rings, and the ablation."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import propagule as pg
from benchmarks import field_sets
from benchmarks.ranking_tasks import Task, rarest, show_percent
from propagule.graph.planted_rings import planted_rings
from propagule.members.seeds import Seeds
from propagule.model.targets.seeds.scoring import fit_seeds
from propagule.model.targets.seeds.target import MEMBERS

ACCOUNTS, DRAWS = 20_000, 5


def field(root: Path) -> None:
    """Mean average precision for the rarest class of each field set, beside the best peer of each set and setting."""
    stored = pd.read_csv(root / "field" / "peers-rank.csv").pivot_table("score", ["set", "setting"], "method")
    rows = {}
    for name in field_sets.names(root, "rank"):
        graph, truth = field_sets.load(root, name)
        tasks, peers = rarest(truth, len(graph)), stored.loc[name].drop(columns="release 0.1.0")
        values = [task.precision(pg.rank(graph, task.seeds, negatives=task.negatives).scores) for task in tasks]
        ours = pd.Series(values).groupby([task.setting for task in tasks]).mean()
        theirs = {"best peer": peers.max(axis=1).mean(), "random forest": peers["random forest"].mean()}
        rows["held out" if name in field_sets.HELD_OUT else "tuning", name] = {**ours, "mean": ours.mean(), **theirs}
    frame = pd.DataFrame(rows).T.rename_axis(["part", "set"]).sort_index(ascending=[False, True])
    show_percent(frame)
    show_percent(pd.concat([frame.groupby("part", sort=False).mean(), frame.mean().to_frame("all").T]))


def ring_tasks() -> Iterator[tuple[str, pg.Graph, Task]]:
    """Thirty seeds among generated accounts, with and without their payments."""
    for draw in range(DRAWS):
        accounts, payments, fraud = planted_rings(ACCOUNTS, draw)
        accounts, ids = accounts.reset_index(drop=True), accounts.index
        members = np.flatnonzero(fraud)
        task = Task("", np.random.default_rng(draw).choice(members, 30, replace=False), members)
        ends = ids.get_indexer(payments.payer), ids.get_indexer(payments.payee)
        paid = sparse.csr_array((payments.amount, ends), shape=(ACCOUNTS, ACCOUNTS))
        yield "accounts", pg.Graph.from_features(accounts), task
        yield "with payments", pg.Graph(paid, features=accounts), task


def rings(root: Path) -> None:
    """Average precision on fraud rings, and the frauds among 150 reviewed leads, at once or in rounds of 50."""
    rows = []
    for name, graph, task in ring_tasks():
        first = pg.rank(graph, task.seeds)
        order = first.to_frame().node.to_numpy()
        seen = order[:50]
        for _ in range(2):
            fraud = np.isin(seen, task.members)
            again = pg.rank(graph, np.r_[task.seeds, seen[fraud]], negatives=seen[~fraud])
            seen = np.r_[seen, again.to_frame().node[:50]]
        found = [np.isin(leads, task.members).sum() for leads in (order[:150], seen)]
        rows.append((name, task.precision(first.scores), *found))
    columns = ["input", "average precision", "frauds in the top 150", "in three rounds of 50"]
    show_percent(pd.DataFrame(rows, columns=columns).groupby("input").mean())


def ablation(root: Path) -> None:
    """Mean average precision with fewer members, from clean seeds."""
    lists = {"all members": MEMBERS, "the walks alone": MEMBERS[:1]}
    for name, dropped in ("discriminant", "narrow"), ("forest", "all"):
        lists[f"no {name}"] = tuple(spec for spec in MEMBERS if not spec.kind.startswith(dropped))
    cases = [(f"rings, {name}", graph, task) for name, graph, task in ring_tasks() if name == "accounts"]
    for name in ["amazon_fraud", "bank_marketing", "credit_scoring", "sms_spam", "minesweeper"]:
        graph, truth = field_sets.load(root, name)
        cases += [(name, graph, task) for task in rarest(truth, len(graph)) if task.setting == "20 seeds"]
    rows = []
    for name, graph, task in cases:
        seeds = Seeds(np.sort(task.seeds), np.ones(len(task.seeds)), np.empty(0, int), np.empty(0))
        rows += [(title, name, task.precision(fit_seeds(graph, seeds, specs)[1])) for title, specs in lists.items()]
    show_percent(
        pd.DataFrame(rows, columns=["members", "set", "value"]).pivot_table("value", "members", "set", sort=False)
    )
