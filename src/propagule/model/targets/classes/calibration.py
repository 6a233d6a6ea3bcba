"""Turn the members' blended scores into probabilities, and find the labels that are wrong.

Either the scores z say nothing, and a label follows the classes' shares, or a node's class has the probabilities
softmax(t z + offsets). A class then turns into another twice over: at a small rate λ because the model is imperfect,
and at a rate ε because the label is wrong. Every result is a mean over a grid of t and ε, weighted by their posterior.

Few labels cannot tell timid scores with right labels from bold scores with wrong ones. So a disagreement counts against
both sides: the confidence comes from that posterior, and the doubts from a bolder t, which blames the labels more.
With many labels the two meet.
"""

from dataclasses import dataclass

import numpy as np

from propagule.engine.blocks import fill, row_peaks, row_sums
from propagule.engine.softmax import softmax

# The grid of t, and the medians of its log-normal priors for the confidence and for the trust.
BOLDNESS = np.geomspace(1 / 4, 4, 13)
FOR_ANSWERS, FOR_LABELS, BOLDNESS_DEVIATION = 0.9, 2.4, 0.35
# Wrong labels blur the very scores that judge them. The trust doubles t for that, and half as much at so many a class.
PLENTY = 20
# The most that the posterior's own t counts for in the trust.
MILDNESS = 0.4
# The grid of ε, as a share of what makes a label pure chance. An even prior over it favours few wrong labels.
NOISES = np.array([0.001, 0.005, 0.01, 0.02, 0.03, 0.045, 0.065, 0.09, 0.12, 0.16, 0.22, 0.3, 0.4, 0.5, 0.6])
# λ is this share of the error rate that the softmax itself expects, with one more error among the labels.
SURPRISE = 0.1
# A signal starts at even odds. Under the first chance it is too weak to judge labels by. The second is left to it in
# any case, since labels that each stand alone in a cluster also say nothing of each other.
WEAK, ALONE = 0.25, 0.1


@dataclass(frozen=True, eq=False)
class Calibration:
    """Posterior means, but for `most_noise`, which ε exceeds with a chance of a fifth even to the wary."""

    signal: float  # The chance that the scores say something.
    boldness: float  # t
    surprise: float  # λ
    noise: float  # ε
    most_noise: float
    shares: np.ndarray  # Of the classes among the labels.
    of_labels: np.ndarray  # Each labelled node's probabilities, with its own label weighed in.
    firmness: np.ndarray  # Each label's weight in the last run: a milder trust, since ignoring a right label is dear.

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """In float64, from t z + offsets."""
        signal = max(self.signal, ALONE)
        found = softmax(logits).astype(np.float64)
        found *= signal * (1 - self.surprise) / row_sums(found)
        return found + (signal * self.surprise / len(self.shares) + (1 - signal) * self.shares)


def calibrate(logits: np.ndarray, offsets: np.ndarray, codes: np.ndarray, judged: np.ndarray) -> Calibration:
    """From the held-out `logits` z of all labels. Only those at the positions `judged` are evidence."""
    classes, own = len(offsets), (np.arange(len(codes)), codes)
    shares = _shares(np.bincount(codes))
    noises = NOISES * (1 - 1 / classes)
    turns = _turns((logits + offsets).argmax(axis=1), codes, judged, classes)

    def predict(boldness: float) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
        """The chance of each label as it is and turned from each class, λ, and for each ε the log Bayes factor."""
        found = fill(np.empty_like(logits), lambda rows: softmax(np.float32(boldness) * logits[rows] + offsets))
        surprise = SURPRISE * (float((1 - row_peaks(found)[judged]).sum()) + 1) / (len(judged) + classes)
        kept, turned = found[own], np.multiply(found, turns, out=found)
        rates = 1 - (1 - noises[:, None]) * (1 - surprise)
        chances = (1 - rates) * kept[judged] + rates * row_sums(turned)[judged, 0]
        return kept, turned, surprise, np.log(chances / shares[codes[judged]]).sum(axis=1)

    surprises, evidence = map(np.array, zip(*(predict(boldness)[2:] for boldness in BOLDNESS), strict=True))
    posterior, against = _posterior(evidence, FOR_ANSWERS, clean=0.5)
    # Labels that cannot be held out leave the question of a signal open, and are taken at their word.
    signal = 1 / (1 + against * len(judged) / len(codes))
    boldness, noise = float(np.exp(posterior.sum(axis=1) @ np.log(BOLDNESS))), float(posterior.sum(axis=0) @ noises)

    wary = _posterior(evidence, FOR_LABELS, clean=0)[0]
    bolder, wrong = float(np.exp(wary.sum(axis=1) @ np.log(BOLDNESS))), float(wary.sum(axis=0) @ noises)
    most_noise = max(noise, float(np.interp(0.8, np.cumsum(wary.sum(axis=0)), noises)))

    def weigh_labels(boldness: float, wrong: float) -> np.ndarray:
        """Bayes' rule. A label that the others cannot judge is right with the chance 1 − ε."""
        kept, turned, surprise, _ = predict(boldness)
        odds, turned_sums = wrong / (1 - wrong), turned.sum(axis=1, dtype=np.float64)
        right, heard = (1 - surprise) * kept + surprise * turned_sums, np.zeros(len(codes))
        heard[judged] = min(signal / WEAK, 1)
        scales = heard / (right + odds * turned_sums)
        found = turned * (odds * scales)[:, None]
        found += ((1 - heard) * noise / (classes - 1))[:, None]
        found[own] = right * scales + (1 - heard) * (1 - noise)
        return found

    harsh = weigh_labels(bolder * (1 + 1 / (1 + (len(codes) / classes / PLENTY) ** 2)), wrong)
    mild = weigh_labels(boldness, wrong)
    # The harsh reading decides, but the mild one tones it down, by less than would turn the verdict.
    runners_up, best = np.partition(harsh, -2, axis=1)[:, -2:].T
    of_labels = harsh + MILDNESS * (best - runners_up)[:, None] * (mild - harsh)
    surprise = float(posterior.sum(axis=1) @ surprises)
    return Calibration(signal, boldness, surprise, noise, most_noise, shares, of_labels, mild[own])


def _posterior(evidence: np.ndarray, median: float, clean: float) -> tuple[np.ndarray, float]:
    """From the log Bayes factors of a grid: its posterior, and the Bayes factor against it as a whole.

    The prior of t has this `median`, and that of ε sets the chance `clean` aside for no wrong labels at all.
    """
    prior = np.exp(-((np.log(BOLDNESS / median) / BOLDNESS_DEVIATION) ** 2) / 2)
    prior = np.outer(prior, (1 - clean) / len(NOISES) + clean * (np.arange(len(NOISES)) == 0))
    posterior = np.exp(evidence - evidence.max()) * prior / prior.sum()
    return posterior / posterior.sum(), float(np.exp(min(-evidence.max() - np.log(posterior.sum()), 50)))


def _shares(counts: np.ndarray) -> np.ndarray:
    """The classes' shares, drawn to equal ones by as much as chance could explain, as James and Stein's estimate is."""
    even = 1 / len(counts)
    chi_square = np.square(counts - counts.mean()).sum() / counts.mean()
    return even + (counts / counts.sum() - even) * (1 - (len(counts) + 1) / max(chi_square, len(counts) + 1))


def _turns(answers: np.ndarray, codes: np.ndarray, judged: np.ndarray, classes: int) -> np.ndarray:
    """For each label, the chance that a node of each class gets that label, given that it gets another class's.

    These are the other labels' disagreements with their `answers`, plus as many even ones as predicts them best.
    So with few labels any other class is as likely, and with many, mistakes are seen to fall on similar classes.
    """
    differs = np.zeros(len(codes), np.float32)
    differs[judged] = answers[judged] != codes[judged]
    counts = np.bincount(answers * classes + codes, differs, classes**2).reshape(classes, classes).astype(np.float32)
    seen, totals, every = counts.T[codes], np.tile(counts.sum(axis=1), (len(codes), 1)), np.arange(len(codes))
    seen[every, answers] -= differs
    totals[every, answers] -= differs
    evens = np.float32(4) ** np.arange(6, dtype=np.float32)[:, None]
    fits = np.log((seen[every, answers] + evens / (classes - 1)) / (totals[every, answers] + evens)) @ differs
    even = evens[np.argmax(fits + 2 * np.log(evens[:, 0]))]
    turns = (seen + even / (classes - 1)) / (totals + even)
    turns[every, codes] = 0
    return turns
