"""How well scores or labels recover the truth. Tied scores count as if they were put in random order."""

from dataclasses import dataclass

import numpy as np

# Where ROC curves are sampled: ten times finer in the corner in which a short list of candidates lives.
FALSE_POSITIVE_RATES = np.concatenate([np.arange(100) / 1000, np.arange(10, 101) / 100])
SMALL_RATES = {"tpr_at_1pct": 0.01, "tpr_at_5pct": 0.05}
LIST_LENGTHS = (10, 100, 1000)

Measured = tuple[dict[str, float], np.ndarray]


@dataclass(frozen=True)
class Curve:
    """The corners of a ROC curve, as counts of false and true positives.

    Between the two ends, corners come in pairs: just above each distinct score of a member, and just below it.
    """

    false: np.ndarray
    true: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, members: np.ndarray) -> "Curve":
        """The curve of `scores` for finding the mask `members`, which must hold both values."""
        levels, counts = np.unique(-scores[members], return_counts=True)
        others = np.sort(-scores[~members])
        found = np.cumsum(counts)
        false = np.column_stack([np.searchsorted(others, levels, "left"), np.searchsorted(others, levels, "right")])
        true = np.column_stack([found - counts, found])
        return cls(np.r_[0.0, false.ravel(), len(others)], np.r_[0.0, true.ravel(), found[-1]])

    def auc(self) -> float:
        """The chance that a member outscores a non-member."""
        return float(np.trapezoid(self.true, self.false) / (self.true[-1] * self.false[-1]))

    def average_precision(self) -> float:
        """The mean, over members, of the precision among the nodes that score at least as high."""
        true, false = self.true[2:-1:2], self.false[2:-1:2]
        return float(np.diff(true, prepend=0) @ (true / (true + false)) / true[-1])

    def true_positive_rates(self) -> np.ndarray:
        """The height of the curve at each of FALSE_POSITIVE_RATES."""
        return np.interp(FALSE_POSITIVE_RATES, self.false / self.false[-1], self.true / self.true[-1])

    def recall(self, length: int) -> float:
        """The share of members among the `length` highest scores."""
        return float(np.interp(length, self.true + self.false, self.true) / self.true[-1])


def measure_ranking(scores: np.ndarray, members: np.ndarray) -> Measured:
    """The measures of a ranking against the truth, and its ROC curve."""
    curve = Curve.of(scores, members)
    return _curve_measures(curve)


def measure_recovery(scores: np.ndarray, members: np.ndarray) -> Measured:
    """The same where `members` are held-out seeds, with their recall among the top candidates."""
    curve = Curve.of(scores, members)
    measures, rates = _curve_measures(curve)
    recalls = {f"recall_at_{length}": curve.recall(length) for length in LIST_LENGTHS}
    return {"average_precision": measures["average_precision"]} | recalls | measures, rates


def measure_labelling(scores: np.ndarray, answers: np.ndarray, truth: np.ndarray) -> Measured:
    """The measures of a labelling, and its ROC curve, as means over the classes that occur in `truth`.

    `answers` and `truth` are column numbers of `scores`; an answer of -1 is no answer, and is wrong. A class's curve
    ranks nodes by its score minus the best rival's, which for two classes is Choi and Shin's f.
    """
    width = scores.shape[1]
    sizes = np.bincount(truth, minlength=width)
    right = np.bincount(truth[answers == truth], minlength=width)
    claimed = np.bincount(answers[answers >= 0], minlength=width)
    present = np.flatnonzero(sizes)
    measures = {
        "accuracy": float(right.sum() / len(truth)),
        "macro_f1": float(np.mean(2 * right[present] / (sizes + claimed)[present])),
    }
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T.copy()
    each = []
    for code in present if len(present) > 1 else ():
        own = scores[:, code]
        each.append(measure_ranking(own - np.where(own == best, second, best), truth == code))
    return _with_means(measures, each)


def measure_numbers(answers: np.ndarray, truth: np.ndarray, mean: float) -> Measured:
    """The measures of rows of value, low and high. R² is against the `mean` of all values, as few may be hidden."""
    errors = np.abs(answers[:, 0] - truth)
    measures = {
        "r2": 1 - np.mean(errors**2) / (np.mean((truth - mean) ** 2) or np.nan),
        "mean_error": errors.mean(),
        "median_error": np.median(errors),
        "coverage": np.mean((answers[:, 1] <= truth) & (truth <= answers[:, 2])),
    }
    return {name: float(value) for name, value in measures.items()}, np.full(len(FALSE_POSITIVE_RATES), np.nan)


def measure_tags(chances: np.ndarray, truth: np.ndarray) -> Measured:
    """F1 when each node takes as many tags as it truly has, and the ranking measures as means over the tags."""
    counts, sizes = truth.sum(axis=1, keepdims=True), truth.sum(axis=0)
    last = np.take_along_axis(np.sort(chances, axis=1), -np.maximum(counts, 1), axis=1)
    above, tied = chances > last, chances == last
    taken = above + tied * (counts - above.sum(axis=1, keepdims=True)) / tied.sum(axis=1, keepdims=True)
    right = (taken * truth).sum(axis=0)
    scores = 2 * right[sizes > 0] / (sizes + taken.sum(axis=0))[sizes > 0]
    measures = {
        "micro_f1": float(right.sum() / max(sizes.sum(), 1)),
        "macro_f1": float(scores.sum() / max(len(scores), 1)),
    }
    mixed = np.flatnonzero((sizes > 0) & (sizes < len(truth)))
    return _with_means(measures, [measure_ranking(chances[:, code], truth[:, code]) for code in mixed])


def _with_means(measures: dict[str, float], each: list[Measured]) -> Measured:
    """The `measures`, with the mean of `each` ranking's and of their curves."""
    if not each:
        names = ["average_precision", "auc", *SMALL_RATES]
        return measures | dict.fromkeys(names, np.nan), np.full(len(FALSE_POSITIVE_RATES), np.nan)
    values, rates = zip(*each, strict=True)
    means = {name: float(np.mean([value[name] for value in values])) for name in values[0]}
    return measures | means, np.mean(rates, axis=0)


def _curve_measures(curve: Curve) -> Measured:
    rates = curve.true_positive_rates()
    small = {name: float(np.interp(rate, FALSE_POSITIVE_RATES, rates)) for name, rate in SMALL_RATES.items()}
    return {"average_precision": curve.average_precision(), "auc": curve.auc()} | small, rates
