"""The scale on which numbers are learnt. It is the same whatever their unit."""

from dataclasses import dataclass

import numpy as np

# Beyond this many units the scale is logarithmic, so that no value, however gross, drowns the rest.
KNEE = 4.0


@dataclass(frozen=True)
class Scale:
    """Takes values to a median of 0 and a spread of about 1."""

    median: float
    unit: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Scale":
        """From quantiles, which gross errors hardly move, unless nearly all the values are the same."""
        low, median, high = np.quantile(values, [0.12, 0.5, 0.88]).tolist()
        return cls(median, (high - low) / 2.35 or float(np.mean(np.abs(values - median))) or 1.0)

    def forward(self, values: np.ndarray) -> np.ndarray:
        """The values on this scale."""
        scaled = (values - self.median) / self.unit
        inner = scaled.clip(-KNEE, KNEE)
        return inner + np.arcsinh(scaled - inner)

    def backward(self, scaled: np.ndarray) -> np.ndarray:
        """The inverse of `forward`."""
        inner = scaled.clip(-KNEE, KNEE)
        return self.median + self.unit * (inner + np.sinh((scaled - inner).clip(-300, 300)))
