"""Rising curves that put a regression's outputs on the scale of the answers that it learnt.

Each is made from some rows' held-out `values`, true `answers` and `weights`, and is two rows for `np.interp`.
"""

from collections.abc import Callable

import numpy as np

Curve = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def same_share(values: np.ndarray, answers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For the scores of a ranking: a value becomes the answer that the same share of the rows lies under."""
    ours, theirs = np.argsort(values[:, 0]), np.argsort(answers[:, 0])
    under, marks = (np.cumsum(weights[order]) - weights[order] / 2 for order in (ours, theirs))
    return np.array([values[ours, 0], np.interp(under, marks, answers[theirs, 0])])


def mean_answer(values: np.ndarray, answers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For probabilities: a value becomes the mean answer of those like it, by isotonic regression over all columns."""
    from scipy.optimize import isotonic_regression

    order = np.argsort(values, axis=None)
    values, answers, weights = values.ravel()[order], answers.ravel()[order], weights[order // values.shape[1]]
    fitted = isotonic_regression(answers, weights=weights)
    starts = fitted.blocks[:-1]
    # Joining the middles of its steps, and the extremes, leaves no flat stretch in which two classes would tie.
    middles = np.add.reduceat(weights * values, starts) / fitted.weights
    return np.array([np.r_[values[0], middles, values[-1]], np.r_[answers.min(), fitted.x[starts], answers.max()]])
