"""How long training may go on."""

import math
import time
from dataclasses import dataclass

from tuli.errors import TuliError
from tuli.vision.hub import download_seconds

DEFAULT_MINUTES = 20


@dataclass(frozen=True)
class Allowance:
    """One stage's part of the budget: a number of steps, or seconds."""

    steps: int | None = None
    seconds: float = math.inf


class Budget:
    """Wall-clock minutes for the whole run, downloads aside, or a number of steps for each stage."""

    def __init__(self, minutes: float | None = None, steps: int | None = None) -> None:
        if minutes is not None and steps is not None:
            raise TuliError("Give --minutes or --steps, not both.")
        for name, value in (("--minutes", minutes), ("--steps", steps)):
            if value is not None and not 0 < value < math.inf:
                raise TuliError(f"{name} must be above 0, not {value}.")
        self.minutes, self.steps = minutes, steps
        self._seconds = math.inf if minutes is None else 60 * minutes
        self._began = self._clock()

    @staticmethod
    def _clock() -> float:
        return time.monotonic() - download_seconds()

    @property
    def spent(self) -> float:
        return self._clock() - self._began

    @property
    def left(self) -> float:
        return self._seconds - self.spent

    def features_are_ready(self) -> None:
        """With neither minutes nor steps, the clock starts only now."""
        if self.minutes is None and self.steps is None:
            self._seconds = self.spent + 60 * DEFAULT_MINUTES

    def allow(self, share: float, reserve: float) -> Allowance:
        """A share of the time that is left, once `reserve` seconds are set aside."""
        return Allowance(self.steps) if self.steps else Allowance(seconds=max(share * (self.left - reserve), 0))
