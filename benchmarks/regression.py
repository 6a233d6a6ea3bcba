"""R², the intervals and the trust of `regress`, beside the peers: python -m benchmarks.regression DATA_FOLDER

With --suggest, it compares values chosen by `suggest` with random ones.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import propagule as pg
from benchmarks import field_sets

# These played no part in choosing the method or its constants.
HELD_OUT = ("county_income", "reg_concrete")
SETTINGS, DRAWS = {"30": (30, 0), "200": (200, 0), "200, 10% wrong": (200, 20)}, 3


def draws(truth: pd.Series, count: int, wrong: int) -> Iterator[pd.Series]:
    """The values that the peers were given. A wrong one is off by five standard deviations."""
    for draw in range(DRAWS):
        random = np.random.default_rng([count, draw])
        given = truth.iloc[random.permutation(len(truth))[:count]].astype(float)
        given.iloc[:wrong] += 5 * truth.std() * random.choice([-1, 1], wrong)
        yield given.sort_index()


def measure(graph: pg.Graph, truth: pd.Series, given: pd.Series) -> dict[str, float]:
    """In percent: R² with a floor of 0, the values in their intervals, and the wrong and right ones in doubt."""
    result, rest = pg.regress(graph, given), truth.drop(given.index)
    answers, doubted = result.to_frame().loc[rest.index], pd.Series(result.trust) < 0.5
    shares = {
        "r2": max(0, 1 - np.mean((answers["value"].fillna(given.mean()) - rest) ** 2) / rest.var(ddof=0)),
        "held": rest.between(answers["low"], answers["high"]).mean(),
        "wrong doubted": doubted[given != truth[given.index]].mean(),
        "right doubted": doubted[given == truth[given.index]].mean(),
    }
    return {name: 100 * share for name, share in shares.items()}


def accuracy(root: Path) -> None:
    runs = []
    for name in field_sets.names(root, "regress"):
        graph, truth = field_sets.load(root, name)
        for setting, (count, wrong) in SETTINGS.items():
            runs += [
                {"set": name, "setting": setting} | measure(graph, truth, given) for given in draws(truth, count, wrong)
            ]
    table = pd.DataFrame(runs).groupby(["set", "setting"]).mean()
    peers = pd.read_csv(root / "field" / "peers-regress.csv", dtype={"setting": str})
    peers = peers.pivot_table("score", ["set", "setting"], "method")
    table = table.assign(forest=peers["random forest"], best_peer=peers.max(axis=1))
    held_out = table.index.get_level_values("set").isin(HELD_OUT)
    for part in table, table.groupby("set").mean(), table.groupby("setting").mean(), table.groupby(held_out).mean():
        print(part.round(1).to_string(), end="\n\n")
    print(table.mean().round(1).to_string())


def suggestions(root: Path) -> None:
    """In four batches from nothing, at several sizes."""
    runs = []
    for name in field_sets.names(root, "regress"):
        graph, truth = field_sets.load(root, name)
        for count in 24, 40, 72, 100:
            rows: list = []
            for _ in range(4):
                rows += pg.suggest(graph, truth[rows], count // 4, task="numbers")
            random = np.mean([measure(graph, truth, given)["r2"] for given in draws(truth, count, 0)])
            runs.append({"set": name, "suggest": measure(graph, truth, truth[rows])["r2"], "random": random})
    table = pd.DataFrame(runs).groupby("set").mean()
    print(table.round(1).to_string(), table.mean().round(1).to_string(), sep="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--suggest", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", pg.PropaguleWarning)
    (suggestions if options.suggest else accuracy)(options.data)


if __name__ == "__main__":
    main()
