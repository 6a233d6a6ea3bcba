"""Points together with their neighbours."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from propagule.neighbours.nearest import Neighbours
from propagule.neighbours.search import Search

# The largest k of the papers' grid. One search serves every smaller k.
NEIGHBOURS = 30


class Space:
    """Float32 points under Euclidean distance. The search runs when the neighbours are first asked for.

    `place` maps newly encoded rows into the space, where its points are not the encoded rows themselves.
    """

    def __init__(self, points: Any, place: Callable[[Any], Any] | None = None) -> None:
        self.points = points
        self.place = place

    @cached_property
    def neighbours(self) -> Neighbours:
        """Each point's 30 nearest others, or all of them in a smaller table."""
        return self._find_neighbours()

    def nearest(self, count: int) -> Neighbours:
        """Each point's `count` nearest others. More than 30 take a search of their own."""
        if count <= NEIGHBOURS:
            return self.neighbours.first(count)
        return Search.fit(self.points, count + 1).among_points()

    def query(self, encoded: Any) -> Neighbours:
        """The 30 nearest points to each newly encoded row."""
        return self._search.query(self.place(encoded) if self.place else encoded).first(NEIGHBOURS)

    def _find_neighbours(self) -> Neighbours:
        return self._search.among_points()

    @cached_property
    def _search(self) -> Search:
        return Search.fit(self.points, NEIGHBOURS + 1)
