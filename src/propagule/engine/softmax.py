"""From scores to soft labels, a row a node and a column a class."""

import numpy as np

from propagule.engine.blocks import CACHED, fill, row_peaks, row_sums


def row_sizes(scores: np.ndarray) -> np.ndarray:
    """Each row's root mean square, as a column."""
    return np.sqrt(np.einsum("ij,ij->i", scores, scores) / scores.shape[1])[:, None]


def contrast(scores: np.ndarray) -> np.ndarray:
    """Take each row's mean off it, in place, and give the root mean square of what is left, as a column."""
    scores -= row_sums(scores) / scores.shape[1]
    return row_sizes(scores)


def standardised(scores: np.ndarray) -> np.ndarray:
    """Rows of mean 0 and variance 1, so that a node far from the labels speaks as loudly as a near one."""
    result = scores.copy()
    sizes = contrast(result)
    result /= np.where(sizes > 0, sizes, 1)
    return result


def softmax(logits: np.ndarray) -> np.ndarray:
    """exp(logits), scaled so that each row sums to 1."""

    def part(rows: slice) -> np.ndarray:
        odds = logits[rows] - row_peaks(logits[rows])
        # The floor keeps out subnormal numbers, which slow every later product a hundredfold.
        np.exp(np.maximum(odds, -40, out=odds), out=odds)
        odds /= row_sums(odds)
        return odds

    return fill(np.empty_like(logits), part) if logits.size > 2 * CACHED else part(slice(None))
