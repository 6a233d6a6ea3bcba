"""Weigh the members by how well they find hidden seeds.

Each member's scores become normal scores s of their places, so that no member's scale or tail matters. A node is in the
group with the chance m = sigmoid(w·s + b), and a seed that can be found is drawn in proportion to that. Its likelihood:

    ρ m ÷ mean m + 1 − ρ

The weights w are not negative. Their prior is a mixture of four normal ones: around each member's usual weight; around
a multiple of it; with the walks far ahead; and with the walks alone. So useless columns end with next to no weight.
"""

from statistics import NormalDist

import numpy as np

# The prior deviation of a weight around its usual one.
DEVIATION = 0.22
# The multiple of their usual weights that members earn where the seeds stand out.
STRONG = 2.5
# The prior mean of the walks' weight where they lead, and of b. Each has half its size as its deviation.
LEAD, OFFSET = 3.0, -6.0
# The log evidence from which any prior but the usual one counts. Fewer than 20 seeds need less.
CLEAR = 5.0
# The log odds for or against the walks where the columns alone give a reason to lean.
LEANING = 4.0
# Steps of expectation and maximisation, each with one of Newton's.
STEPS = 8


def normal_scores(places: np.ndarray, count: float) -> np.ndarray:
    """The standard normal quantile of each of these `places`, from 1, among `count`."""
    return -np.interp((places - 0.5) / max(count, 1), _SHARES, _QUANTILES)


_QUANTILES = np.linspace(-6, 6, 601)
_SHARES = np.array([NormalDist().cdf(value) for value in _QUANTILES])


def blend_members(
    held: np.ndarray, count: int, others: np.ndarray, counts: np.ndarray, priors: np.ndarray, lean: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The weights, which sum to 1, and bounds on each label's place in the blend that the other seeds would choose.

    `held` has the scores of `count` hidden seeds and then of the negatives. `others` has those of nodes that each stand
    for so many `counts`. Both have a column for each member, and the walks come first. Before the seeds
    are heard, `lean` is 1 if the columns look useless, and -1 if the walks only follow the rows that they put close.
    """
    both = np.vstack([held, others])
    middles = [_bounds(column, column[len(held) :], counts).mean(axis=0) + 0.5 for column in both.T]
    seeds, negatives, others = np.split(normal_scores(np.column_stack(middles), counts.sum()), [count, len(held)])
    # A seed that beat every one of a sample would otherwise call for an endless weight.
    seeds = np.minimum(seeds, others.max(axis=0))
    usual, walks = np.array([priors, np.full(len(priors), DEVIATION)]), np.arange(len(priors)) == 0
    leading = np.where(walks, [[LEAD], [LEAD / 2]], usual)
    fits = [_fit(seeds, others, counts, *prior) for prior in (usual, STRONG * usual, leading, leading * walks)]
    evidence = np.array([fit[0] for fit in fits])
    # Where nothing finds the seeds, a prior that allows any weights fits best. That is no reason to choose it.
    if lean <= 0:
        evidence[1:] -= np.logaddexp(0, min(CLEAR, count / 4) - evidence[1:])
    evidence[3 if lean > 0 else 2 :] += lean * LEANING
    chances = np.exp(evidence - evidence.max())
    # Only their direction orders the nodes. Even seeds that show nothing get an order.
    found = np.array([np.maximum(fit[1], 0.01 * priors) for fit in fits])
    found = np.average(found / found.sum(axis=2, keepdims=True), axis=0, weights=chances)
    weights, without = found[0], found[1:]
    covariance = others.T * counts @ others / counts.sum()
    scales = np.sqrt(
        (weights @ covariance @ weights + 1e-12) / (np.einsum("ij,jk,ik->i", without, covariance, without) + 1e-12)
    )
    return weights, _bounds(
        np.r_[scales * np.einsum("ij,ij->i", seeds, without), negatives @ weights], others @ weights, counts, widen=True
    )


def _fit(
    seeds: np.ndarray, others: np.ndarray, counts: np.ndarray, means: np.ndarray, deviations: np.ndarray
) -> tuple[float, np.ndarray]:
    """Under one normal prior: Laplace's log evidence, and the likeliest weights followed by those without each seed."""
    seeds, others = (np.column_stack([scores, np.ones(len(scores))]) for scores in (seeds, others))
    means, precisions = np.r_[means, OFFSET], 1 / np.r_[np.maximum(deviations, 1e-6), OFFSET / 2] ** 2
    weights, share, lowest = means.copy(), 0.7, np.r_[np.zeros(len(deviations)), -np.inf]
    for _ in range(STEPS):
        ours, theirs = (1 / (1 + np.exp(np.minimum(-scores @ weights, 200))) for scores in (seeds, others))
        drawn = counts * theirs / (counts @ theirs)
        ratios = ours * counts.sum() / (counts @ theirs)
        likelihoods = share * ratios + 1 - share
        found = share * ratios / likelihoods
        share = (found.sum() + 3) / (len(found) + 4)
        slopes = (1 - theirs[:, None]) * others
        mean = drawn @ slopes
        curvature = found.sum() * (slopes - mean).T * drawn @ (slopes - mean) + np.diag(precisions)
        pulls = found[:, None] * ((1 - ours[:, None]) * seeds - mean)
        slope = pulls.sum(axis=0) - precisions * (weights - means)
        free = np.ix_(*[(weights > lowest) | (slope > 0)] * 2)
        inverse = np.zeros_like(curvature)
        inverse[free] = np.linalg.inv(curvature[free])
        step = inverse @ slope
        weights = np.maximum(weights + step / max(1, np.abs(step).max()), lowest)
    prior = 3 * np.log(share) + np.log(1 - share) - precisions @ (weights - means) ** 2 / 2
    volume = (np.log(precisions).sum() - np.linalg.slogdet(curvature)[1]) / 2
    return float(np.log(likelihoods).sum() + prior + volume), np.vstack([weights, weights - pulls @ inverse])[:, :-1]


def _bounds(values: np.ndarray, others: np.ndarray, counts: np.ndarray, widen: bool = False) -> np.ndarray:
    """How many nodes score more than each of `values`, and how many at least as much.

    To `widen` is to count the next row of `others` too, so that the two differ.
    """
    order = np.argsort(-others)
    totals, margins = np.r_[0, np.cumsum(counts[order])], 1e-6 * np.abs(values)
    ahead, level = (
        np.searchsorted(-others[order], -values - margins),
        np.searchsorted(-others[order], margins - values, "right"),
    )
    return np.array([totals[ahead], np.r_[totals, totals[-1] + 1][level + widen]])
