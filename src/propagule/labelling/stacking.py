"""Weigh the committee's members, and estimate the share of wrong labels, from labels that the members were not shown.

The true class of a node has the probabilities p = f softmax(Σ wₘ sₘ + v log n) + (1 − f) / C. Here sₘ are the scores
of member m, n counts the labels of each of the C classes, and f is the node's familiarity. A given label is the true
class with probability 1 − ε, and otherwise any other class.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from propagule.engine.blocks import row_sums
from propagule.engine.softmax import softmax
from propagule.labelling.committee import Seats

# The prior of ε is worth this many wrong and right labels.
WRONG, RIGHT = 0.3, 2.0
# The standard deviation of log Σ wₘ. Without it, a timid committee explains wrong labels as well as ε does.
TOTAL_LEEWAY = 0.4
# The mean and the standard deviation of v. At 1 the labels' shares count as Bayes' rule has it.
SIZES, SIZES_LEEWAY = 1.0, 0.4
# Multiples of the weights that are tried for the highest ε, and the log posterior that it may cost.
BOLDER, PLAUSIBLE = (1.0, 1.2, 1.5, 2.0, 3.0), 3.0
# Scores (labels × classes) that are plenty for fitting a handful of weights.
MOST_SCORES = 300_000


@dataclass(frozen=True, eq=False)
class Held:
    """For each label, every member's `scores` and the `familiarity` of its node, found without that label."""

    scores: dict[str, np.ndarray]
    familiarity: np.ndarray


@dataclass(frozen=True)
class Blend:
    """The members' `weights` w, the weight v of the class `sizes`, and the likeliest and highest plausible ε."""

    weights: dict[str, float]
    sizes: float
    noise: float
    most_noise: float

    def offsets(self, counts: np.ndarray) -> np.ndarray:
        """v log n, where every class gets one more label."""
        return self.sizes * np.log1p(counts)

    def scores(self, held: Held) -> np.ndarray:
        """Σ wₘ sₘ, for each label."""
        return np.asarray(sum(weight * held.scores[name] for name, weight in self.weights.items()))


def probabilities_of(logits: np.ndarray, familiarity: np.ndarray) -> np.ndarray:
    """The softmax in float64, drawn towards equal probabilities at unfamiliar nodes."""
    probabilities = softmax(logits).astype(np.float64)
    # Even a node that nothing reaches keeps the order of its classes.
    kept = np.maximum(familiarity, 1e-3).astype(np.float64)[:, None]
    probabilities *= kept / row_sums(probabilities)
    probabilities += (1 - kept) / logits.shape[1]
    return probabilities


def fit_blend(held: Held, codes: np.ndarray, judged: np.ndarray, seats: Seats) -> Blend:
    """The most probable blend, given what was said of the labels at the positions `judged`.

    Each weight is at least 0 and has a Gaussian prior. With few labels the blend stays near what `seats` expects, and
    with many it goes wherever the labels lead.
    """
    sizes = np.log1p(np.bincount(codes))
    classes = len(sizes)
    judged = judged[:: 1 + len(judged) * classes // MOST_SCORES]
    members = [held.scores[name][judged] for name in seats.expected]
    scores = np.stack([*members, np.broadcast_to(sizes, members[0].shape)])
    familiarity = held.familiarity[judged].astype(np.float64)
    own = np.arange(len(judged)), codes[judged]
    own_scores = scores[:, own[0], own[1]]
    means = np.array([*seats.expected.values(), SIZES])
    leeways = np.array([seats.leeway] * len(members) + [SIZES_LEEWAY])

    def predict(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares = softmax(np.einsum("m,mic->ic", weights, scores))
        return shares, familiarity * shares[own] + (1 - familiarity) / classes

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, noise = parameters[:-1], parameters[-1]
        shares, right = predict(weights)
        likelihood, value = _evidence(right, noise, classes)
        slopes = (1 - noise * classes / (classes - 1)) * familiarity * shares[own] / likelihood
        by_weights = (own_scores - np.einsum("mic,ic->mi", scores, shares)) @ slopes
        by_noise = (((1 - right) / (classes - 1) - right) / likelihood).sum() + WRONG / noise - RIGHT / (1 - noise)
        penalty, by_prior = _penalty(weights, means, leeways)
        return penalty - value[0], np.append(by_prior - by_weights, -by_noise)

    # At 1 − 1/C a label would say nothing of its class.
    ceiling = 0.9 * (1 - 1 / classes)
    bounds = [(0, None)] * len(means) + [(1e-4, ceiling)]
    best = minimize(loss, [*means, 0.1], jac=True, method="L-BFGS-B", bounds=bounds)
    *weights, size, noise = best.x.tolist()

    # A bolder committee with more wrong labels explains the same disagreements. See how far that can be taken.
    noises = np.linspace(noise, ceiling, 30)
    plausible = noises == noise
    for boldness in BOLDER:
        bolder = np.append(boldness * np.array(weights), size)
        values = _evidence(predict(bolder)[1], noises[:, None], classes)[1][:, 0]
        plausible |= _penalty(bolder, means, leeways)[0] - values < best.fun + PLAUSIBLE
    return Blend(dict(zip(seats.expected, weights, strict=True)), size, noise, float(noises[plausible].max()))


def _evidence(right: np.ndarray, noise: Any, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Each label's likelihood when p gives it `right`, and the log of their product times the prior of ε."""
    likelihood = (1 - noise) * right + noise * (1 - right) / (classes - 1)
    total = np.log(likelihood).sum(axis=-1, keepdims=True)
    return likelihood, total + WRONG * np.log(noise) + RIGHT * np.log1p(-noise)


def _penalty(weights: np.ndarray, means: np.ndarray, leeways: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the log prior of the weights, of which the last is v, and its gradient."""
    departures = (weights - means) / leeways
    total = weights[:-1].sum() + 1e-3
    excess = np.log(total / means[:-1].sum()) / TOTAL_LEEWAY
    gradient = departures / leeways
    gradient[:-1] += excess / TOTAL_LEEWAY / total
    return (departures @ departures + excess**2) / 2, gradient
