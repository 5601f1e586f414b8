"""95% intervals, by resampling the photos. Estimates from one resampling subtract in pairs."""

from dataclasses import dataclass

import numpy as np

RESAMPLES = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    draws: np.ndarray  # the score itself, then the score of each resample

    @property
    def value(self) -> float:
        return float(self.draws[0])

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.quantile(self.draws[1:], [0.025, 0.975])
        return float(low), float(high)

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out 0."""
        low, high = self.interval
        return low > 0 or high < 0

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(self.draws - other.draws)

    def __repr__(self) -> str:
        return "{:.1f} [{:.1f}, {:.1f}]".format(self.value, *self.interval)


class Resampling:
    """The bootstrap, with a fixed seed."""

    def __init__(self, photos: int) -> None:
        picks = np.random.default_rng(0).integers(photos, size=(RESAMPLES, photos), dtype=np.int32)
        # How often each photo counts: once in the first row, and as often as it was picked in the others.
        self.weights = np.stack([np.ones(photos), *(np.bincount(row, minlength=photos) for row in picks)])

    def ratio(self, above: np.ndarray, below: np.ndarray) -> Estimate:
        """The sum of one figure over the photos, divided by the sum of another."""
        return Estimate(self.weights @ above / np.maximum(self.weights @ below, 1e-12))

    def mean(self, figures: np.ndarray) -> Estimate:
        return self.ratio(figures, np.ones(len(figures)))

    def around(self, value: float, influences: np.ndarray) -> Estimate:
        """For a score that repeated photos would bias: to first order, from its slope in each photo's weight."""
        return Estimate(value + (self.weights - 1) @ influences)
