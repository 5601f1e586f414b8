"""How far a caption can be trusted: the chance that it would reach a CIDEr-D of 50 against people's captions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Self

import numpy as np

from tuli.model.trial import Trial

GOOD_CIDER = 50
FEWEST_PHOTOS = 20
RIDGE = 5  # as if this many more photos showed the signals to mean nothing


@dataclass(frozen=True)
class Confidence:
    # By language: a weight for each signal, then a constant. Their sum is a normal deviate.
    weights: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def fit(cls, trials: Sequence[Trial]) -> Self:
        return cls({trial.language: _fit(trial) for trial in trials if len(trial.texts) >= FEWEST_PHOTOS})

    def __call__(self, signals: np.ndarray, language: str) -> np.ndarray:
        """With too few validation photos to fit by, this is the model's own mean probability for a word."""
        if language not in self.weights:
            return np.exp(signals[:, 0])
        *slopes, constant = self.weights[language]
        return np.array([NormalDist().cdf(deviate) for deviate in signals @ slopes + constant])


def _fit(trial: Trial) -> list[float]:
    """A regression on CIDEr-D's root, whose errors are nearly normal. A logistic one would need more photos."""
    y = np.sqrt(trial.comparison.cider) - math.sqrt(GOOD_CIDER)
    mean, deviation = trial.signals.mean(0), trial.signals.std(0) + 1e-3
    x = (trial.signals - mean) / deviation
    slopes = np.linalg.solve(x.T @ x + RIDGE * np.eye(x.shape[1]), x.T @ y)
    error = max((y - x @ slopes).std(ddof=1 + x.shape[1]), 1)
    return (np.append(slopes / deviation, y.mean() - (mean / deviation) @ slopes) / error).tolist()
