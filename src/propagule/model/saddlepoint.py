"""The far tail of a weighted sum of shuffled values, Σ rⱼ yⱼ, by the saddlepoint approximation.

Within each stratum r and y are centred, after which shuffling is much like drawing each yⱼ afresh from its stratum.
The sum then has the cumulant function K(θ) = Σⱼ log mean exp(θ rⱼ y). With I the peak of θ·t − K(θ), and u² = θ²K″
there, the chance of t or more is about exp(−I) ÷ (1 + u √2π). Unlike a normal tail, that holds however skewed the sum.
"""

import numpy as np

# The r are counted in so many bins on each side of 0, and the y rounded to so many levels. Both are at most 1 in size.
BINS, LEVELS = 64, 16
# Where the peak is looked for.
THETAS = np.geomspace(0.05, 200, 48)


class ShuffledSums:
    """Sums over `values` that are shuffled within each of the `strata`, which are arrays of rows."""

    def __init__(self, values: np.ndarray, strata: list[np.ndarray]) -> None:
        self.strata = strata
        scale = max(np.ptp(values[rows]) for rows in strata)
        self.centred = [(values[rows] - values[rows].mean(dtype=np.float64)) / scale for rows in strata]
        # Bins are even in the root of r, so that the many small ones are told apart.
        roots = np.linspace(-1, 1, 2 * BINS + 1)
        products = np.outer(roots * np.abs(roots), THETAS)
        self.cumulants = []
        for centred in self.centred:
            _, levels, counts = np.unique(np.rint(centred * LEVELS), return_inverse=True, return_counts=True)
            means = np.bincount(levels, centred) / counts
            self.cumulants.append(np.log(np.exp(products[:, :, None] * means) @ (counts / len(centred))))

    def tails(self, weights: np.ndarray) -> np.ndarray:
        """For each column r of `weights`, the chance that a shuffle gives at least the sum that the values do."""
        count = weights.shape[1]
        parts = [weights[rows] - weights[rows].mean(axis=0) for rows in self.strata]
        scales = np.max([np.abs(part).max(axis=0) for part in parts], axis=0)
        rates = np.zeros((count, len(THETAS)))
        for part, centred, cumulants in zip(parts, self.centred, self.cumulants, strict=True):
            part /= scales
            bins = np.rint(np.copysign(np.sqrt(np.abs(part)), part) * BINS).astype(np.intp)
            counts = np.bincount(
                (bins + (BINS + len(cumulants) * np.arange(count))).ravel(), minlength=count * len(cumulants)
            )
            # The observed sum is rounded as the shuffled ones are, or it might lie beyond them all.
            rates += np.outer(centred @ (bins * np.abs(bins)) / BINS**2, THETAS) - counts.reshape(count, -1) @ cumulants
        peaks = rates.argmax(axis=1).clip(1, len(THETAS) - 2)
        before, peak, after = np.take_along_axis(rates, peaks[:, None] + [-1, 0, 1], axis=1).T
        u = np.sqrt(np.maximum(2 * peak - before - after, 0)) / np.log(THETAS[1] / THETAS[0])
        return np.exp(-peak.clip(0, 700)) / (1 + u * np.sqrt(2 * np.pi))
