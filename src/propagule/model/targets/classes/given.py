"""Labels by row number."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Given:
    """Node `rows[i]` has the label `classes[codes[i]]`. The rows are distinct and ascending."""

    rows: np.ndarray
    codes: np.ndarray
    classes: np.ndarray

    def one_hot(self, size: int) -> np.ndarray:
        """One column a class, with 1 at its labelled rows."""
        marks = np.zeros((size, len(self.classes)))
        marks[self.rows, self.codes] = 1
        return marks
