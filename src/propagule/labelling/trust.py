"""What a labelled node's class is likely to be, when its own label is weighed against the held-out opinion."""

import numpy as np

from propagule.engine.blocks import row_sums
from propagule.labelling.stacking import Blend, probabilities_of

# Labels that the evidence must outweigh before ε is moved far from its likeliest value.
CAUTION = 20
# Wrong labels flatten the fitted weights. Scores this much bolder undo that, at 30% wrong.
BOLDNESS = 1.5


def likeliest_posterior(logits: np.ndarray, familiarity: np.ndarray, codes: np.ndarray, blend: Blend) -> np.ndarray:
    """Under the blend as fitted, with ε about one label above its mode, where its mean lies."""
    return _posterior(probabilities_of(logits, familiarity), codes, blend.noise + 1 / (len(codes) + CAUTION))


def wary_posterior(logits: np.ndarray, familiarity: np.ndarray, codes: np.ndarray, blend: Blend) -> np.ndarray:
    """Under a bolder blend with more wrong labels, which explains the same disagreements nearly as well.

    The likeliest blend blames itself for most of them. This is the one to report, since a missed wrong label costs
    more than a second look at a right one.
    """
    judged = np.count_nonzero(familiarity)
    noise = blend.noise + (blend.most_noise - blend.noise) * judged / (judged + CAUTION)
    return _posterior(probabilities_of(BOLDNESS * logits, familiarity), codes, noise)


def _posterior(probabilities: np.ndarray, codes: np.ndarray, noise: float) -> np.ndarray:
    joint = probabilities * (noise / (probabilities.shape[1] - 1))
    own = np.arange(len(codes)), codes
    joint[own] = probabilities[own] * (1 - noise)
    return joint / row_sums(joint)
