"""The building blocks of neighbour search: lists of the nearest so far, and exact distances to candidates."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from propagule.engine.jit import kernel, lowest_bit
from propagule.engine.threads import parallel_map, spans

# One product of this many queries and points stays in a core's cache.
TILE_QUERIES, TILE_POINTS = 256, 512
# Added to the upper half of a key, so that none is a subnormal number, which a processor may be set to read as 0.
BIAS = 1 << 20


class Neighbours(NamedTuple):
    """For each query, the `rows` of its nearest points and the squared `distances` to them, nearest first."""

    rows: np.ndarray
    distances: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray) -> "Neighbours":
        """The inverse of `keys_of`, for keys that are sorted along each row."""
        bits = keys.view(np.int64)
        return cls(bits.astype(np.int32), ((bits >> 32) - BIAS).astype(np.int32).view(np.float32))

    def first(self, count: int) -> "Neighbours":
        return Neighbours(self.rows[:, :count], self.distances[:, :count])


def keys_of(rows: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """A distance's bits above a row's, which sort by distance and then by row. As floats they compare fastest."""
    return ((distances.view(np.int32).astype(np.int64) + BIAS) << 32 | rows.astype(np.uint32)).view(np.float64)


def no_keys(queries: int, count: int) -> np.ndarray:
    """Empty lists: the row −1 at an infinite distance."""
    return np.full((queries, count), keys_of(np.array([-1]), np.array([np.inf], np.float32))[0])


def offer(best: np.ndarray, queries: np.ndarray, asking: np.ndarray, points: np.ndarray, names: np.ndarray) -> None:
    """Let each query in `asking` keep those of the `points` that are nearer than its `best` keys so far.

    Distances come from |q|² + |p|² − 2 q·p. Measured from the centre of the points, that does not cancel to noise.
    """
    for tile in spans(len(points), TILE_POINTS):
        centre = np.einsum("ij->j", points[tile]) / (tile.stop - tile.start)
        local, norms = _centred(points, np.arange(tile.start, tile.stop), centre)
        local *= -2
        for part in spans(len(asking), TILE_QUERIES):
            moved, query_norms = _centred(queries, asking[part], centre)
            _keep(moved @ local.T, query_norms, norms, asking[part], names[tile], best)


def _centred(points: np.ndarray, rows: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """points[rows] − centre, in the precision of the centre, and the squared norms of that."""
    moved, norms = np.empty((len(rows), len(centre)), centre.dtype), np.empty(len(rows), centre.dtype)
    _centre(points, rows, centre, moved, norms)
    return moved, norms


def exhaustive(queries: Any, points: Any, count: int) -> Neighbours:
    """The nearest `points` to each query, by trying them all."""
    best = no_keys(queries.shape[0], count)
    names = np.arange(points.shape[0], dtype=np.int32)
    if not sparse.issparse(points):
        everyone = np.arange(len(queries))
        parts = spans(len(queries), min(max(len(queries) // 2 + 1, 128), 2048))
        parallel_map(lambda part: offer(best, queries, everyone[part], points, names), parts)
        return Neighbours.of(best)
    norms, query_norms, doubled = squared_norms(points), squared_norms(queries), sparse.csr_array(-2 * points.T)

    def scan(part: slice) -> None:
        products = (queries[part] @ doubled).toarray()
        _keep(products, query_norms[part], norms, np.arange(part.start, part.stop), names, best)

    parallel_map(scan, spans(queries.shape[0], 2**22 // points.shape[0]))
    return Neighbours.of(best)


def measure(queries: Any, points: Any, candidates: np.ndarray, order: np.ndarray) -> Neighbours:
    """The candidates of each query, sorted by exact distance. Queries in a coherent `order` share cached points."""
    result = Neighbours(np.empty_like(candidates), np.empty(candidates.shape, np.float32))

    def run(part: slice) -> None:
        asking = order[part]
        rows = candidates[asking]
        if sparse.issparse(points):
            distances = squared_norms(queries[asking.repeat(rows.shape[1])] - points[rows.ravel()]).reshape(rows.shape)
        else:
            distances = np.empty(rows.shape, np.float32)
            _distances(queries[asking], points, rows, distances)
        keys = np.sort(keys_of(rows, distances), axis=1)
        result.rows[asking], result.distances[asking] = Neighbours.of(keys)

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
    keys: np.ndarray,
) -> None:
    """Insert into each query's sorted `keys` the points that are nearer than its last.

    The inner loops vectorise, and so have no branch to mispredict: they count and then mark which of 64 points pass,
    and insert one.
    """
    one, width, last = np.uint64(1), np.uint64(len(norms)), keys.shape[1] - 1
    for i in range(len(asking)):
        query, start = np.uint64(asking[i]), np.uint64(0)
        while start < width:
            farthest = np.int32((np.float64(keys[query, last]).view(np.int64) >> 32) - BIAS).view(np.float32)
            bar = farthest - query_norms[i]
            size, count, passing = min(np.uint64(64), width - start), np.int32(0), np.uint64(0)
            for j in range(size):
                count = np.int32(count + (products[i, start + np.uint64(j)] + norms[start + np.uint64(j)] < bar))
            for j in range(size if count else np.uint64(0)):
                at = start + np.uint64(j)
                passing |= np.uint64(products[i, at] + norms[at] < bar) << np.uint64(j)
            while passing:
                at = start + lowest_bit(passing)
                passing &= passing - one
                distance = np.float32(max(products[i, at] + norms[at] + query_norms[i], 0))
                before = key = np.int64((np.int64(distance.view(np.int32)) + BIAS) << 32 | names[at]).view(np.float64)
                for place in range(keys.shape[1]):
                    held = keys[query, place]
                    keys[query, place], before = abs(min(held, max(before, key))), held  # See `jit` for the abs.
            start += np.uint64(64)


@kernel
def _distances(queries: np.ndarray, points: np.ndarray, rows: np.ndarray, distances: np.ndarray) -> None:
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            row, total = rows[i, j], np.float32(0)
            for column in range(points.shape[1]):
                gap = queries[i, column] - points[row, column]
                total += gap * gap
            distances[i, j] = total
