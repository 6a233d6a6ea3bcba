"""From the members' scores to each tag's probability, by logistic regression on lists that they were not shown.

The log odds of tag t are aₜ + bₜ Σ wₘ sₘₜ ÷ rₜ (1 − rₜ), where rₜ is its rate: that divisor turns a small change in a
probability into one in its log odds. All tags share the weights w. Each has its own aₜ and bₜ, drawn towards what the
tags have in common, so a rare tag borrows from the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from propagule.engine.sampling import sample_rows

# Scores (nodes × tags) that are plenty for fitting a handful of weights.
MOST_SCORES = 200_000
# A tag's rate is drawn towards the mean rate, by as much as this many occurrences would.
OCCURRENCES = 2.0
# For scores of deviation 1: what the weights add up to before any list is seen, and the deviation of each.
TOTAL, WEIGHT_DEVIATION = 0.5, 0.4
# The deviations of aₜ and bₜ around their shared values.
OFFSET_DEVIATION, SLOPE_DEVIATION = 0.3, 0.1
# A member with a smaller share of the weight is not run on all nodes.
SLIGHT = 0.02


@dataclass(frozen=True, eq=False)
class Odds:
    """For each tag: its share of the nodes, and the line that takes its blended scores to log odds."""

    rates: np.ndarray
    offsets: np.ndarray
    slopes: np.ndarray
    ceilings: np.ndarray  # A higher score than any that was checked on a hidden list counts for no more.

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """From the members' weighted sum, with a column for each tag."""
        return expit(self.offsets + np.minimum(self.slopes * scores, self.ceilings))


def fit_odds(held: Sequence[np.ndarray], marks: np.ndarray, priors: np.ndarray) -> tuple[np.ndarray, Odds, np.ndarray]:
    """The weights of the members, each tag's line, and the log odds of the `held`-out scores."""
    count, tags = marks.shape
    mean = (marks.sum(dtype=np.float64) + 1) / (marks.size + 2)
    extra = OCCURRENCES / (mean * (1 - mean))
    rates = (marks.sum(axis=0) + extra * mean) / (count + extra)
    variances = rates * (1 - rates)
    some = sample_rows(count, max(MOST_SCORES // tags, 200))
    scores = np.stack([member[some] / variances for member in held])
    sizes = np.sqrt(np.mean(scores**2, axis=(1, 2)))
    sizes[sizes < 1e-5] = np.inf
    scores /= sizes[:, None, None]
    weights, shift = _shared(scores, marks[some], logit(rates), TOTAL * priors / priors.sum())
    weights = np.where(weights >= SLIGHT * weights.sum(), weights / sizes, 0)
    blended = np.asarray(sum(weight * member for weight, member in zip(weights, held, strict=True))) / variances
    offsets, slopes = _own(blended, marks, logit(rates) + shift)
    odds = Odds(rates, offsets, slopes / variances, slopes * blended.max())
    return weights, odds, offsets + slopes * blended


def _shared(scores: np.ndarray, marks: np.ndarray, base: np.ndarray, priors: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights, and what is added to every tag's `base` log odds."""

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        logits, strain = np.tensordot(x[:-1], scores, 1) + base + x[-1], (x[:-1] - priors) / WEIGHT_DEVIATION
        errors = expit(logits) - marks
        value = (np.logaddexp(0, logits) - marks * logits).sum() + (strain @ strain + x[-1] ** 2) / 2
        return value, np.append(np.tensordot(scores, errors, 2) + strain / WEIGHT_DEVIATION, errors.sum() + x[-1])

    bounds = [(0, None)] * len(priors) + [(None, None)]
    best = minimize(loss, np.append(priors, 0), jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}).x
    return best[:-1], float(best[-1])


def _own(scores: np.ndarray, marks: np.ndarray, shared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each tag's offset and slope, by Newton's method from the `shared` offsets and a slope of 1."""
    start = np.stack([shared, np.ones(len(shared))], axis=1)
    lines, precision = start.copy(), np.array([OFFSET_DEVIATION, SLOPE_DEVIATION]) ** -2.0
    for _ in range(8):
        chances = expit(lines[:, 0] + lines[:, 1] * scores)
        errors, curvature = chances - marks, chances * (1 - chances)
        gradient = np.stack([errors.sum(axis=0), (errors * scores).sum(axis=0)], axis=1) + precision * (lines - start)
        moments = np.stack([(curvature * scores**power).sum(axis=0) for power in range(3)], axis=1)
        hessian = moments[:, [[0, 1], [1, 2]]] + np.diag(precision)
        lines -= np.linalg.solve(hessian, gradient[..., None])[..., 0].clip(-0.4, 0.4)
    return lines[:, 0], np.maximum(lines[:, 1], 0)
