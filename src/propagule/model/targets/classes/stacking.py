"""Weigh the members by what they said of labels that they were not shown.

A node's class has the probabilities softmax(Σ wₘ sₘ + v log(n + 1)), where sₘ are the scores of member m, scaled to a
root mean square of 1, and n counts the labels of each class. A share u of the labels was drawn at random instead.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from propagule.engine.softmax import softmax

# The members' shares of the weight have a Dirichlet prior that is worth this many labels, ÷ √(Σ priors): the more
# kinds of evidence there are, the less is known beforehand of which will count.
CONCENTRATION = 6.5
# Σ wₘ is log-normal. Without that, timid weights explain wrong labels as well as u does.
TOTAL, TOTAL_DEVIATION = 1.5, 0.3
# v is normal. At 1 the labels' shares count as Bayes' rule has it.
SIZES, SIZES_DEVIATION = 0.8, 0.5
# The prior of u is worth this many random and faithful labels.
RANDOM, FAITHFUL = 4.0, 5.0
# Scores (labels × classes) that are plenty for fitting a handful of weights.
MOST_SCORES = 200_000


class Stack(NamedTuple):
    """The `weights` w, the exponent v of the class `sizes`, and each label's Σ wₘ sₘ with w fitted without it."""

    weights: np.ndarray
    sizes: float
    logits: np.ndarray


def prior_weights(priors: np.ndarray) -> np.ndarray:
    """The weights that members with these priors have before any label is seen."""
    return TOTAL * priors / priors.sum()


def stack(held: Sequence[np.ndarray], codes: np.ndarray, judged: np.ndarray, priors: np.ndarray) -> Stack:
    """The most probable log w, v and logit u, given the members' `held`-out scores at the positions `judged`.

    In the logarithm, a weight's peak is close to its posterior mean. With few labels the weights stay near their
    `priors`, and with many they go wherever the labels lead.
    """
    count, classes = len(held), held[0].shape[1]
    judged = judged[:: 1 + len(judged) * classes // MOST_SCORES]
    sizes = np.broadcast_to(np.log1p(np.bincount(codes)), (len(judged), classes))
    scores = np.stack([*(member[judged] for member in held), sizes], dtype=np.float64)
    own = np.arange(len(judged)), codes[judged]
    own_scores, pseudo_counts = scores[:, *own], CONCENTRATION * priors / priors.sum() ** 1.5

    def likelihood(x: np.ndarray) -> tuple[float, np.ndarray]:
        """The log-likelihood, and its gradient for each label."""
        weights, random = np.append(np.exp(x[:count]), x[count]), 1 / (1 + np.exp(-x[-1]))
        shares = softmax(np.tensordot(weights, scores, 1))
        chances = (1 - random) * shares[own] + random / classes
        by_weights = (own_scores - np.einsum("mic,ic->mi", scores, shares)) * ((1 - random) * shares[own] / chances)
        by_weights[:count] *= weights[:count, None]
        by_random = (1 / classes - shares[own]) / chances * random * (1 - random)
        return float(np.log(chances).sum()), np.vstack([by_weights, by_random])

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradients = likelihood(x)
        prior, by_prior = _log_prior(x, pseudo_counts)
        return -value - prior, -gradients.sum(axis=1) - by_prior

    start = np.r_[np.log(prior_weights(priors)), SIZES, np.log(RANDOM / FAITHFUL)]
    bounds = [(-12, 4)] * count + [(0, 3), (-12, 4)]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-8}).x
    weights = np.exp(best[:count])
    logits = np.asarray(sum(np.float32(weight) * member for weight, member in zip(weights, held, strict=True)))
    without = _left_out(likelihood(best)[1][:count], weights, pseudo_counts)
    logits[judged] = np.einsum("mi,mic->ic", without, scores[:count])
    return Stack(weights, float(best[count]), logits)


def _log_prior(x: np.ndarray, pseudo_counts: np.ndarray) -> tuple[float, np.ndarray]:
    """Its value and its gradient."""
    weights, random = np.exp(x[:-2]), 1 / (1 + np.exp(-x[-1]))
    shares = weights / weights.sum()
    total, sizes = np.log(weights.sum() / TOTAL) / TOTAL_DEVIATION, (x[-2] - SIZES) / SIZES_DEVIATION
    value = pseudo_counts @ np.log(shares) - (total**2 + sizes**2) / 2
    value += RANDOM * np.log(random) + FAITHFUL * np.log1p(-random)
    by_weights = pseudo_counts - (pseudo_counts.sum() + total / TOTAL_DEVIATION) * shares
    return value, np.append(by_weights, [-sizes / SIZES_DEVIATION, RANDOM * (1 - random) - FAITHFUL * random])


def _left_out(gradients: np.ndarray, weights: np.ndarray, pseudo_counts: np.ndarray) -> np.ndarray:
    """A column of weights for each label, one Newton step towards what they would be without that label.

    Among many members some fit any labels by luck. This takes that luck back out of the held-out scores.
    """
    shares = weights / weights.sum()
    curvature = gradients @ gradients.T + np.diag(pseudo_counts) + np.outer(shares, shares) / TOTAL_DEVIATION**2
    steps = np.linalg.solve(curvature, gradients)
    steps /= 1 - np.einsum("mi,mi->i", gradients, steps)
    moved = weights[:, None] * np.exp(-steps.clip(-3, 3))
    return moved * (weights.sum() / moved.sum(axis=0))
