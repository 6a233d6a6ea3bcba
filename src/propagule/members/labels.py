"""What is known of some nodes, in the form that members learn from."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock
from typing import Any, TypeVar

import numpy as np

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Labels:
    """Node `rows[i]` has the values `targets[i]`, such as a one-hot class, with a weight.

    A weight is 0 for a label that is held out, and less than 1 for one that is doubted. All values are float32.
    """

    rows: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    _shared: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    _building: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def counts(self) -> np.ndarray:
        """The weighted sum of each column: for classes, the number of labels that each has."""
        return self.weights @ self.targets

    def weighted(self, weights: np.ndarray) -> "Labels":
        """The same labels with other weights."""
        return Labels(self.rows, self.targets, weights.astype(np.float32))

    def centred(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The targets less their weighted mean. Spreading them favours no class by its size alone."""
        weights = self.weights if weights is None else weights
        return self.targets - weights @ self.targets / weights.sum()

    def imposed(self, shares: np.ndarray, places: slice | None = None, some: slice = slice(None)) -> np.ndarray:
        """Write the labels over the soft labels in `shares`: at their rows, or else `some` of them at `places`."""
        rows, firmness = self.rows if places is None else places, np.minimum(self.weights[some], 1)[:, None]
        shares[rows] = firmness * self.targets[some] + (1 - firmness) * shares[rows]
        return shares

    def shared(self, key: Hashable, build: Callable[[], Value]) -> Value:
        """`build()`, worked out once for these labels, so that several members can start from it."""
        with self._building.setdefault(key, Lock()):
            if key not in self._shared:
                self._shared[key] = build()
        self._building.pop(key, None)  # A lock could not be pickled.
        return self._shared[key]
