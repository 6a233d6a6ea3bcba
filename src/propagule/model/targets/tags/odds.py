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
# How far aₜ and bₜ are expected to lie from their shared values.
OFFSET_DEVIATION, SLOPE_SCALE = 0.3, 0.1
# The deviation of the two slopes of the bend, around 1.
BEND_DEVIATION = 0.3
# A member with a smaller share of the weight is not run on all nodes.
SLIGHT = 0.02


@dataclass(frozen=True, eq=False)
class Odds:
    """For each tag: its share of the nodes, and the line that takes its blended scores to log odds."""

    rates: np.ndarray
    offsets: np.ndarray
    slopes: np.ndarray
    bend: np.ndarray  # For all tags: see `_bent`.

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """From the members' weighted sum, with a column for each tag."""
        return expit(_bent(self.offsets + self.slopes * scores, self.bend))


def fit_odds(
    held: Sequence[np.ndarray], marks: np.ndarray, priors: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Odds, np.ndarray]:
    """The members' weights, the sizes that their scores are divided by, the lines, and the `held`-out log odds."""
    count, tags = marks.shape
    mean = (marks.sum(dtype=np.float64) + 1) / (marks.size + 2)
    extra = OCCURRENCES / (mean * (1 - mean))
    rates = (marks.sum(axis=0) + extra * mean) / (count + extra)
    variances = rates * (1 - rates)
    some = sample_rows(count, max(MOST_SCORES // tags, 200))
    scores = np.stack([member[some] / variances for member in held])
    sizes = np.sqrt(np.mean(scores**2, axis=(1, 2)))
    sizes[sizes < 1e-5] = np.inf
    start = TOTAL * priors / priors.sum()
    weights, shift = _logistic(scores / sizes[:, None, None], marks[some], logit(rates), start, WEIGHT_DEVIATION)
    weights[weights < SLIGHT * weights.sum()] = 0
    blended = np.asarray(sum(part * member for part, member in zip(weights / sizes, held, strict=True))) / variances
    offsets, slopes = _own(blended, marks, logit(rates) + shift)
    logits = offsets + slopes * blended
    terms = _bending(logits[some])
    bend = np.append(*_logistic(np.stack(terms), marks[some], np.zeros(tags), np.array([1.0, 1.0]), BEND_DEVIATION))
    return weights, sizes, Odds(rates, offsets, slopes / variances, bend), _bent(logits, bend)


def _bending(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.minimum(logits, 0), np.log1p(np.maximum(logits, 0))


def _bent(logits: np.ndarray, bend: np.ndarray) -> np.ndarray:
    """Past even odds they grow only as a logarithm, or a rare tag's few occurrences would make it look certain."""
    below, above = _bending(logits)
    return bend[0] * below + bend[1] * above + bend[2]


def _logistic(
    scores: np.ndarray, marks: np.ndarray, base: np.ndarray, priors: np.ndarray, deviation: float
) -> tuple[np.ndarray, float]:
    """Weights for the `scores` that are not negative and near their `priors`, and a shift of the `base` log odds."""

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        logits, strain = np.tensordot(x[:-1], scores, 1) + base + x[-1], (x[:-1] - priors) / deviation
        errors = expit(logits) - marks
        value = (np.logaddexp(0, logits) - marks * logits).sum() + (strain @ strain + x[-1] ** 2) / 2
        return value, np.append(np.tensordot(scores, errors, 2) + strain / deviation, errors.sum() + x[-1])

    bounds = [(0, None)] * len(priors) + [(None, None)]
    best = minimize(loss, np.append(priors, 0), jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}).x
    return best[:-1], float(best[-1])


def _own(scores: np.ndarray, marks: np.ndarray, shared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each tag's offset and slope, by Newton's method from the `shared` offsets and a slope of 1."""
    start = np.stack([shared, np.ones(len(shared))], axis=1)
    lines, precision = start.copy(), np.tile([OFFSET_DEVIATION**-2, 1.0], (len(shared), 1))
    for _ in range(10):
        chances = expit(lines[:, 0] + lines[:, 1] * scores)
        errors, curvature = chances - marks, chances * (1 - chances)
        gradient = np.stack([errors.sum(axis=0), (errors * scores).sum(axis=0)], axis=1) + precision * (lines - start)
        moments = np.stack([(curvature * scores**power).sum(axis=0) for power in range(3)], axis=1)
        hessian = moments[:, [[0, 1], [1, 2]]] + precision[:, :, None] * np.eye(2)
        lines -= np.linalg.solve(hessian, gradient[..., None])[..., 0].clip(-0.4, 0.4)
        # The slope's prior is Cauchy, so that a tag that the data says nothing of can leave the rest.
        precision[:, 1] = 2 / (SLOPE_SCALE**2 + (lines[:, 1] - 1) ** 2)
    return lines[:, 0], np.maximum(lines[:, 1], 0)
