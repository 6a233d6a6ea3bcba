"""An estimate of the accuracy, from labels that were held out."""

import numpy as np

from propagule.model.estimate import Estimate, wilson
from propagule.model.targets.classes.calibration import Calibration
from propagule.model.targets.classes.novelty import Novelty

# On labels from `suggest`, the gap in accuracy proves to be about this many times the gap in confidence.
GAP = 2.0


def estimate_accuracy(
    agrees: np.ndarray, weights: np.ndarray, classes: int, calibration: Calibration, novel: Novelty, ease: float
) -> Estimate:
    """From whether each held-out answer `agrees` with its label. Labels with larger `weights` stand for more nodes.

    An answer that is right with probability a agrees with probability a (1 − ε) + (1 − a) ε / (C − 1), which is solved
    for a. A wrong label and a wrong answer are hard to tell apart, so the low end takes every label for right and the
    high end takes the largest plausible ε. The low end also gives up the nodes that the labels may not stand for.
    The value and the high end gain the `ease` of the other nodes.
    """
    count = weights.sum() ** 2 / (weights @ weights)
    agreement = float(np.average(agrees, weights=weights))

    def corrected(rate: float, wrong: float) -> float:
        stray = wrong / (classes - 1)
        return float(np.clip((rate - stray) / (1 - wrong - stray), rate, 1))

    low, high = wilson(agreement, count)
    # The weights come from the user's shares, which may be wrong.
    low = min(low, wilson(float(agrees.mean()), len(agrees))[0])
    low, high = low * (1 - novel.most), min(corrected(high, calibration.most_noise) + ease, 1)
    value = corrected(agreement, calibration.noise) * (1 - novel.share) + ease
    return Estimate(float(np.clip(value, low, high)), low, high)


def ease_of_the_rest(held: np.ndarray, rest: np.ndarray) -> float:
    """How much more often the `rest` are right than the `held`-out labels, judged by the confidence of both.

    Labels that `suggest` chooses are harder than most nodes. A standard error is taken off, so random ones give 0.
    """
    return GAP * max(float(rest.mean() - held.mean() - held.std() / np.sqrt(len(held))), 0.0) if len(rest) else 0.0
