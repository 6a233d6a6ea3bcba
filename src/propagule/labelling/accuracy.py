"""An estimate of the accuracy, from labels that were held out."""

from typing import NamedTuple

import numpy as np

# The normal quantile of a 95% interval.
Z = 1.96


class Estimate(NamedTuple):
    """The likely share of right answers, with a 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.0%} ({self.low:.0%} to {self.high:.0%})"


def estimate_accuracy(agrees: np.ndarray, noise: float, classes: int) -> Estimate:
    """From whether each held-out answer `agrees` with its label, when a share `noise` of the labels seems wrong.

    An answer that is right with probability a agrees with probability a (1 − ε) + (1 − a) ε / (C − 1), which is solved
    for a. A wrong label and a wrong answer are hard to tell apart, so the low end of Wilson's interval is left as if
    every label were right.
    """
    count, share = len(agrees), float(agrees.mean())
    centre = (share + Z**2 / (2 * count)) / (1 + Z**2 / count)
    margin = Z * np.sqrt(share * (1 - share) / count + Z**2 / (4 * count**2)) / (1 + Z**2 / count)

    def corrected(agreement: float) -> float:
        stray = noise / (classes - 1)
        return float(np.clip((agreement - stray) / (1 - noise - stray), agreement, 1))

    return Estimate(corrected(share), max(float(centre - margin), 0.0), corrected(min(centre + margin, 1.0)))
