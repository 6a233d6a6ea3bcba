"""Weigh the committee's members, and estimate the share of wrong labels, from labels that the members were not shown.

The true class of a node has the probabilities p = f softmax(Σ wₘ sₘ) + (1 − f) / C, with sₘ the scores of member m and
f the node's familiarity. A given label is the true class with probability 1 − ε, and otherwise any other class.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from propagule.labelling.committee import Opinions
from propagule.labelling.shown import row_sums, softmax

# The prior of ε is worth this many wrong and right labels.
WRONG, RIGHT = 0.3, 8.0
# Scores (labels × classes) that are plenty for fitting a handful of weights.
MOST_SCORES = 500_000
SC = 0.5


@dataclass(frozen=True)
class Blend:
    """The members' `weights`, and the share of labels that are wrong, `noise`."""

    weights: dict[str, float]
    noise: float

    def logits(self, opinions: Opinions) -> np.ndarray:
        """Σ wₘ sₘ."""
        return np.asarray(sum(weight * opinions.scores[name] for name, weight in self.weights.items()))

    def posterior(self, probabilities: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """The probabilities of the true class once each node's own label, in `codes`, is seen too."""
        joint = probabilities * (self.noise / (probabilities.shape[1] - 1))
        own = np.arange(len(codes)), codes
        joint[own] = probabilities[own] * (1 - self.noise)
        return joint / row_sums(joint)


def probabilities_of(logits: np.ndarray, familiarity: np.ndarray) -> np.ndarray:
    """The softmax, drawn towards equal probabilities at unfamiliar nodes."""
    probabilities = softmax(logits.astype(np.float64))
    # Even a node that nothing reaches keeps the order of its classes.
    kept = np.maximum(familiarity, 1e-3).astype(np.float64)[:, None]
    probabilities *= kept
    probabilities += (1 - kept) / logits.shape[1]
    return probabilities


def fit_blend(held: Opinions, codes: np.ndarray, judged: np.ndarray, priors: dict[str, tuple[float, float]]) -> Blend:
    """The most probable weights and ε, given the held-out opinions on the labels at the positions `judged`.

    Each weight is at least 0, with a Gaussian prior of the mean and deviation in `priors`. With few labels the blend
    stays near those means, and with many it goes wherever the labels lead.
    """
    names = list(held.scores)
    classes = held.scores[names[0]].shape[1]
    judged = judged[:: 1 + len(judged) * classes // MOST_SCORES]
    scores = np.stack([held.scores[name][judged] for name in names], dtype=np.float64)
    familiarity = held.familiarity[judged].astype(np.float64)
    own = np.arange(len(judged)), codes[judged]
    own_scores = scores[:, own[0], own[1]]
    means, deviations = np.array([priors[name] for name in names]).T
    # The weights may also rise or fall together, which changes the confidence and not the answers.
    precision = np.linalg.inv(np.diag(deviations**2) + SC**2 * np.outer(means, means))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, noise = parameters[:-1], parameters[-1]
        shares = softmax(np.tensordot(weights, scores, 1))
        right = familiarity * shares[own] + (1 - familiarity) / classes
        other = (1 - right) / (classes - 1)
        likelihood = (1 - noise) * right + noise * other
        pull = precision @ (weights - means)
        slopes = (1 - noise * classes / (classes - 1)) * familiarity * shares[own] / likelihood
        by_weights = (own_scores - np.einsum("mic,ic->mi", scores, shares)) @ slopes - pull
        by_noise = ((other - right) / likelihood).sum() + WRONG / noise - RIGHT / (1 - noise)
        value = np.log(likelihood).sum() + WRONG * np.log(noise) + RIGHT * np.log1p(-noise) - pull @ (weights - means) / 2
        return -value, -np.r_[by_weights, by_noise]

    # Beyond this bound a label would say nothing of its class.
    bounds = [(0, None)] * len(names) + [(1e-4, 0.9 * (1 - 1 / classes))]
    best = minimize(loss, np.r_[means, 0.05], jac=True, method="L-BFGS-B", bounds=bounds).x
    return Blend(dict(zip(names, best[:-1].tolist(), strict=True)), float(best[-1]))
