"""The labels as the members of the committee see them, and the steps from scores to soft labels that they share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from propagule.engine.blocks import CACHED, fill, row_peaks, row_sums


@dataclass(frozen=True, eq=False)
class Shown:
    """Node `rows[i]` has the class `marks[i].argmax()`, with a weight: 0 if it is held out, less than 1 if doubted."""

    rows: np.ndarray
    marks: np.ndarray
    weights: np.ndarray

    @cached_property
    def counts(self) -> np.ndarray:
        """The weight of each class."""
        return self.weights @ self.marks

    def centred(self, weights: np.ndarray) -> np.ndarray:
        """The marks less their mean, under these weights. Spreading them favours no class by its size alone."""
        return self.marks - weights @ self.marks / weights.sum()

    def imposed(self, shares: np.ndarray, places: np.ndarray | None = None) -> np.ndarray:
        """Write the labels over the soft labels in `shares`, at the labelled rows or else at `places`."""
        places = self.rows if places is None else places
        firmness = np.minimum(self.weights, 1)[:, None]
        shares[places] = firmness * self.marks + (1 - firmness) * shares[places]
        return shares


def contrast(scores: np.ndarray) -> np.ndarray:
    """Take each row's mean off it, in place, and give the root mean square of what is left, as a column."""
    scores -= row_sums(scores) / scores.shape[1]
    return np.sqrt(np.einsum("ij,ij->i", scores, scores) / scores.shape[1])[:, None]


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
