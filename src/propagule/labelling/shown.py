"""The labels as the members of the committee see them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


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
