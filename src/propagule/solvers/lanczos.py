"""A high power of a random walk, in about the square root of that many products."""

import warnings
from collections.abc import Iterator

import numpy as np

from propagule.engine.jit import kernel
from propagule.engine.protocol import Engine
from propagule.errors import ConvergenceWarning
from propagule.progress import stage

# A graph needs about as many iterations as a path through it is long, or a few times that on a grid.
MOST_ITERATIONS = 300_000
# Beyond this many steps, the rounding of an eigenvalue near 1 shows in its power.
MOST_STEPS = 2**40
# The basis is kept up to this size, in float32 on a large graph. A longer one is computed a second time.
BASIS_BYTES = 2**28 + 2**27
LARGE = 200_000
# A mode whose power is under e⁻⁴⁰ has faded. Leaving those out pays beyond this many iterations.
FADED, FEW = 40, 100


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
    weights, steps, check, converged = np.zeros(0), 0, 8, False
    most = min(MOST_ITERATIONS, 1000 + 10 * engine.size)
    with stage("Diffusing") as advance:
        for vector, alpha, beta, mass, peak in _recurrence(engine, free / norm):
            advance(1)
            if basis is not None:
                # The first vector carries nearly all of the result, and the others are small corrections to it.
                basis.append(vector.astype(np.float32 if basis and engine.size > LARGE else np.float64))
                basis = basis if len(basis) * basis[-1].nbytes <= BASIS_BYTES else None
            history.append((alpha, beta, norm * mass, norm * peak))
            exhausted = beta < 1e-13
            if exhausted or len(history) >= check:
                alphas, betas, sums, peaks = np.transpose(history)
                earlier, (weights, steps) = weights, _power(alphas, betas[:-1], sums, total, steps // 2)
                change = np.abs(weights - np.pad(earlier, (0, len(weights) - len(earlier))))
                # Either no entry can have moved much, or the usual entry has moved by no more than rounding explains.
                settled = change @ peaks <= accuracy(engine) or np.linalg.norm(change) <= 1e-15 * steps
                converged = steps < MOST_STEPS and bool(exhausted or settled)
                if exhausted or settled or check == most:
                    break
                if steps == MOST_STEPS:  # The count only grows, so it cannot converge. Let the quick modes settle.
                    most = min(most, 2 * check + FEW)
                check = min(check + max(2, check // 12), most)

        result, term = np.zeros(engine.size), np.empty(engine.size)
        vectors = basis or (vector for vector, *_ in _recurrence(engine, free / norm))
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


def _recurrence(engine: Engine, current: np.ndarray) -> Iterator[tuple[np.ndarray, float, float, float, float]]:
    """Each basis vector, its diagonal entry of T, the entry that joins it to the next, its sum and its largest size.

    The arrays are reused.
    """
    degrees = np.where(current > 0, engine.degrees, 0)
    previous, following, beta = np.zeros(engine.size), np.empty(engine.size), 0.0
    while True:
        engine.product(current, following)
        alpha, beta, mass, peak = _orthogonalise(degrees, previous, current, following, beta)
        yield current, alpha, beta, mass, peak
        previous, current, following = current, following, previous


@kernel
def _orthogonalise(
    degrees: np.ndarray, previous: np.ndarray, current: np.ndarray, following: np.ndarray, beta: float
) -> tuple[float, float, float, float]:
    """Turn `following` from W · `current` into the next basis vector. A node that is not free has the degree 0."""
    alpha = squares = mass = 0.0
    # Sizes compare as their bits do, and only a maximum of integers vectorises.
    bits = np.int64(0)
    for i in range(len(current)):
        alpha += following[i] * current[i]
        mass += current[i]
        bits = max(bits, np.float64(abs(current[i])).view(np.int64))
    for i in range(len(current)):
        value = following[i] / degrees[i] - beta * previous[i] - alpha * current[i]
        following[i] = value = value if degrees[i] > 0 else 0.0
        squares += degrees[i] * value * value
    factor = squares**-0.5
    for i in range(len(current)):
        following[i] *= factor
    return alpha, squares**0.5, mass, np.int64(bits).view(np.float64)


def _power(alphas: np.ndarray, betas: np.ndarray, sums: np.ndarray, total: float, least: int) -> tuple[np.ndarray, int]:
    """Tᵗe₁ and t, for the first t ≥ 1 at which the estimated sum is under `total`. The sum never grows with t.

    `least` is a guess at a lower bound of t. Some tens of modes outlast that many steps, however large T is.
    """
    from scipy.linalg import eigh_tridiagonal

    if partial := len(alphas) > FEW and least > FADED:
        edge = np.exp(-FADED / least)
        ends = [eigh_tridiagonal(alphas, betas, select="v", select_range=end) for end in ((-2, -edge), (edge, 2))]
        values, vectors = (np.hstack(parts) for parts in zip(*ends, strict=True))
    else:
        values, vectors = eigh_tridiagonal(alphas, betas)
    values = np.clip(values, -1, 1)
    shares = (sums @ vectors) * vectors[0]
    low, high = 0, MOST_STEPS
    while high - low > 1:
        # Double until the sum is under, and then halve the gap.
        middle = min(2 * low + 1, (low + high) // 2)
        low, high = (low, middle) if shares @ values**middle < total * (1 - 1e-12) else (middle, high)
    if partial and high <= least:
        return _power(alphas, betas, sums, total, least // 4)
    return vectors @ (values**high * vectors[0]), high
