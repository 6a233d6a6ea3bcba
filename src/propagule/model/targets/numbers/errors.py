"""The likelihood of a given value: near what the others predict for it, or else grossly wrong.

The error of a prediction s is Student's t with the scale σ · exp(g · tanh s), since large amounts are often off by
more than small ones. A share ε of the values instead lie anywhere in a range several times as wide as the values' own.
Results are means over a grid of σ, g and ε, weighted by the posterior.
"""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import stdtr

from propagule.engine.sampling import sample_rows

# The degrees of freedom of sound errors, whose tails are nearly always heavier than a normal's.
FREEDOM = 5
# Wrong values are Cauchy, with this many standard deviations of the values as the scale.
WILD = 4.0
SCALES, GROWTHS, RATES = np.geomspace(0.003, 10, 120), np.linspace(-1.5, 1.5, 11), np.geomspace(0.002, 0.35, 8)
# log σ is normal around half the values' spread, and g around 0, with these deviations. All RATES are equally likely.
SCALE_DEVIATION, GROWTH_DEVIATION = 1.0, 0.35
# The chance that an interval holds the true value.
LEVEL = 0.9


@dataclass(frozen=True, eq=False)
class Errors:
    """Each value's chance of being sound; and of sound errors σ, g, and the `margin` that LEVEL of them keep."""

    trust: np.ndarray
    scale: float
    growth: float
    margin: float

    def factors(self, scores: np.ndarray) -> np.ndarray:
        """How much larger than at 0 the errors are at these scores."""
        return np.exp(self.growth * np.tanh(scores))


def judge(targets: np.ndarray, scores: np.ndarray) -> Errors:
    """From values with a mean of 0 and a spread of about 1, and the `scores` that they got when they were hidden."""
    residuals, some = targets - scores, np.argsort(scores)[sample_rows(len(scores), 1000)]
    scales = np.multiply.outer(SCALES, np.exp(np.outer(GROWTHS, np.tanh(scores[some]))), dtype=np.float32)
    sound = _student(residuals[some].astype(np.float32), scales, FREEDOM)
    wild = _student(residuals, WILD, 1)
    evidence = np.array([np.log(sound + (rate / (1 - rate) * wild[some]).astype("f4")).sum(axis=2) for rate in RATES])
    evidence = evidence + len(some) * np.log1p(-RATES)[:, None, None]
    evidence -= ((np.log(2 * SCALES[:, None]) / SCALE_DEVIATION) ** 2 + (GROWTHS / GROWTH_DEVIATION) ** 2) / 2
    posterior = np.exp(evidence - evidence.max())
    posterior /= posterior.sum()
    rate, growth = posterior.sum(axis=(1, 2)) @ RATES, float(posterior.sum(axis=(0, 1)) @ GROWTHS)
    shares = posterior.sum(axis=(0, 2))
    likely, factors = shares > 1e-4, np.exp(growth * np.tanh(scores))
    right = (1 - rate) * shares[likely] @ _student(residuals, SCALES[likely, None] * factors, FREEDOM)
    inside = shares @ (2 * stdtr(FREEDOM, 3 * SCALES / SCALES[:, None]) - 1)
    # Each value had its part in the mean, and new ones have none.
    margin = float(np.interp(LEVEL, inside, 3 * SCALES)) * (len(scores) + 1) / (len(scores) - 1)
    return Errors(right / (right + rate * wild), float(shares @ SCALES), growth, margin)


def _student(x: np.ndarray, scale: np.ndarray | float, freedom: int) -> np.ndarray:
    """The density of Student's t, for an odd `freedom`."""
    peak = math.gamma((freedom + 1) / 2) / math.gamma(freedom / 2) / math.sqrt(math.pi * freedom)
    base = freedom / (freedom + (x / scale) ** 2)
    return peak / scale * reduce(np.multiply, [base] * ((freedom + 1) // 2))  # A power would be many times slower.
