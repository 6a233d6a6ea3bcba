"""The features of a graph's nodes, encoded."""

from functools import cached_property
from typing import Any

from propagule.neighbours.compact import compact_space
from propagule.neighbours.space import Space
from propagule.tables.encoder import Encoder


class Features:
    """Encoded rows, seen in two spaces: `full` for the papers' methods and `compact` for the defaults.

    A graph that was read from a saved file has no `encoder`.
    """

    def __init__(self, encoder: Encoder | None, points: Any) -> None:
        self.encoder = encoder
        self.points = points
        self.full = Space(points)

    @cached_property
    def compact(self) -> Space:
        return compact_space(self.full)
