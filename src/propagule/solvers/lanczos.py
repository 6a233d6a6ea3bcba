"""A high power of a random walk, in about the square root of that many products."""

import warnings
from collections.abc import Iterator

import numpy as np

from propagule.engine.protocol import Engine
from propagule.errors import ConvergenceWarning
from propagule.progress import stage

# The small eigenproblem takes memory in the square of this.
MOST_ITERATIONS = 6000
# Beyond this many steps, the rounding of an eigenvalue near 1 shows in its power.
MOST_STEPS = 2**40
# The basis is kept up to this size, in float32 on a large graph. A longer one is computed a second time.
BASIS_BYTES = 2**28 + 2**27
LARGE = 200_000


def accuracy(engine: Engine) -> float:
    """The error to expect in the result of `survival`."""
    return 1e-8 if engine.size > LARGE else 1e-10


def survival(engine: Engine, free: np.ndarray, total: float) -> np.ndarray:
    """Pᵗ1 at the first t ≥ 1 where its sum is under `total`, for the walk P = D⁻¹W on the `free` nodes.

    Entry i is the chance that a walk from i stays on free nodes for t steps. P is symmetric in the inner product
    weighted by D, so Lanczos's recurrence gives a basis V and a small tridiagonal T with Pᵗ1 ≈ V Tᵗ e₁ for every t.
    """
    norm = np.sqrt(engine.degrees[free].sum())
    basis: list[np.ndarray] | None = []
    history: list[tuple[float, float, float, float]] = []
    weights, check, converged = np.zeros(0), 8, False
    with stage("Diffusing") as advance:
        for vector, alpha, beta in _recurrence(engine, free / norm):
            advance(1)
            if basis is not None:
                # The first vector carries nearly all of the result, and the others are small corrections to it.
                basis.append(vector.astype(np.float32 if basis and engine.size > LARGE else np.float64))
                basis = basis if len(basis) * basis[-1].nbytes <= BASIS_BYTES else None
            history.append((alpha, beta, norm * vector.sum(), norm * max(vector.max(), -vector.min())))
            exhausted = beta < 1e-13
            if exhausted or len(history) >= check:
                alphas, betas, sums, peaks = np.transpose(history)
                earlier, (weights, steps) = weights, _power(alphas, betas, sums, total)
                change = np.abs(weights - np.pad(earlier, (0, len(weights) - len(earlier)))) @ peaks
                converged = steps < MOST_STEPS and (exhausted or change <= max(accuracy(engine), 1e-15 * steps))
                if converged or exhausted or check == MOST_ITERATIONS:
                    break
                check = min(check + max(2, check // 12), MOST_ITERATIONS)

        result, term = np.zeros(engine.size), np.empty(engine.size)
        vectors = basis or (vector for vector, _, _ in _recurrence(engine, free / norm))
        for weight, vector in zip(weights, vectors, strict=False):
            result += np.multiply(vector, norm * weight, out=term)
    if not converged:
        warnings.warn(
            "Diffusion did not converge: the graph is very long or has extremely faint edges, and the scores may be "
            "off. Lower the threshold, or use another method.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return result


def _recurrence(engine: Engine, current: np.ndarray) -> Iterator[tuple[np.ndarray, float, float]]:
    """Each basis vector, with its diagonal entry of T and the entry that joins it to the next. Arrays are reused."""
    inverse = np.divide(1, engine.degrees, out=np.zeros(engine.size), where=current > 0)
    previous, following, beta = np.zeros(engine.size), np.empty(engine.size), 0.0
    while True:
        engine.product(current, following)
        alpha = float(np.einsum("i,i", following, current))
        following *= inverse
        following -= np.multiply(previous, beta, out=previous)
        following -= np.multiply(current, alpha, out=previous)
        beta = float(np.sqrt(np.einsum("i,i", following, np.multiply(following, engine.degrees, out=previous))))
        yield current, alpha, beta
        following *= 1 / beta
        previous, current, following = current, following, previous


def _power(alphas: np.ndarray, betas: np.ndarray, sums: np.ndarray, total: float) -> tuple[np.ndarray, int]:
    """Tᵗe₁ and t, for the first t ≥ 1 at which the estimated sum is under `total`. The sum never grows with t."""
    from scipy.linalg import eigh_tridiagonal

    values, vectors = eigh_tridiagonal(alphas, betas[:-1])
    values = np.clip(values, -1, 1)
    shares = (sums @ vectors) * vectors[0]
    low, high = 0, MOST_STEPS
    while high - low > 1:
        # Double until the sum is under, and then halve the gap.
        middle = min(2 * low + 1, (low + high) // 2)
        low, high = (low, middle) if shares @ values**middle < total * (1 - 1e-12) else (middle, high)
    return vectors @ (values**high * vectors[0]), high
