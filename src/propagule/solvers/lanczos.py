"""A high power of a random walk, in about the square root of that many products."""

import warnings
from collections.abc import Iterator
from itertools import islice

import numpy as np

from propagule.engine.protocol import Engine
from propagule.errors import ConvergenceWarning
from propagule.progress import stage
from propagule.solvers.linear import exact_tolerance

# The small eigenproblem takes memory in the square of this.
MOST_ITERATIONS = 6000
# Beyond this many steps, the rounding of an eigenvalue near 1 shows in its power.
MOST_STEPS = 2**40
# Basis vectors are kept up to this size. Later ones are computed a second time.
BASIS_BYTES = 2**28

Step = tuple[np.ndarray, float, float]


def survival(engine: Engine, free: np.ndarray, total: float) -> np.ndarray:
    """Pᵗ1 at the first t ≥ 1 where its sum is under `total`, for the walk P = D⁻¹W on the `free` nodes.

    Entry i is the chance that a walk from i stays on free nodes for t steps. P is symmetric in the inner product
    weighted by D, so Lanczos's recurrence gives a basis V and a small tridiagonal T with Pᵗ1 ≈ V Tᵗ e₁ for every t.
    """
    tolerance = exact_tolerance(engine)
    inverse = np.divide(1, engine.degrees, out=np.zeros(engine.size), where=free)
    norm = np.sqrt(engine.degrees[free].sum())
    basis: list[np.ndarray] = []
    history: list[tuple[float, float, float, float]] = []
    weights, check, converged = np.zeros(0), 8, False
    with stage("Diffusing") as advance:
        for vector, alpha, beta in _recurrence(engine, inverse, np.zeros(engine.size), free / norm, 0.0):
            advance(1)
            if len(basis) < 2 or len(basis) * vector.nbytes < BASIS_BYTES:
                basis.append(vector)
            history.append((alpha, beta, norm * vector.sum(), norm * max(vector.max(), -vector.min())))
            exhausted = beta < 1e-13
            if exhausted or len(history) >= check:
                alphas, betas, sums, peaks = np.transpose(history)
                earlier, (weights, steps) = weights, _power(alphas, betas, sums, total)
                change = np.abs(weights - np.pad(earlier, (0, len(weights) - len(earlier)))) @ peaks
                converged = steps < MOST_STEPS and (exhausted or change <= max(tolerance, 1e-15 * steps))
                if converged or exhausted or check == MOST_ITERATIONS:
                    break
                check = min(check + max(2, check // 8), MOST_ITERATIONS)

        result = np.zeros(engine.size)
        again = _recurrence(engine, inverse, basis[-2], basis[-1], history[len(basis) - 2][1]) if len(basis) > 1 else ()
        later = (vector for vector, _, _ in islice(again, 1, None))
        for place, weight in enumerate(weights):
            result += norm * weight * (basis[place] if place < len(basis) else next(later))
    if not converged:
        warnings.warn(
            "Diffusion did not converge: the graph is very long or has extremely faint edges, and the scores may be "
            "off. Lower the threshold, or use another method.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return result


def _recurrence(
    engine: Engine, inverse: np.ndarray, previous: np.ndarray, current: np.ndarray, beta: float
) -> Iterator[Step]:
    """Each basis vector, with its diagonal entry of T and the entry that joins it to the next."""
    while True:
        following = engine.product(current)
        alpha = float(np.einsum("i,i", following, current))
        following *= inverse
        following -= alpha * current
        following -= beta * previous
        beta = float(np.sqrt(np.einsum("i,i,i", following, following, engine.degrees)))
        yield current, alpha, beta
        following /= beta
        previous, current = current, following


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
