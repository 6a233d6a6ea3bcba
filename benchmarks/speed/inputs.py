"""Generated inputs, kept on disk so that every contender reads the same ones."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse

FOLDER = Path(tempfile.gettempdir()) / "propagule-benchmarks"


def kept(name: str, write: Callable[[Path], object]) -> Path:
    """The file `name`, written on first use."""
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        write(draft := FOLDER / f"draft-{name}")
        draft.rename(path)
    return path


def heavy_tailed_edges(nodes: int, edges: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Degrees with a power law of exponent 2.5, under shuffled ids. Four edges in five stay in one of ten classes.

    A node's class is the last digit of its id.
    """
    rng, size = np.random.default_rng(seed), nodes // 10
    places = np.random.default_rng(0).permutation(size).astype(np.int32)
    first = rng.integers(0, 10, edges, np.int32)
    second = np.where(rng.random(edges) < 0.78, first, rng.integers(0, 10, edges, np.int32))

    def members(classes: np.ndarray) -> np.ndarray:
        ranks = ((1 + rng.random(edges) * ((size + 1) ** (1 / 3) - 1)) ** 3 - 1).astype(np.int32)
        return places[ranks] * 10 + classes

    return members(first), members(second)


def heavy_tailed(nodes: int) -> sparse.csr_array:
    """An unweighted adjacency with about ten edges a node."""

    def write(path: Path) -> None:
        sources, targets = heavy_tailed_edges(nodes, 10 * nodes)
        matrix = sparse.csr_array((sources != targets, (sources, targets)), shape=(nodes, nodes))
        sparse.save_npz(path, (matrix + matrix.T).astype(np.float64), compressed=False)

    return sparse.load_npz(kept(f"heavy-{nodes}.npz", write))


def seeds(count: int = 40, of_class: int = 0) -> list[int]:
    """Members of one class of a heavy-tailed graph."""
    return list(range(of_class, 10 * count, 10))


def embeddings(rows: int, columns: int, classes: int = 20) -> tuple[np.ndarray, np.ndarray]:
    """Unit rows from overlapping topics in 32 hidden dimensions, bent by a random layer, with noise in every column.

    A row's class is its number modulo `classes`, and each class has five topics.
    """

    def write(path: Path) -> None:
        rng = np.random.default_rng(0)
        spread = np.arange(1, 33, dtype=np.float32) ** -0.5
        hidden = rng.standard_normal((5 * classes, 32), np.float32)[np.arange(rows) % (5 * classes)]
        hidden = (hidden + 0.8 * rng.standard_normal((rows, 32), np.float32)) * spread
        points = np.tanh(hidden @ rng.standard_normal((32, columns), np.float32) / 3)
        points += 0.1 * rng.standard_normal(points.shape, np.float32)
        np.save(path, points / np.linalg.norm(points, axis=1, keepdims=True))

    return np.load(kept(f"embeddings-{rows}-{columns}-{classes}.npy", write)), np.arange(rows) % classes


def documents(rows: int) -> tuple[sparse.csr_array, np.ndarray]:
    """Counts of 60 words a row from 50,000, with Zipf's law. A third of the words come from one of 20 topics."""
    rng, classes = np.random.default_rng(0), np.arange(rows) % 20
    words = (50_000 ** rng.random((rows, 60))).astype(np.int32) - 1
    words[:, :20] = (words[:, :20] + 2000 * (1 + classes[:, None])) % 50_000
    ends = np.arange(rows, dtype=np.int32).repeat(60), words.ravel()
    return sparse.csr_array((np.ones(words.size, np.float32), ends), shape=(rows, 50_000)), classes


def lattice(*sides: int) -> sparse.csr_array:
    """A chain, or with two sides a grid."""
    paths = [sparse.diags_array([np.ones(side - 1)] * 2, offsets=[1, -1]) for side in sides]
    return sparse.csr_array(sparse.kronsum(*paths) if len(paths) > 1 else paths[0])


def first_labels(classes: np.ndarray, each: int) -> dict[int, int]:
    """The first so many rows of each class."""
    return {int(row): int(name) for name in np.unique(classes) for row in np.flatnonzero(classes == name)[:each]}
