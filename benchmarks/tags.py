"""F1, calibration and time of `tag`, beside NetMF with logistic regression: python -m benchmarks.tags DATA_FOLDER

A tenth of the nodes are listed, and each other node takes as many tags as it truly has.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils.extmath import randomized_svd

import propagule as pg
from benchmarks.datasets import load_graph
from propagule.evaluation.measures import measure_tags

SETS, DRAWS = ("blogcatalog", "ppi_biogrid"), 10


def netmf(adjacency: sparse.csr_array, window: int = 10, rank: int = 256, width: int = 128) -> np.ndarray:
    """NetMF for a large window (Qiu et al., 2018), in float32 and with a randomised SVD, which are the quick ways."""
    scale = adjacency.sum(axis=1).astype(np.float32)[:, None] ** -0.5
    values, vectors = eigsh(sparse.csr_array(adjacency * scale * scale.T, dtype=np.float32), rank, which="LA")
    half = scale * vectors * np.sqrt(np.maximum(sum(values**step for step in range(1, window + 1)) / window, 0))
    matrix = half @ (half.T * np.float32(adjacency.sum()))
    left, singular, _ = randomized_svd(np.log(np.maximum(matrix, 1, out=matrix), out=matrix), width, random_state=0)
    return left * np.sqrt(singular)


def by_tag(graph: pg.Graph, marks: np.ndarray, rows: np.ndarray) -> np.ndarray:
    result, chances = pg.tag(graph, pd.DataFrame(marks[rows], rows)), np.zeros(marks.shape)
    chances[:, result.classes] = result.probabilities
    return chances


def by_netmf(points: np.ndarray, marks: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return (
        OneVsRestClassifier(LogisticRegression(solver="liblinear")).fit(points[rows], marks[rows]).predict_proba(points)
    )


def measure(chances: np.ndarray, marks: np.ndarray, rows: np.ndarray) -> dict[str, float]:
    """In percent. Of the tags with a chance over a half: their mean chance, and the share that are true."""
    chances, marks = np.delete(chances, rows, axis=0), np.delete(marks, rows, axis=0)
    found = measure_tags(chances, marks)[0] | {
        "said": chances[chances > 0.5].mean(),
        "true": marks[chances > 0.5].mean(),
    }
    return {name: 100 * found[name] for name in ("micro_f1", "macro_f1", "average_precision", "said", "true")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    runs = []
    for name in SETS:
        data = load_graph(options.data / "graphs" / name)
        marks = np.column_stack([np.isin(np.arange(data.size), group) for group in data.groups])
        draws = [np.random.default_rng(draw).permutation(data.size)[: data.size // 10] for draw in range(DRAWS)]
        by_tag(data.graph(), marks, draws[0])  # Compiles the kernels.
        methods = {"tag": (pg.Graph, by_tag)} | ({} if options.no_peers else {"NetMF": (netmf, by_netmf)})
        for method, (prepare, run) in methods.items():
            start, cpu = time.perf_counter(), time.process_time()
            prepared = prepare(data.adjacency)
            run(prepared, marks, draws[0])
            times = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu}
            runs += [
                {"set": name, "method": method} | measure(run(prepared, marks, rows), marks, rows) | times
                for rows in draws
            ]
        graph, rows = data.graph(), []
        for _ in range(4):
            rows += pg.suggest(graph, pd.DataFrame(marks[rows], rows), 25, task="tags")
        for method, chosen in [("100 suggested", rows), *(("100 random", draw[:100]) for draw in draws)]:
            runs.append(
                {"set": name, "method": method} | measure(by_tag(graph, marks, np.array(chosen)), marks, chosen)
            )
    print(pd.DataFrame(runs).groupby(["set", "method"], sort=False).mean().round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main()
