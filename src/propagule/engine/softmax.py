"""From scores to soft labels, a row a node and a column a class."""

import numpy as np

from propagule.engine.blocks import CACHED, SHORT_ROW, fill


def row_sizes(scores: np.ndarray) -> np.ndarray:
    """Each row's root mean square, as a column."""
    return np.sqrt(np.einsum("...j,...j->...", scores, scores) / scores.shape[-1])[..., None]


def centred(scores: np.ndarray) -> np.ndarray:
    """A copy in which each row has the mean 0."""
    result = _copy(scores)
    result -= result.sum(axis=-1, keepdims=True) / scores.shape[-1]
    return result


def standardised(scores: np.ndarray) -> np.ndarray:
    """Rows of mean 0 and variance 1, so that a node far from the labels speaks as loudly as a near one."""
    sizes = row_sizes(result := centred(scores))
    result /= np.where(sizes > 0, sizes, 1)
    return result


def softmax(logits: np.ndarray) -> np.ndarray:
    """exp(logits), scaled so that each row sums to 1."""

    def part(rows: slice) -> np.ndarray:
        odds = _copy(logits[rows])
        odds -= odds.max(axis=-1, keepdims=True)
        # The floor keeps out subnormal numbers, which slow every later product a hundredfold.
        np.exp(np.maximum(odds, -40, out=odds), out=odds)
        odds /= odds.sum(axis=-1, keepdims=True)
        return odds

    return fill(np.empty_like(logits), part) if logits.size > 2 * CACHED and logits.ndim == 2 else part(slice(None))


def _copy(scores: np.ndarray) -> np.ndarray:
    """Short rows are laid out a column at a time. NumPy's inner loops are then long, and up to three times as fast."""
    return np.array(
        scores, order="F" if scores.shape[-1] <= SHORT_ROW and scores.strides[-1] < scores.strides[-2] else "K"
    )
