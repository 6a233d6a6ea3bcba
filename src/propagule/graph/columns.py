"""Columns that describe each node by its edges. All are float32, with a row for each node."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from propagule.engine.blocks import scale_rows
from propagule.engine.protocol import Engine, Operator
from propagule.engine.sampling import sample_rows
from propagule.solvers import solve

# α in (D/α − W)⁻¹, which averages over about 1 / (1 − α) steps of a walk.
SMOOTHING = 0.8
# Singular vectors, and the rounds of subspace iteration that find them.
WIDTH, ROUNDS = 16, 8

# Among more columns than this, principal components leave out the unrelated ones anyway.
MOST_COMPARED = 128


class Step(NamedTuple):
    """One way to leave a node: along a layer or, if that is directed, with or against its arrows."""

    name: str
    edges: Operator
    plain: Operator  # The same edges without the user's weights.
    back: Operator  # The transpose of `plain`.


def means(step: Operator, points: np.ndarray) -> np.ndarray:
    """The mean of each node's neighbours, less the mean of all nodes. A node with no neighbours gets zeros."""
    sums = step.product(points - points.mean(axis=0))
    sums /= np.where(step.degrees > 0, step.degrees, 1).astype(np.float32)[:, None]
    return sums


def smoothed(engine: Engine, points: np.ndarray) -> np.ndarray:
    """Each node's points averaged over a short walk from it, where every node has a loop of one mean edge."""
    loop = mean_weight(engine)
    totals = engine.degrees + loop
    sources = (points - points.mean(axis=0)) * (totals[:, None] * (1 / SMOOTHING - 1)).astype(np.float32)
    return solve(engine, totals / SMOOTHING - loop, sources, 1e-3)


def degrees(steps: Sequence[Step]) -> np.ndarray:
    """Log degrees along each step, with and without weights, and their means over neighbours, all standardised."""
    blocks = []
    for step in steps:
        variants = [step.plain] if step.edges is step.plain else [step.plain, step.edges]
        own = np.log1p(np.column_stack([each.degrees / mean_weight(each) for each in variants])).astype(np.float32)
        blocks += [own, means(step.plain, own)]
    points = np.hstack(blocks)
    points -= points.mean(axis=0)
    spreads = points.std(axis=0)
    return points * np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-4)


def spectral(steps: Sequence[Step], width: int = WIDTH, rounds: int = ROUNDS) -> np.ndarray:
    """Rows of length 1 that are alike for nodes with alike neighbours, whether or not they link to each other.

    They are the leading eigenvectors of Σ S Sᵀ over the steps, where S = D^-½ W D^-½ and every degree is raised by the
    mean, which keeps dangling trees from taking the first places (Qin and Rohe, 2013).
    """
    block, values = _leading_subspace(steps, width, rounds)
    block *= (np.maximum(values, 0) / (values[-1] or 1)).astype(np.float32) ** 0.25
    lengths = np.sqrt(np.einsum("ij,ij->i", block, block))
    block /= np.where(lengths > 0, lengths, 1)[:, None]
    return block


def opposed_sides(step: Step) -> np.ndarray:
    """Where undirected edges run between two sides more than within them, a number whose sign is each node's side.

    It is the lowest eigenvector of S (see `spectral`). It is all zeros unless its eigenvalue outweighs the second
    highest, and stands out from the bulk.
    """
    block, powers = _leading_subspace([step], 6, ROUNDS)
    block *= _scale(step.plain)
    values, turn = np.linalg.eigh(block.T @ step.plain.product(block))
    return block @ turn[:, 0] * (-values[0] > 1.1 * max(values[-2], abs(powers[0]) ** 0.25))


def _leading_subspace(steps: Sequence[Step], width: int, rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal columns from subspace iteration on Σ S Sᵀ, and the squares of their eigenvalues, in rising order."""
    scales = [(_scale(step.plain), _scale(step.back) ** 2) for step in steps]
    block = np.random.default_rng(0).standard_normal((steps[0].edges.size, width), np.float32)
    for _ in range(rounds):
        image = np.zeros_like(block)
        for step, (outer, inner) in zip(steps, scales, strict=True):
            met = scale_rows(step.back.product(scale_rows(block.copy(), outer)), inner)
            scale_rows(step.plain.product(met), outer, onto=image)
        values, turn = np.linalg.eigh((image.T @ image).astype(np.float64))
        block = image @ (turn / np.sqrt(np.maximum(values, 1e-10 * values[-1] + 1e-60))).astype(np.float32)
    return block, values


def _scale(edges: Operator) -> np.ndarray:
    return (edges.degrees + (edges.degrees.mean() or 1)).astype(np.float32)[:, None] ** -0.5


def related(points: np.ndarray) -> np.ndarray:
    """Which columns are constant, or correlate with some other by more than chance would make them."""
    if points.shape[1] > MOST_COMPARED:
        return np.ones(points.shape[1], bool)
    sample = points[sample_rows(len(points), 2000)].astype(np.float64)
    sample -= sample.mean(axis=0)
    lengths = np.linalg.norm(sample, axis=0)
    sample /= np.where(lengths > 0, lengths, 1)
    correlations = np.abs(np.triu(sample.T @ sample, 1))
    largest = np.maximum(correlations.max(axis=0), correlations.max(axis=1))
    return (lengths == 0) | (largest > 4.5 / len(sample) ** 0.5)


def mean_weight(step: Operator) -> float:
    """The weight of a typical edge."""
    return float(step.degrees.sum()) / step.entries if step.entries else 1.0
