"""An inverted file: points grouped into k-means cells, so that a query scans only the cells nearest to it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from propagule.engine.sampling import sample_rows
from propagule.engine.threads import parallel_map, spans
from propagule.neighbours.nearest import Neighbours, exhaustive, no_keys, offer
from propagule.progress import stage

# Points a cell, at least: few enough to follow the data closely, and enough for BLAS to run at full speed.
CELL = 200
# Queries handled together. The more there are, the more of them share each product with a cell.
BATCH = 50_000


@dataclass(frozen=True, eq=False)
class Cells:
    """Cell c holds the points `members[starts[c]:starts[c + 1]]`. `home` is each point's cell."""

    points: np.ndarray
    centres: np.ndarray
    home: np.ndarray
    members: np.ndarray
    starts: np.ndarray

    @classmethod
    def build(cls, points: np.ndarray) -> "Cells":
        # The second bound keeps the search among the centres from outgrowing the search within the cells.
        count = max(min(len(points) // CELL, int(1.5 * len(points) ** 0.5)), 1)
        sample = points[sample_rows(len(points), 32 * count)]
        centres = sample[sample_rows(len(sample), count)]
        for _ in range(4):
            centres = _means(sample, _nearest_centre(sample, centres))
        home = np.unique(_nearest_centre(points, centres), return_inverse=True)[1]
        members = np.argsort(home, kind="stable").astype(np.int32)
        return cls(points, _means(points, home), home, members, np.r_[0, np.cumsum(np.bincount(home))])

    def places(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """How many cells each query would scan before the one that holds each of its `rows`."""
        order = exhaustive(queries, self.centres, len(self.centres)).rows
        return np.take_along_axis(np.argsort(order, axis=1), self.home[rows], axis=1)

    def search(self, queries: np.ndarray, order: np.ndarray, count: int, probes: int) -> np.ndarray:
        """The `count` nearest rows in each query's `probes` nearest cells. Like queries are together in `order`."""
        found = np.empty((len(queries), count), np.int32)
        with stage("Finding neighbours", len(queries)) as advance:

            def run(part: slice) -> None:
                found[order[part]] = self._search(queries[order[part]], count, probes)
                advance(part.stop - part.start)

            parallel_map(run, spans(len(queries), min(BATCH, max(-(-len(queries) // 4), 2048))))
        return found

    def _search(self, queries: np.ndarray, count: int, probes: int) -> np.ndarray:
        best = no_keys(len(queries), count)
        visits = exhaustive(queries, self.centres, probes).rows
        # The nearest cells go first, after which few other points pass the bar.
        for cells in (visits[:, :1], visits[:, 1:]):
            if cells.size:
                visitors = _grouped(cells, len(self.centres))
                for cell in np.flatnonzero(np.diff(visitors.indptr)):
                    names = self.members[self.starts[cell] : self.starts[cell + 1]]
                    asking = visitors.indices[visitors.indptr[cell] : visitors.indptr[cell + 1]].astype(np.int64)
                    offer(best, queries, asking, self.points.take(names, axis=0), names)
        rows = Neighbours.of(best).rows
        if len(short := np.flatnonzero(rows[:, -1] < 0)):  # Their cells held too few points.
            rows[short] = exhaustive(queries[short], self.points, count).rows
        return rows


def _nearest_centre(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return exhaustive(points, centres, 1).rows[:, 0]


def _grouped(cells: np.ndarray, count: int) -> sparse.csr_array:
    """A matrix with one row a cell, which marks the rows of `cells` that name it."""
    starts = np.arange(0, cells.size + 1, cells.shape[1])
    return sparse.csc_array((np.ones(cells.size, np.float32), cells.ravel(), starts), (count, len(cells))).tocsr()


def _means(points: np.ndarray, home: np.ndarray) -> np.ndarray:
    """The mean of each cell that is not empty."""
    sizes = np.bincount(home)
    return (_grouped(home[:, None], len(sizes)) @ points)[sizes > 0] / sizes[sizes > 0, None].astype(np.float32)
