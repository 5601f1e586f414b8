"""Messages and progress on standard error: a bar on a terminal, plain lines elsewhere."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

SECONDS_BEFORE_SHOWING = 1
SECONDS_BETWEEN_LINES = 15
# Control characters other than the line break, and the overrides that reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02} s" if minutes else f"{rest} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def task(title: str) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share of the work that is done. Quick work shows nothing."""
    began = time.monotonic()
    with _bar(title) if sys.stderr.isatty() else _lines(title) as show:

        def update(done: float) -> None:
            elapsed = time.monotonic() - began
            if elapsed > SECONDS_BEFORE_SHOWING and done > 0:
                show(done, f"{duration(elapsed * max(1 / done - 1, 0))} left")

        yield update
    if (elapsed := time.monotonic() - began) > SECONDS_BEFORE_SHOWING:
        say(f"{title}: done in {duration(elapsed)}")


def track(items: Iterable[T], title: str, total: int) -> Iterator[T]:
    with task(title) as update:
        for count, item in enumerate(items, 1):
            yield item
            update(count / total)


@contextmanager
def _lines(title: str) -> Iterator[Callable[[float, str], None]]:
    due = time.monotonic() + SECONDS_BETWEEN_LINES / 3

    def show(done: float, left: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + SECONDS_BETWEEN_LINES
            say(f"{title}: {done:.0%}, {left}")

    yield show


@contextmanager
def _bar(title: str) -> Iterator[Callable[[float, str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), "{task.fields[left]}"
    # Results that are piped elsewhere must not be drawn into the bar's terminal.
    bar = Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=sys.stdout.isatty(),
    )
    row = bar.add_task(printable(title), total=1, left="")

    def show(done: float, left: str) -> None:
        bar.update(row, completed=done, left=left)
        bar.start()

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()
