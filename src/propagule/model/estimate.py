"""A share that is known only roughly."""

from typing import NamedTuple

import numpy as np

# The normal quantile of a 95% interval.
Z = 1.96


class Estimate(NamedTuple):
    """A likely share, with a 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.0%} ({self.low:.0%} to {self.high:.0%})"


def wilson(share: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval for a `share` that was seen in `count` trials."""
    middle, half = share * count + Z**2 / 2, Z * np.sqrt(count * max(share * (1 - share), 0) + Z**2 / 4)
    low, high = np.clip(np.round(np.array([middle - half, middle + half]) / (count + Z**2), 12), 0, 1).tolist()
    return low, high
