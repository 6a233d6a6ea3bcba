"""The undirected edges that a directed layer implies: bibliographic coupling and co-citation."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from propagule.engine.blocks import scale_rows
from propagule.engine.combination import SumEngine
from propagule.engine.protocol import Engine, Operator


class SharedNeighbours:
    """A diag(w) Aᵀ without its diagonal: joins nodes whose edges meet. Where c edges meet, w is `weigh(c)`.

    Such nodes are alike even where an arrow joins unlike ones. No pair is stored. It serves walks and solvers, which
    need only these few of an `Engine`'s operations.
    """

    weighted = True

    def __init__(
        self, forth: Operator, back: Operator, weigh: Callable[[np.ndarray], np.ndarray] = np.reciprocal
    ) -> None:
        self.forth, self.back, self.size, self.entries = forth, back, forth.size, 2 * forth.entries
        self.shares = np.where(back.degrees > 1.5, weigh(np.maximum(back.degrees, 1)), 0)

    @cached_property
    def degrees(self) -> np.ndarray:
        return self.forth.product(self.shares * (self.back.degrees - 1))

    @cached_property
    def _loops(self) -> np.ndarray:
        """What takes the diagonal off again."""
        return -self.forth.product(self.shares)

    def product(self, block: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        total = self.forth.product(scale_rows(self.back.product(block), self.shares), out)
        return scale_rows(np.ascontiguousarray(block), self._loops, onto=total)


def sharing_ends(outgoing: Operator, incoming: Operator) -> Engine:
    """The edges between nodes that point to the same node, or that the same node points to."""
    ways = dict.fromkeys([(outgoing, incoming), (incoming, outgoing)])  # For undirected edges they are one.
    terms: list[Any] = [(SharedNeighbours(*way), 1.0) for way in ways]
    return SumEngine(terms)
