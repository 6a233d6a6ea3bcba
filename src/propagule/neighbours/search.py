"""Neighbour search: exact on small tables, and on large ones as much work as a measured recall calls for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from propagule.engine.sampling import sample_rows
from propagule.engine.threads import serial_blas
from propagule.neighbours.cells import Cells
from propagule.neighbours.nearest import Neighbours, exhaustive, measure, squared_norms
from propagule.neighbours.projection import Projection, principal_components
from propagule.progress import logger, stage

# Up to here, trying every pair takes about a second at most.
EXACT_ROWS = 12_000
EXACT_SPARSE_ROWS = 30_000
# The share of the true neighbours to find, on a sample. It leaves 0.95 in hand after the sample's error.
RECALL = 0.965
SAMPLE = 384
# Data with no structure would need every cell. Beyond this many points a query, recall gives way to time.
MOST_SCANNED = 40_000
# Wide tables are searched in their leading components, where so many candidates hold nearly all true neighbours.
SKETCH_WIDTH = 128
SKETCH_SURPLUS = 2
SKETCH_RECALL = 0.98
# Extra candidates that absorb the rounding of float32 products before the exact distances decide.
SPARE = 2


@dataclass(frozen=True, eq=False)
class Search:
    """Finds the `count` nearest of `points`. Without `cells` it tries them all."""

    points: Any
    count: int
    candidates: int
    cells: Cells | None = None
    sketch: Projection | None = None
    probes: int = 0

    @classmethod
    def fit(cls, points: Any, count: int) -> "Search":
        """Choose how to search, by checking the choices against the true neighbours of a sample."""
        size, is_sparse = points.shape[0], sparse.issparse(points)
        count = min(count, size)
        candidates = min(count + SPARE, size)
        if size <= (EXACT_SPARSE_ROWS if is_sparse else EXACT_ROWS):
            return cls(points, count, candidates)
        with serial_blas(), stage("Indexing the rows"):
            rows = sample_rows(size, SAMPLE)
            truth = exhaustive(points[rows], points, count).rows
            sketch, searched, found = None, points, np.ones(truth.shape, bool)
            if is_sparse or points.shape[1] >= 3 * SKETCH_WIDTH:
                projection = principal_components(points, SKETCH_WIDTH)
                projected, surplus = projection(points), min(SKETCH_SURPLUS * count, size)
                shortlist = exhaustive(projected[rows], projected, surplus).rows
                listed = (truth[:, :, None] == shortlist[:, None, :]).any(axis=2)
                if is_sparse or listed.mean() >= SKETCH_RECALL:
                    sketch, searched, found, candidates = projection, projected, listed, surplus
            cells = Cells.build(searched)
            places = cells.places(searched[rows], truth)[found]
        most = max(MOST_SCANNED * len(cells.centres) // size, 1)
        recalls = np.cumsum(np.bincount(places, minlength=1)) / truth.size
        probes = min(int(np.searchsorted(recalls, min(RECALL, 0.99 * recalls[-1]))) + 1, most)
        if recalls[probes - 1] < 0.9:
            logger.info(
                f"The neighbour search is approximate, and finds {recalls[probes - 1]:.0%} of the nearest rows."
            )
        return cls(points, count, candidates, cells, sketch, min(probes, len(cells.centres)))

    def query(self, queries: Any) -> Neighbours:
        """The nearest points to each row of `queries`."""
        own = queries is self.points
        with serial_blas():
            if self.cells is None:
                return self._exactly(queries).first(self.count)
            searched = self.cells.points if own else self.sketch(queries) if self.sketch else queries
            order = self.cells.members if own else np.arange(queries.shape[0])
            candidates = self.cells.search(searched, order, self.candidates, self.probes)
            return measure(queries, self.points, candidates, order).first(self.count)

    def _exactly(self, queries: Any) -> Neighbours:
        order = np.arange(queries.shape[0])
        with stage("Finding neighbours"):
            found = measure(queries, self.points, exhaustive(queries, self.points, self.candidates).rows, order)
        if not sparse.issparse(queries):
            # In a tight cluster far from the centre, float32 products cannot tell near from nearer.
            offsets = queries - self.points.mean(axis=0)
            reach = found.distances[:, -1]
            if len(tight := np.flatnonzero((reach > 0) & (reach < 1e-3 * squared_norms(offsets)))):
                again = exhaustive(queries[tight], self.points.astype(np.float64), self.candidates).rows
                found.rows[tight], found.distances[tight] = measure(
                    queries[tight], self.points, again, order[: len(tight)]
                )
        return found

    def among_points(self) -> Neighbours:
        """Each point's `count` − 1 nearest others."""
        rows, distances = self.query(self.points)
        others = rows != np.arange(len(rows))[:, None]
        others[others.all(axis=1), -1] = False  # Copies of the point have crowded it out of its own list.
        return Neighbours(rows[others].reshape(len(rows), -1), distances[others].reshape(len(rows), -1))
