"""A graph's smoothest eigenvectors, as columns that place each node among the communities."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from propagule.engine.protocol import Engine

# Every degree is raised by this share of the mean, which keeps dangling trees from taking the first places.
RAISE = 0.2
ROUNDS = 6
# Eigenvectors that are sought. Large graphs trade some of them for memory.
WIDTH, NARROW_WIDTH, LARGE = 128, 64, 300_000


def degree_scale(engine: Engine) -> np.ndarray:
    """The diagonal of D^-½, as a column."""
    return ((engine.degrees + (RAISE * engine.degrees.mean() or 1)) ** -0.5).astype(np.float32)[:, None]


def eigenvectors(engine: Engine, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The positive among the `width` strongest eigenvalues of D^-½ W D^-½, and their vectors, by subspace iteration."""
    scale = degree_scale(engine)

    def apply(block: np.ndarray) -> np.ndarray:
        block = engine.product(scale * block)
        block *= scale
        return block

    block = np.random.default_rng(0).standard_normal((engine.size, min(width, engine.size)), np.float32)
    for _ in range(ROUNDS):
        block = apply(apply(block))
        squares, turn = np.linalg.eigh((block.T @ block).astype(np.float64))
        kept = squares > 1e-6 * squares[-1]
        if not kept.any():
            return np.zeros(1, np.float32), np.zeros((engine.size, 1), np.float32)
        block = block @ (turn[:, kept] / np.sqrt(squares[kept])).astype(np.float32)
    values, turn = np.linalg.eigh(block.T @ apply(block))
    return values[values > 0], block @ turn[:, values > 0]


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The `eigenvectors` of `engine`, found when first needed."""

    engine: Engine

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        return eigenvectors(self.engine, WIDTH if self.engine.size <= LARGE else NARROW_WIDTH)

    def positions(self, power: int) -> np.ndarray:
        """Rows of length 1, each vector weighted by its value to this `power`. A higher one sees coarser groups."""
        values, vectors = self.pairs
        points = vectors * values**power
        lengths = np.sqrt(np.einsum("ij,ij->i", points, points))
        points /= np.where(lengths > 0, lengths, 1)[:, None]
        return points
