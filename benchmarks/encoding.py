"""What the default encoding of a table is worth, against taking the numbers as they are or standardising them all.

    python -m benchmarks.encoding DATA_FOLDER

Accuracy of the default classifier, in percent, from 10 random labels a class.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import scale

import propagule as pg
from benchmarks.suggestion import at_random, our_labels
from propagule.progress import quietly

DRAWS = 5


def accuracy(table, classes, metric: str = "auto") -> float:
    graph, truth = pg.Graph.from_features(table, metric=metric), pd.factorize(classes)[0]
    draws = [at_random(truth, 10, draw) for draw in range(DRAWS)]
    with quietly():
        return 100 * np.mean([np.delete(our_labels(graph, rows, truth[rows]) == truth, rows).mean() for rows in draws])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    root = parser.parse_args().data
    sets = {"wine": load_wine(return_X_y=True), "breast cancer": load_breast_cancer(return_X_y=True)}
    for name in ("segment", "mnist", "optdigits"):
        arrays = np.load(root / "tables" / f"{name}.npz")
        sets[name] = arrays["X"], arrays["y"]
    sets["mnist, 100 components"] = PCA(100, random_state=0).fit_transform(sets["mnist"][0]), sets["mnist"][1]
    for name in ("penguins", "adult"):
        frame = pd.read_csv(root / "mixed" / f"{name}.csv.gz")
        sets[name] = frame.drop(columns="label"), frame.label

    results = {}
    for name, (table, classes) in sets.items():
        numbers = pd.get_dummies(pd.DataFrame(table)).astype(float)
        numbers = numbers.fillna(numbers.mean()).to_numpy()
        results[name] = {
            "default": accuracy(table, classes),
            "as they are": accuracy(numbers, classes, "euclidean"),
            "standardised": accuracy(scale(numbers), classes, "euclidean"),
        }
    print(pd.DataFrame(results).T.round(1).to_string())
    messages = pd.read_csv(root / "mixed" / "banking77.csv.gz")
    default = accuracy(messages[["text"]], messages.label)
    words = accuracy(TfidfVectorizer().fit_transform(messages.text), messages.label)
    print(f"banking77 messages: {default:.1f} by default, {words:.1f} as TF-IDF of words")


if __name__ == "__main__":
    main()
