"""Lay a few thousand rows out in the plane, so that rows that are alike lie together."""

import numpy as np
from scipy import sparse

from propagule.graph.graph import Graph
from propagule.graph.views import default_edges

# Random values averaged over the edges for a few steps give nodes of one neighbourhood like coordinates.
SKETCH_COLUMNS, SKETCH_STEPS = 8, 6
NEIGHBOURS, ROUNDS, PUSHES = 10, 250, 6
# Chosen by eye, for groups that are distinct yet loose enough to show their rows.
REPULSION, GRAVITY = 8.0, 0.004


def describe(graph: Graph, rows: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Coordinates for `rows` that reflect the data alone, at a root-mean-square distance of 1 from their centre."""
    if graph.features is not None and graph.features.points.shape[1]:
        points = graph.features.compact.points[rows]
        if sparse.issparse(points):
            points = points @ generator.standard_normal((points.shape[1], 8 * SKETCH_COLUMNS), dtype=np.float32)
    else:
        edges = default_edges(graph)
        degrees = (edges.degrees + edges.degrees.mean() * 1e-6 + 1e-30).astype(np.float32)[:, None]
        sketch = generator.random((edges.size, SKETCH_COLUMNS), dtype=np.float32)
        for _ in range(SKETCH_STEPS):
            sketch = 0.2 * sketch + 0.8 * edges.product(sketch) / degrees
        points = sketch[rows] - np.median(sketch[rows], axis=0)
        points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-30
    points = points - points.mean(axis=0)
    return points / (np.linalg.norm(points) / np.sqrt(len(rows)) + 1e-30)


def lay_out(points: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Positions in the plane. Each row pulls on its nearest rows and is pushed away by a few random ones.

    The forces are those of a Cauchy kernel with negative sampling, as in UMAP. Positions are complex numbers.
    """
    size = len(points)
    points = (points - points.mean(axis=0)).astype(np.float32)
    count = min(NEIGHBOURS, size - 1)
    distances = (points**2).sum(axis=1) - 2 * points @ points.T
    np.fill_diagonal(distances, np.inf)
    heads, tails = np.arange(size).repeat(count), np.argpartition(distances, count - 1, axis=1)[:, :count].ravel()
    gaps = sparse.csr_array(
        (
            np.repeat(np.array([1, -1], np.float32), len(heads)),
            (np.tile(np.arange(len(heads)), 2), np.r_[heads, tails]),
        ),
        shape=(len(heads), size),
    )
    spots = _principal_plane(points, generator)
    for step in np.linspace(1, 0, ROUNDS, endpoint=False).tolist():
        near = gaps @ spots
        far = spots - spots[generator.integers(size, size=(PUSHES, size))]
        squares = far.real**2 + far.imag**2
        pull = gaps.T @ (near / (1 + near.real**2 + near.imag**2))
        push = (far / ((0.05 + squares) * (1 + squares))).sum(axis=0)
        # The pull towards the centre keeps separate groups from drifting off and shrinking the rest of the picture.
        spots += step * (0.12 * (REPULSION * push - pull) - GRAVITY * spots)
    return np.column_stack([spots.real, spots.imag])


def _principal_plane(points: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """A start that has the broad arrangement right, jittered so that equal rows can part."""
    plane = generator.standard_normal((len(points), 2), dtype=np.float32)
    for _ in range(8):
        plane = np.linalg.qr(points @ (points.T @ plane))[0]
    plane = 4 * np.sqrt(len(points)) * plane + generator.normal(0, 0.1, plane.shape)
    return (plane[:, 0] + 1j * plane[:, 1]).astype(np.complex64)
