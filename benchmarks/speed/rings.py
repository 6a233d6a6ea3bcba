"""A fraud analyst's job, on generated accounts with shared identifiers, and payments."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import propagule as pg
from benchmarks.speed.harness import Entry, Trial
from propagule.graph.planted_rings import planted_rings


def ours(size: int, with_payments: bool) -> Trial:
    """From the data frames to a ranking, from 30 seeds for each 20,000 accounts."""
    accounts, payments, fraud = planted_rings(size)
    seeds = np.random.default_rng(1).choice(accounts.index[fraud], 30 * size // 20_000, replace=False).tolist()
    if with_payments:  # Every account is a node, even one with no payment.
        payments = pd.concat([payments, pd.DataFrame({"payer": accounts.index, "payee": accounts.index, "amount": 1})])

    def run() -> pg.Ranking:
        if with_payments:
            return pg.rank(pg.Graph.from_edges(payments, directed=True).with_features(accounts), seeds)
        return pg.rank(pg.Graph.from_features(accounts), seeds)

    def check(ranking: pg.Ranking) -> str:
        others = ~ranking.nodes.isin(seeds)
        truth = fraud[accounts.index.get_indexer(ranking.nodes)]
        return f"average precision {average_precision_score(truth[others], ranking.scores[others]):.2f}"

    return Trial(run, check)


def entries(data: Path) -> list[Entry]:
    return [
        Entry(f"{size:,} accounts", "propagule" + ", with payments" * paid, ours, (size, paid))
        for size in (100_000, 1_000_000)
        for paid in (False, True)
    ]
