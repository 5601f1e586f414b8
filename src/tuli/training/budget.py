"""How long training may go on."""

import math

from tuli import clock
from tuli.errors import TuliError

DEFAULT_MINUTES = 20


class Budget:
    """Minutes for the whole run, downloads and sleep aside, or a number of steps for each stage."""

    def __init__(self, minutes: float | None = None, steps: int | None = None, began: float | None = None) -> None:
        if minutes is not None and steps is not None:
            raise TuliError("Give --minutes or --steps, not both.")
        for name, value in (("--minutes", minutes), ("--steps", steps)):
            if value is not None and not 0 < value < math.inf:
                raise TuliError(f"{name} must be above 0, not {value}.")
        self.minutes, self.steps = minutes, steps
        self._seconds = math.inf if minutes is None else 60 * minutes
        self._began = clock.now() if began is None else began

    @property
    def is_open(self) -> bool:
        return self.minutes is None and self.steps is None

    @property
    def spent(self) -> float:
        return clock.now() - self._began

    @property
    def left(self) -> float:
        return self._seconds - self.spent

    def set(self, spent: float, left: float) -> None:
        """Counts on from there."""
        self._began, self._seconds = clock.now() - spent, spent + left
