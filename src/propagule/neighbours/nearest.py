"""The building blocks of neighbour search: lists of the nearest so far, and exact distances to candidates."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from propagule.engine.jit import kernel
from propagule.engine.threads import parallel_map, spans

# One product of this many queries and points stays in a core's cache.
TILE_QUERIES, TILE_POINTS = 256, 512


class Neighbours(NamedTuple):
    """For each query, the `rows` of its nearest points and the squared `distances` to them, nearest first."""

    rows: np.ndarray
    distances: np.ndarray

    @classmethod
    def empty(cls, queries: int, count: int) -> "Neighbours":
        return cls(np.full((queries, count), -1, np.int32), np.full((queries, count), np.inf, np.float32))

    def first(self, count: int) -> "Neighbours":
        return Neighbours(self.rows[:, :count], self.distances[:, :count])


def offer(best: Neighbours, queries: np.ndarray, asking: np.ndarray, points: np.ndarray, names: np.ndarray) -> None:
    """Let each query in `asking` keep those of the `points` that are nearer than its `best` so far.

    Distances come from |q|² + |p|² − 2 q·p. Measured from the centre of the points, that does not cancel to noise.
    """
    for tile in spans(len(points), TILE_POINTS):
        centre = np.einsum("ij->j", points[tile]) / (tile.stop - tile.start)
        local, norms = _centred(points, np.arange(tile.start, tile.stop), centre)
        local *= -2
        for part in spans(len(asking), TILE_QUERIES):
            moved, query_norms = _centred(queries, asking[part], centre)
            _keep(moved @ local.T, query_norms, norms, asking[part], names[tile], *best)


def _centred(points: np.ndarray, rows: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """points[rows] − centre, in the precision of the centre, and the squared norms of that."""
    moved, norms = np.empty((len(rows), len(centre)), centre.dtype), np.empty(len(rows), centre.dtype)
    _centre(points, rows, centre, moved, norms)
    return moved, norms


def exhaustive(queries: Any, points: Any, count: int) -> Neighbours:
    """The nearest `points` to each query, by trying them all."""
    best = Neighbours.empty(queries.shape[0], count)
    names = np.arange(points.shape[0], dtype=np.int32)
    if not sparse.issparse(points):
        everyone = np.arange(len(queries))
        parts = spans(len(queries), min(max(len(queries) // 2 + 1, 128), 2048))
        parallel_map(lambda part: offer(best, queries, everyone[part], points, names), parts)
        return best
    norms, query_norms, doubled = squared_norms(points), squared_norms(queries), sparse.csr_array(-2 * points.T)

    def scan(part: slice) -> None:
        products = (queries[part] @ doubled).toarray()
        _keep(products, query_norms[part], norms, np.arange(part.start, part.stop), names, *best)

    parallel_map(scan, spans(queries.shape[0], 2**22 // points.shape[0]))
    return best


def measure(queries: Any, points: Any, candidates: np.ndarray, order: np.ndarray) -> Neighbours:
    """The candidates of each query, sorted by exact distance. Queries in a coherent `order` share cached points."""
    result = Neighbours.empty(*candidates.shape)

    def run(part: slice) -> None:
        asking = order[part]
        rows = candidates[asking]
        if sparse.issparse(points):
            distances = squared_norms(queries[asking.repeat(rows.shape[1])] - points[rows.ravel()]).reshape(rows.shape)
        else:
            distances = np.empty(rows.shape, np.float32)
            _distances(queries[asking], points, rows, distances)
        # A distance's bits sort as the distance does, so one sort of integers orders by distance and then by row.
        keys = np.sort(distances.view(np.int32).astype(np.int64) << 32 | rows, axis=1)
        result.rows[asking], result.distances[asking] = (
            keys & 0xFFFFFFFF,
            (keys >> 32).astype(np.int32).view(np.float32),
        )

    parallel_map(run, spans(len(order), 1024))
    return result


def squared_norms(points: Any) -> np.ndarray:
    """Of dense or sparse rows."""
    if sparse.issparse(points):
        return np.asarray(points.power(2).sum(axis=1), np.float32).ravel()
    return np.einsum("ij,ij->i", points, points)


@kernel
def _centre(points: np.ndarray, rows: np.ndarray, centre: np.ndarray, moved: np.ndarray, norms: np.ndarray) -> None:
    for i in range(len(rows)):
        row, total = rows[i], centre[0] - centre[0]
        for column in range(len(centre)):
            moved[i, column] = gap = points[row, column] - centre[column]
            total += gap * gap
        norms[i] = total


@kernel
def _keep(
    products: np.ndarray,
    query_norms: np.ndarray,
    norms: np.ndarray,
    asking: np.ndarray,
    names: np.ndarray,
    rows: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Insert into each query's sorted list the points that are nearer than its last."""
    last = rows.shape[1] - 1
    for i in range(len(asking)):
        query = asking[i]
        bar = distances[query, last] - query_norms[i]
        # Most points fail. Counting those that pass vectorises, and lets the search below stop early or never start.
        passing = 0
        for j in range(len(norms)):
            passing += products[i, j] + norms[j] < bar
        j = 0
        while passing > 0 and j < len(norms):
            if products[i, j] + norms[j] < bar:
                passing -= 1
                distance = products[i, j] + norms[j] + query_norms[i]
                if distance < distances[query, last]:
                    place = last
                    while place > 0 and distances[query, place - 1] > distance:
                        distances[query, place], rows[query, place] = (
                            distances[query, place - 1],
                            rows[query, place - 1],
                        )
                        place -= 1
                    distances[query, place], rows[query, place] = distance, names[j]
            j += 1


@kernel
def _distances(queries: np.ndarray, points: np.ndarray, rows: np.ndarray, distances: np.ndarray) -> None:
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            row, total = rows[i, j], np.float32(0)
            for column in range(points.shape[1]):
                gap = queries[i, column] - points[row, column]
                total += gap * gap
            distances[i, j] = total
