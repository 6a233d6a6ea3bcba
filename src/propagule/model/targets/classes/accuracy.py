"""An estimate of the accuracy, from labels that were held out."""

import numpy as np

from propagule.model.estimate import Estimate, wilson
from propagule.model.targets.classes.calibration import Calibration
from propagule.model.targets.classes.novelty import Novelty


def estimate_accuracy(
    agrees: np.ndarray, weights: np.ndarray, classes: int, calibration: Calibration, novel: Novelty
) -> Estimate:
    """From whether each held-out answer `agrees` with its label. Labels with larger `weights` stand for more nodes.

    An answer that is right with probability a agrees with probability a (1 − ε) + (1 − a) ε / (C − 1), which is solved
    for a. A wrong label and a wrong answer are hard to tell apart, so the low end takes every label for right and the
    high end takes the largest plausible ε. The low end also gives up the nodes that the labels may not stand for.
    """
    count = weights.sum() ** 2 / (weights @ weights)
    agreement = float(np.average(agrees, weights=weights))

    def corrected(rate: float, wrong: float) -> float:
        stray = wrong / (classes - 1)
        return float(np.clip((rate - stray) / (1 - wrong - stray), rate, 1))

    low, high = wilson(agreement, count)
    # The weights come from the user's shares, which may be wrong.
    low = min(low, wilson(float(agrees.mean()), len(agrees))[0])
    low, high = low * (1 - novel.most), corrected(high, calibration.most_noise)
    return Estimate(float(np.clip(corrected(agreement, calibration.noise) * (1 - novel.share), low, high)), low, high)
