"""Turn the members' blended scores into probabilities, and find how many labels are wrong.

Either the scores z say nothing, and a label follows the classes' shares, or a node's class has the probabilities
softmax(t z + offsets). A class then turns into another twice over: at a small rate λ because the model is imperfect,
and at a rate ε because the label is wrong. Timid scores with right labels look much like bold scores with wrong ones,
so nothing is chosen: every result is a mean over a grid of t and ε, weighted by their posterior.
"""

from dataclasses import dataclass

import numpy as np

from propagule.engine.blocks import row_peaks, row_sums
from propagule.engine.softmax import softmax

# The grid of t, and its log-normal prior.
BOLDNESS = np.geomspace(1 / 6, 6, 15)
USUAL_BOLDNESS, BOLDNESS_DEVIATION = 1.1, 0.5
# The grid of ε, as a share of what makes a label pure chance. An even prior over it favours few wrong labels.
NOISES = np.array([0.001, 0.005, 0.01, 0.02, 0.03, 0.045, 0.065, 0.09, 0.12, 0.16, 0.22, 0.3, 0.4, 0.5, 0.6])
# λ is this share of the error rate that the softmax itself expects, with one more error among the labels.
SURPRISE = 0.1
# The prior chance that the scores say nothing, and the share of it that is left for labels that each stand alone.
NO_SIGNAL, ALONE = 0.3, 0.05


@dataclass(frozen=True, eq=False)
class Calibration:
    """Posterior means, but for `most_noise`, which ε exceeds with a chance of 2.5%."""

    signal: float  # The chance that the scores say something.
    boldness: float  # t
    surprise: float  # λ
    noise: float  # ε
    most_noise: float
    shares: np.ndarray  # Of the classes among the labels.
    of_labels: np.ndarray  # Each labelled node's probabilities, with its own label weighed in.

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """In float64, from t z + offsets."""
        signal = max(self.signal, ALONE)
        found = softmax(logits).astype(np.float64)
        found *= signal * (1 - self.surprise) / row_sums(found)
        return found + (signal * self.surprise / len(self.shares) + (1 - signal) * self.shares)


def calibrate(logits: np.ndarray, offsets: np.ndarray, codes: np.ndarray, judged: np.ndarray) -> Calibration:
    """From the held-out `logits` z of all labels. Only those at the positions `judged` are evidence."""
    classes, own = len(offsets), (np.arange(len(codes)), codes)
    shares = (np.bincount(codes) + 1) / (len(codes) + classes)
    noises = NOISES * (1 - 1 / classes)
    turns = _turns((logits + offsets).argmax(axis=1), codes, judged, classes)

    def predict(boldness: float) -> tuple[np.ndarray, np.ndarray, float]:
        """The probabilities, the chance of each way to turn into the label, and λ."""
        found = softmax(np.float32(boldness) * logits + offsets)
        errors = 1 - row_peaks(found)[judged]
        return found, found * turns, SURPRISE * (float(errors.sum()) + 1) / (len(judged) + classes)

    posterior, surprises = np.empty((len(BOLDNESS), len(noises))), np.empty(len(BOLDNESS))
    for row, boldness in enumerate(BOLDNESS):
        found, turned, surprises[row] = predict(boldness)
        rates = 1 - (1 - noises[:, None]) * (1 - surprises[row])
        posterior[row] = np.log((1 - rates) * found[own][judged] + rates * row_sums(turned)[judged, 0]).sum(axis=1)
    prior = np.exp(-((np.log(BOLDNESS / USUAL_BOLDNESS) / BOLDNESS_DEVIATION) ** 2) / 2)
    peak = posterior.max()
    posterior = np.exp(posterior - peak) * (prior / prior.sum() / len(noises))[:, None]
    against = np.log(shares[codes[judged]]).sum() - peak - np.log(posterior.sum())
    # Labels that cannot be held out leave the question open, and are then taken at their word.
    odds = NO_SIGNAL / (1 - NO_SIGNAL) * len(judged) / len(codes) * np.exp(min(against, 50))
    signal = float(1 / (1 + odds))
    posterior /= posterior.sum()
    by_boldness, by_noise = posterior.sum(axis=1), posterior.sum(axis=0)
    noise = float(by_noise @ noises)

    # A label that the others cannot judge is right with the chance 1 − ε.
    unjudged = np.full((len(codes), classes), noise / (classes - 1))
    unjudged[own] = 1 - noise
    of_labels, likely = np.zeros(logits.shape), np.flatnonzero(by_boldness > 0.01 * by_boldness.max())
    for row in likely.tolist():
        found, turned, surprise = predict(BOLDNESS[row])
        wrong = float(posterior[row] @ noises / by_boldness[row])
        joint = turned * np.float32(wrong / (1 - wrong))
        joint[own] = (1 - surprise) * found[own] + surprise * row_sums(turned)[:, 0]
        of_labels += joint * (by_boldness[row] / row_sums(joint))
    of_labels *= signal / row_sums(of_labels)
    of_labels += (1 - signal) * unjudged
    unjudged[judged] = of_labels[judged]
    most_noise = float(np.interp(0.975, np.cumsum(by_noise), noises))
    boldness = float(np.exp(by_boldness @ np.log(BOLDNESS)))
    return Calibration(signal, boldness, float(by_boldness @ surprises), noise, most_noise, shares, unjudged)


def _turns(answers: np.ndarray, codes: np.ndarray, judged: np.ndarray, classes: int) -> np.ndarray:
    """For each label, the chance that a node of each class gets that label, given that it gets another class's.

    With few labels any other class is as likely. With many, mistakes are seen to fall on similar classes. Each label
    is left out of its own counts.
    """
    differs = np.zeros(len(codes), np.float32)
    differs[judged] = answers[judged] != codes[judged]
    counts = np.bincount(answers * classes + codes, differs, classes**2).reshape(classes, classes).astype(np.float32)
    seen, totals = counts.T[codes], np.tile(counts.sum(axis=1), (len(codes), 1))
    every = np.arange(len(codes))
    seen[every, answers] -= differs
    totals[every, answers] -= differs
    turns = (seen + EVEN / (classes - 1)) / (totals + EVEN)
    turns[every, codes] = 0
    return turns


EVEN = 8.0
