"""The scale on which numbers are learnt. It is the same whatever their unit."""

from dataclasses import dataclass

import numpy as np

# Beyond this many units the scale is logarithmic, so that no value, however gross, drowns the rest.
KNEE = 4.0
# These quantiles of a normal distribution lie this many standard deviations apart.
QUANTILES, SPAN = (0.12, 0.5, 0.88), 2.35
# Amounts are skewed if the upper quantile is this many times as far from the median as the lower one.
SKEW = 3.0
# The total of skewed amounts is noisy, so with this many only half of the lift is believed.
HALF_LIFT = 50


@dataclass(frozen=True)
class Scale:
    """Takes values to a median of 0 and a spread of about 1. With an `offset`, it starts from log(1 + value ÷ that)."""

    median: float
    unit: float
    offset: float | None = None

    @classmethod
    def of(cls, values: np.ndarray, offset: float | None = None) -> "Scale":
        """From quantiles, which gross errors hardly move, unless nearly all the values are the same."""
        values = _logged(values, offset)
        low, median, high = np.quantile(values, QUANTILES).tolist()
        return cls(median, (high - low) / SPAN or float(np.mean(np.abs(values - median))) or 1.0, offset)

    def forward(self, values: np.ndarray) -> np.ndarray:
        """The values on this scale."""
        scaled = (_logged(values, self.offset) - self.median) / self.unit
        inner = scaled.clip(-KNEE, KNEE)
        return inner + np.arcsinh(scaled - inner)

    def backward(self, scaled: np.ndarray) -> np.ndarray:
        """The inverse of `forward`."""
        inner = scaled.clip(-KNEE, KNEE)
        values = self.median + self.unit * (inner + np.sinh((scaled - inner).clip(-300, 300)))
        return values if self.offset is None else self.offset * (np.expm1(values.clip(0, 300)) + values.clip(max=0))

    def lift(self, scaled: np.ndarray, predicted: np.ndarray) -> float:
        """What to add to `predicted` logarithms for their amounts to have the total of the `scaled` values."""
        if self.offset is None:
            return 0.0
        totals = [np.sum(self.backward(each) + self.offset) for each in (scaled, predicted)]
        return max(float(np.log(totals[0] / totals[1])) / self.unit, 0.0) * len(scaled) / (len(scaled) + HALF_LIFT)


def log_offset(values: np.ndarray) -> float | None:
    """For skewed amounts, such as prices or counts, the c that makes log(value + c) symmetric. Otherwise None."""
    low, median, high = np.quantile(values, QUANTILES).tolist()
    if low < 0 or median == 0 or high - median <= SKEW * (median - low):
        return None
    # The second keeps a value of 0 among the others.
    return max((median**2 - low * high) / (low + high - 2 * median), median * (median / high) ** 2)


def _logged(values: np.ndarray, offset: float | None) -> np.ndarray:
    """Below 0 it goes on as a straight line."""
    return values if offset is None else np.log1p(values.clip(min=0) / offset) + values.clip(max=0) / offset
