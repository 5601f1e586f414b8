"""Time as a budget counts it: without downloads, and without the spells in which the machine slept."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

BEAT, LONGEST_SILENCE = 0.25, 2  # seconds


class _Clock:
    """A thread reads it all the time, so a long gap between readings means that the process did not run."""

    def __init__(self) -> None:
        self.downloads = 0
        self._counted, self._wall, self._busy = 0.0, time.monotonic(), time.process_time()
        self._lock = threading.Lock()

    def read(self) -> float:
        with self._lock:
            wall, busy = time.monotonic(), time.process_time()
            gap = wall - self._wall
            if not self.downloads:
                # One long call that holds the interpreter's lock silences the thread too, but keeps the CPU busy.
                self._counted += gap if gap < LONGEST_SILENCE else min(gap, busy - self._busy)
            self._wall, self._busy = wall, busy
            return self._counted

    def beat(self) -> None:
        while True:
            time.sleep(BEAT)
            self.read()


@cache
def _clock() -> _Clock:
    clock = _Clock()
    threading.Thread(target=clock.beat, name="tuli clock", daemon=True).start()
    return clock


def now() -> float:
    return _clock().read()


@contextmanager
def downloading() -> Iterator[None]:
    now()
    _clock().downloads += 1
    try:
        yield
    finally:
        now()
        _clock().downloads -= 1
