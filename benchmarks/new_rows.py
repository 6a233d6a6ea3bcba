"""How well a saved model answers for new rows, beside the answers that those rows get when they are in the fit.

    python -m benchmarks.new_rows DATA_FOLDER [--rings rings.py] [--only classes seeds numbers tags]

A fifth of each table is new. `fitted` is the score of the fit's own unlabelled rows, `refit` that of the new rows in a
second fit that holds them unlabelled, and `new` theirs from the saved model. `vote` is the mean answer of their ten
nearest fitted rows. `sure` is the new rows' mean confidence, or the share of them that their 90% intervals hold.
`--rings` names a script whose `generate(draw)` gives accounts, payments, seeds and truth.
"""

import argparse
import runpy
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_multilabel_classification
from sklearn.metrics import average_precision_score, f1_score, r2_score

import propagule as pg
from propagule.progress import quietly

DRAWS, RING_DRAWS, ROWS, NEW = 4, 20, 6000, 0.2
BUSINESS = "bank_marketing", "churn_mlc", "credit_scoring", "hypothyroid", "magic", "spambase", "splice", "sms_spam"
SETS = {
    "classes": (*BUSINESS, "adult", "banking77", "banking77_minilm", "newsgroups_minilm", "mnist", "letter", "rings"),
    "seeds": ("churn_mlc", "credit_scoring", "hypothyroid", "sms_spam", "newsgroups_minilm", "rings"),
    "numbers": ("reg_ames", "ames in dollars", "reg_concrete", "reg_concrete, all given"),
    "tags": ("generated words", "mnist"),
}
SCORES = {
    "classes": lambda truth, answers: np.mean(answers.argmax(axis=1) == truth),
    "seeds": average_precision_score,
    "numbers": r2_score,
    "tags": lambda truth, answers: f1_score(truth, answers > 0.5, average="micro"),
}


def read(root: Path, name: str):
    if name == "generated words":
        return make_multilabel_classification(4000, 300, n_classes=12, length=120, random_state=0)
    if name == "ames in dollars":
        table, logs = read(root, "reg_ames")
        return table, np.exp(logs)
    if (path := root / "tables" / f"{name}.npz").exists():
        return np.load(path)["X"], np.load(path)["y"]
    paths = (root / folder / f"{name.partition(',')[0]}.csv.gz" for folder in ("field/tables", "mixed"))
    frame = pd.read_csv(next(path for path in paths if path.exists()))
    return frame.drop(columns="label"), frame.label.to_numpy()


def fit(target: str, table, truth: np.ndarray, known: np.ndarray):
    """The result, and its answers as an array."""
    graph = pg.Graph.from_features(table)
    if target == "seeds":
        return (result := pg.rank(graph, known)), result.scores
    if target == "numbers":
        return (result := pg.regress(graph, pd.Series(truth[known], known))), result.expected
    if target == "tags":
        result = pg.tag(graph, {row: np.flatnonzero(truth[row]).tolist() for row in known})
    else:
        result = pg.classify(graph, pd.Series(truth[known], known))
    answers = np.zeros((len(graph), truth.shape[1] if target == "tags" else truth.max() + 1))
    answers[:, result.classes.astype(int)] = result.probabilities
    return result, answers


def trial(target: str, name: str, table, truth: np.ndarray, draw: int) -> dict[str, float]:
    order = np.random.default_rng(draw).permutation(len(truth))[: None if name == "rings" else ROWS]
    table = table.iloc[order].reset_index(drop=True) if isinstance(table, pd.DataFrame) else table[order]
    truth, size, count = truth[order], int(len(order) * (1 - NEW)), 200
    if target == "classes":
        truth = pd.factorize(truth)[0]
        count = 3000 if name == "rings" else max(count, 5 * (truth.max() + 1))
    if target == "tags" and truth.ndim == 1:  # A digit's tags are its bits.
        truth = truth.astype(int)[:, None] >> np.arange(4) & 1
    known = np.arange(size if name.endswith("all given") else count)
    if target == "seeds":
        truth = truth == pd.Series(truth).value_counts().index[-1]
        known = np.flatnonzero(truth[:size])[:30]
    result, answers = fit(target, table[:size], truth, known)
    with tempfile.TemporaryDirectory() as folder:
        result.save(Path(folder, "model.npz"))
        found = pg.load_model(Path(folder, "model.npz")).predict(table[size:], probabilities=answers.ndim > 1)
    if answers.ndim > 1:
        new = found.reindex(columns=[f"p_{code}" for code in range(answers.shape[1])], fill_value=0).to_numpy()
    else:
        new = found["score" if target == "seeds" else "value"]
    features, score = result.model.graph.features, partial(SCORES[target], truth[size:])
    others = known if len(known) == size else np.delete(np.arange(size), known)
    scores = {
        "fitted": SCORES[target](truth[others], answers[others]),
        "refit": score(fit(target, table, truth, known)[1][size:]),
        "new": score(new),
        "vote": score(answers[features.compact.query(features.encode(table[size:]).points).rows[:, :10]].mean(axis=1)),
    }
    if target == "numbers":
        return scores | {"sure": pd.Series(truth[size:]).between(found.low, found.high).mean()}
    return scores | ({"sure": found.confidence.mean()} if target == "classes" else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rings")
    parser.add_argument("--only", nargs="+", choices=list(SETS), default=list(SETS))
    options = parser.parse_args()
    for target in options.only:
        means = {}
        for name in SETS[target]:
            if name != "rings":
                cases = [read(options.data, name)] * DRAWS
            elif options.rings:
                generated = map(
                    runpy.run_path(options.rings)["generate"], range(RING_DRAWS if target == "seeds" else DRAWS)
                )
                cases = ((accounts, truth.to_numpy()) for accounts, _, _, truth in generated)
            else:
                continue
            with quietly():
                scores = 100 * pd.DataFrame([trial(target, name, *case, draw) for draw, case in enumerate(cases)])
            means[name] = {**scores.mean(), "error of new - refit": (scores.new - scores.refit).sem()}
        print(f"\n{target}\n{pd.DataFrame(means).T.round(1).to_string()}", flush=True)


if __name__ == "__main__":
    main()
