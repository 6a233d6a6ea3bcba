"""The undirected edges that a directed layer implies."""

from functools import cached_property

import numpy as np

from propagule.engine import stepwise
from propagule.engine.protocol import Operator


class TwoSteps:
    """W = A C⁻¹ Aᵀ + Aᵀ R⁻¹ A, where A holds the arrows and R and C are its row and column sums.

    It joins nodes that point to the same nodes, or that the same nodes point to: bibliographic coupling and
    co-citation. Those are alike even where an arrow joins unlike nodes. No pair is stored. It serves the solvers, which
    need only these few of an `Engine`'s operations and do not mind its diagonal.
    """

    patches = None

    def __init__(self, outgoing: Operator, incoming: Operator) -> None:
        self.outgoing, self.incoming = outgoing, incoming
        self.size, self.entries = outgoing.size, 4 * outgoing.entries

    @cached_property
    def degrees(self) -> np.ndarray:
        return self.outgoing.degrees + self.incoming.degrees

    def product(self, block: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        def mean(step: Operator) -> np.ndarray:
            return (step.product(block).T / np.where(step.degrees > 0, step.degrees, 1).astype(block.dtype)).T

        out = self.outgoing.product(mean(self.incoming), out)
        out += self.incoming.product(mean(self.outgoing))
        return out

    def extend(self, values: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return stepwise.extend(self, values, known)  # type: ignore[arg-type]
