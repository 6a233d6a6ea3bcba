"""An estimate of the accuracy, from labels that were held out."""

from typing import NamedTuple

import numpy as np

# The normal quantiles of a 95% interval, and of a 99% one.
Z, SURE_Z = 1.96, 2.58


class Estimate(NamedTuple):
    """The likely share of right answers, with a 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.0%} ({self.low:.0%} to {self.high:.0%})"


def estimate_accuracy(agrees: np.ndarray, classes: int, noise: float, most_noise: float) -> Estimate:
    """From whether each held-out answer `agrees` with its label, when a share `noise` of the labels seems wrong.

    An answer that is right with probability a agrees with probability a (1 − ε) + (1 − a) ε / (C − 1), which is solved
    for a. A wrong label and a wrong answer are hard to tell apart, so the low end takes every label for right and the
    high end takes ε to be `most_noise`. The low end also gives up one agreement, as the blend was fitted to them.
    """
    hits, count = int(agrees.sum()), len(agrees)

    def corrected(agreement: float, wrong: float) -> float:
        stray = wrong / (classes - 1)
        return float(np.clip((agreement - stray) / (1 - wrong - stray), agreement, 1))

    low, high = _wilson(max(hits - 1, 0), count, -Z), _wilson(hits, count, Z)
    return Estimate(corrected(hits / count, noise), low, corrected(high, most_noise))


def is_below_chance(agrees: np.ndarray, classes: int) -> bool:
    """Whether the held-out answers clearly agree with their labels less often than guesses would."""
    return len(agrees) > 0 and _wilson(int(agrees.sum()), len(agrees), SURE_Z) < 1 / classes


def _wilson(hits: int, count: int, z: float) -> float:
    """One end of Wilson's interval for a proportion."""
    end = (hits + z**2 / 2 + z * np.sqrt(hits * (count - hits) / count + z**2 / 4)) / (count + z**2)
    return float(np.clip(round(end, 12), 0, 1))
