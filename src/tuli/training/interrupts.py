"""Letting a step end, and the run be saved, before Ctrl-C, SIGTERM or a closed terminal takes effect."""

import signal
import threading
from types import FrameType
from typing import Any, Self

ENDINGS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class HeldInterrupts:
    """Within the block a signal is only noted. It takes effect when the block ends."""

    def __init__(self) -> None:
        self.caught = 0
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # no other thread is ever signalled
            for number in ENDINGS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self.caught:
            signal.raise_signal(self.caught)
            raise KeyboardInterrupt  # where the program's own handler has let it pass

    def _note(self, number: int, _: FrameType | None) -> None:
        if self.caught == number == signal.SIGINT:
            self.caught = 0
            raise KeyboardInterrupt  # pressed twice: the user will not wait
        self.caught = number
