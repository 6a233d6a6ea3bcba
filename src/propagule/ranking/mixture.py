"""What the places of held-out seeds say about the committee, the group that is sought, and the seeds themselves.

A seed is right with chance π. Then it is a random node of the group, and member m puts it at place r with density

    fₖ(r) ∝ (1 + (r / k)²)^(−3/2)

which is flat over the first k places and then falls. Otherwise it is a random node of the graph, drawn from a null g
that is either uniform or proportional to degree. So seed i has the likelihood

    π fₖ(rₘᵢ) + (1 − π) g(i)

No value of m, k, π or g is chosen. Every result is a mean over a grid of them, weighted by their posterior.
"""

from dataclasses import dataclass

import numpy as np

# The grid of π. It is denser near 1, which makes the prior: most lists are mostly right.
PURITIES = np.array([0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97])
# The grid of k runs geometrically, from a share of the number of seeds to a share of the graph.
SIZES, FEWEST, MOST = 10, 1 / 4, 1 / 3
# Two seeds that are close each vouch for the other, so their likelihoods count some evidence twice.
TEMPER = 0.7
# The share of each null that follows degree. The rest is uniform, so that an isolated seed can be wrong too.
NULLS = (0.0, 0.97)
# More seeds than this add nothing to a posterior over so few parameters.
SAMPLE = 1000
# A cell of the grid with less than this share of the best one's posterior is left out of the trust.
NEGLIGIBLE = 1e-5


@dataclass(frozen=True)
class Fit:
    """`posterior` has a row for each member and a column for each of the group `sizes`. `trust` is for each seed."""

    sizes: np.ndarray
    posterior: np.ndarray
    trust: np.ndarray

    @property
    def best(self) -> int:
        """The likeliest member, or the last of several that are tied."""
        weights = self.posterior.sum(axis=1)
        return int(np.flatnonzero(weights > 0.999 * weights.max())[-1])

    @property
    def size(self) -> float:
        """The geometric mean of k."""
        return float(np.exp(self.posterior.sum(axis=0) @ np.log(self.sizes)))

    def membership(self, member: int, places: np.ndarray) -> np.ndarray:
        """A member's part of the chance that the node at each of its `places` is in the group."""
        return profile(places[:, None], self.sizes) @ self.posterior[member]


def profile(places: np.ndarray, size: np.ndarray | float) -> np.ndarray:
    """fₖ, scaled to start at 1. Its integral is k."""
    return (1 + (places / size) ** 2) ** -1.5


def fit_mixture(ahead: np.ndarray, level: np.ndarray, degrees: np.ndarray, nodes: int) -> Fit:
    """Fit the model to seeds whose places lie in (`ahead`, `level`], with a row for each member.

    `degrees` are the seeds' shares of the total degree, in a graph of so many `nodes`.
    """
    count = len(degrees)
    sizes = np.geomspace(max(2, FEWEST * count), max(2, MOST * nodes), SIZES)
    right = _mean_density(ahead[:, None], level[:, None], sizes[:, None], nodes)
    wrong = np.array([share * degrees + (1 - share) / nodes for share in NULLS])
    shape = len(ahead), SIZES, len(PURITIES), len(NULLS)
    member, size, purity, null = np.indices(shape).reshape(4, -1)

    def terms(cells: np.ndarray | slice, seeds: slice) -> tuple[np.ndarray, np.ndarray]:
        share = PURITIES[purity[cells], None]
        return share * right[member[cells], size[cells], seeds], (1 - share) * wrong[null[cells], seeds]

    evidence = TEMPER * np.log(np.add(*terms(slice(None), slice(None, None, -(-count // SAMPLE))))).sum(axis=1)
    posterior = np.exp(evidence - evidence.max())
    likely = np.flatnonzero(posterior > NEGLIGIBLE)
    if_right, if_wrong = terms(likely, slice(None))
    trust = np.average(if_right / (if_right + if_wrong), axis=0, weights=posterior[likely])
    return Fit(sizes, posterior.reshape(shape).sum(axis=(2, 3)) / posterior.sum(), trust)


def _mean_density(ahead: np.ndarray, level: np.ndarray, size: np.ndarray, nodes: int) -> np.ndarray:
    """The mean of fₖ over an interval of places. Its integral up to r is proportional to r ÷ √(r² + k²)."""
    low, high, total = (place / np.sqrt(place**2.0 + size**2) for place in (ahead, level, nodes))
    return np.maximum(high - low, np.finfo(float).eps) / (total * (level - ahead))
