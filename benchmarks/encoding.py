"""What the default encoding of a table is worth, against taking the numbers as they are or standardising them all.

    python -m benchmarks.encoding DATA_FOLDER [--only numbers cells text]

Accuracy of the default classifier, in percent, from 10 random labels a class. For cells it is the macro F1.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.preprocessing import scale

import propagule as pg
from benchmarks.suggestion import at_random, our_labels, suggested
from propagule.progress import quietly

DRAWS = 5


def accuracy(table, classes, metric: str = "auto") -> float:
    graph, truth = pg.Graph.from_features(table, metric=metric), pd.factorize(classes)[0]
    draws = [at_random(truth, 10, draw) for draw in range(DRAWS)]
    with quietly():
        return 100 * np.mean([np.delete(our_labels(graph, rows, truth[rows]) == truth, rows).mean() for rows in draws])


def numbers(root: Path) -> None:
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
        plain = pd.get_dummies(pd.DataFrame(table)).astype(float)
        plain = plain.fillna(plain.mean()).to_numpy()
        results[name] = {
            "default": accuracy(table, classes),
            "as they are": accuracy(plain, classes, "euclidean"),
            "standardised": accuracy(scale(plain), classes, "euclidean"),
        }
    print(pd.DataFrame(results).T.round(1).to_string())


def cells(root: Path) -> None:
    import anndata

    results = {}
    for name, column, matrix in ("kang_pbmc", "cell_type", "X"), ("10x_pbmc68k_reduced", "bulk_labels", "raw"):
        data = anndata.read_h5ad(root / "files" / "h5ad" / f"{name}.h5ad")
        truth = data.obs[column].cat.codes.to_numpy()
        for embedding in matrix, "X_pca":
            graph = pg.Graph.from_features(data, range(len(truth)), embedding=embedding)
            results[name, embedding] = {count: macro_f1(graph, truth, count) for count in (3, 5, 10)}
    print(pd.DataFrame(results).T.round(1).rename_axis(columns="labels a type").to_string())


def macro_f1(graph: pg.Graph, truth: np.ndarray, count: int) -> float:
    """From `count` labels of each type, or half of its cells."""
    scores = []
    for draw in range(2 * DRAWS):
        types = [np.random.default_rng(draw).permutation(np.flatnonzero(truth == kind)) for kind in np.unique(truth)]
        rows = np.concatenate([members[: min(count, len(members) // 2)] for members in types])
        with quietly():
            found = our_labels(graph, rows, truth[rows]).astype(int)
        scores.append(f1_score(np.delete(truth, rows), np.delete(found, rows), average="macro"))
    return 100 * np.mean(scores)


def text(root: Path) -> None:
    messages = pd.read_csv(root / "mixed" / "banking77.csv.gz")
    default = accuracy(messages[["text"]], messages.label)
    words = accuracy(TfidfVectorizer().fit_transform(messages.text), messages.label)
    print(f"banking77 messages: {default:.1f} by default, {words:.1f} as TF-IDF of words")
    truth = pd.factorize(messages.label)[0]
    for model in None, "Xenova/all-MiniLM-L6-v2":
        graph = pg.Graph.from_features(messages[["text"]], text_model=model)
        with quietly():
            rows = suggested(graph, truth)
            right = np.delete(our_labels(graph, rows, truth[rows]) == truth, rows)
        print(f"From {len(rows)} suggested labels, with the text model {model}: {100 * right.mean():.1f}")


def main() -> None:
    parts = {part.__name__: part for part in (numbers, cells, text)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
