"""What the places of hidden seeds say about several orders of the nodes, the group that is sought, and the seeds.

A share ρ of the seeds can be found. Such a seed is a random node of a group of about k, and order m puts it at place r
with density

    fₖ(r) ∝ (1 + (r / k)²)^(−3/2)

which is flat over the first k places and then falls. Any other seed looks like a random node, drawn from a null g that
is either uniform or proportional to degree. So seed i has the likelihood

    ρ fₖ(rₘᵢ) + (1 − ρ) g(i)

No value of m, k, ρ or g is chosen. Every result is a mean over a grid of them, weighted by their posterior.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# The grid of ρ. It is denser near 1, which makes the prior.
SHARES = np.array([0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97])
# The grid of k runs geometrically, from a quarter of the number of seeds to a quarter of the graph.
SIZES = 10
# Two seeds that are close each vouch for the other, so their likelihoods count some evidence twice.
TEMPER = 0.7
# The share of each null that follows degree. The rest is uniform, so that an isolated seed can be wrong too.
NULLS = np.array([0.0, 0.97])
# More seeds than this add nothing to a posterior over so few parameters.
SAMPLE = 300


@dataclass(frozen=True, eq=False)
class Group:
    """The posterior, given `bounds` (orders × 2 × seeds) on each hidden seed's place among so many `nodes`.

    `pulls` are the seeds' degrees over the mean degree.
    """

    bounds: np.ndarray
    pulls: np.ndarray
    nodes: int

    @cached_property
    def sizes(self) -> np.ndarray:
        """The grid of k."""
        least, most = max(2, len(self.pulls) / 4), max(2, self.nodes / 4)
        return least * (most / least) ** (np.arange(SIZES) / (SIZES - 1))

    @cached_property
    def densities(self) -> np.ndarray:
        """The mean of fₖ over each seed's places, relative to a uniform density: orders × sizes × seeds."""
        ahead, level, sizes = self.bounds[:, :1], self.bounds[:, 1:], self.sizes[:, None]
        low, high, total = (place / np.sqrt(place**2.0 + sizes**2) for place in (ahead, level, self.nodes))
        return np.maximum(high - low, 1e-16) * self.nodes / (total * (level - ahead))

    @cached_property
    def nulls(self) -> np.ndarray:
        """g, relative to a uniform density: nulls × seeds."""
        return 1 + NULLS[:, None] * (self.pulls - 1)

    @cached_property
    def log_likelihoods(self) -> np.ndarray:
        """Orders × sizes × shares × nulls, less that of seeds that are all random."""
        sample = some_of(len(self.pulls))
        shares, nulls = SHARES[:, None, None], self.nulls[:, sample]
        terms = shares * self.densities[:, :, None, None, sample] + (1 - shares) * nulls
        return TEMPER * np.log(terms).sum(axis=-1) - log_mean_exp(TEMPER * np.log(nulls).sum(axis=-1))

    @cached_property
    def evidence(self) -> float:
        """The log of the Bayes factor of a group against none."""
        return log_mean_exp(self.log_likelihoods)

    @cached_property
    def posterior(self) -> np.ndarray:
        """Orders × sizes × shares × nulls."""
        return np.exp(self.log_likelihoods - self.evidence) / self.log_likelihoods.size

    @cached_property
    def votes(self) -> np.ndarray:
        """The posterior of each order."""
        return self.posterior.sum(axis=(1, 2, 3))

    @property
    def size(self) -> float:
        """The geometric mean of k."""
        return float(np.exp(self.posterior.sum(axis=(0, 2, 3)) @ np.log(self.sizes)))

    @cached_property
    def found(self) -> np.ndarray:
        """For each seed, the chance that the first term accounts for it."""
        cells, inside, outside = self._terms
        return self.posterior[cells] @ (inside / (inside + outside)) / self.posterior[cells].sum()

    def held_out_bounds(self) -> np.ndarray:
        """2 × seeds: the geometric mean of each seed's places, with the orders weighed by the other seeds alone."""
        cells, inside, outside = self._terms
        votes = np.eye(len(self.bounds))[:, cells[0]] @ (self.posterior[cells][:, None] / (inside + outside) ** TEMPER)
        ahead, level = np.exp((votes[:, None] * np.log(self.bounds + 0.5)).sum(axis=0) / votes.sum(axis=0)) - 0.5
        return np.array([ahead.clip(0), np.maximum(level, ahead + 1)])

    @cached_property
    def _terms(self) -> tuple[tuple[np.ndarray, ...], np.ndarray, np.ndarray]:
        """The cells of the grid that matter, and for each the two terms of every seed's likelihood."""
        cells = order, size, share, null = np.nonzero(self.posterior > 1e-4 * self.posterior.max())
        shares = SHARES[share, None]
        return cells, shares * self.densities[order, size], (1 - shares) * self.nulls[null]

    def membership(self, order: int, places: np.ndarray) -> np.ndarray:
        """An order's part of the extent to which the node at each of its `places` is in the group."""
        return profile(places[..., None], self.sizes) @ self.posterior[order].sum(axis=(1, 2))


def some_of(count: int) -> slice:
    """Enough of so many seeds, evenly spaced."""
    return slice(None, None, -(-count // SAMPLE))


def profile(places: np.ndarray, size: np.ndarray) -> np.ndarray:
    """fₖ, scaled to start at 1. Its integral is k."""
    squares = 1 + (places / size) ** 2
    return 1 / (squares * np.sqrt(squares))


def log_mean_exp(values: np.ndarray) -> float:
    """Without overflow."""
    return float(values.max() + np.log(np.exp(values - values.max()).mean()))
