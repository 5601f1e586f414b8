"""Messages and progress on standard error: a bar on a terminal, plain lines elsewhere."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from tuli import clock, team

SECONDS_BEFORE_SHOWING = 1
SECONDS_BETWEEN_LINES = 15
# Control characters other than the line break, and the overrides that reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(message: str, *, by_any: bool = False) -> None:
    """Of several processes only the leader speaks, unless the message is one process's own."""
    if by_any or team.leads():
        print(printable(message), file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 120:
        return f"{minutes / 60:.0f} hours" if minutes < 72 * 60 else f"{minutes / 1440:,.0f} days"
    return f"{minutes} min {rest:02} s" if minutes else f"{rest} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def task(title: str) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share of the work that is done. Quick work shows nothing."""
    began, first = clock.now(), list[float]()
    with _bar(title) if sys.stderr.isatty() and team.leads() else _lines(title) as show:

        def update(done: float) -> None:
            # The pace counts from the first call: setting up comes before it, and so does all that a run resumes.
            first[:] = first or (clock.now(), done)
            elapsed, gained = clock.now() - first[0], done - first[1]
            if elapsed > SECONDS_BEFORE_SHOWING and gained > 0:
                show(done, f"{duration(elapsed * max(1 - done, 0) / gained)} left")

        yield update
    if (elapsed := clock.now() - began) > SECONDS_BEFORE_SHOWING:
        say(f"{title}: done in {duration(elapsed)}")


def track[T](items: Iterable[T], title: str, total: int) -> Iterator[T]:
    with task(title) as update:
        for count, item in enumerate(items, 1):
            yield item
            update(count / total)


@contextmanager
def _lines(title: str) -> Iterator[Callable[[float, str], None]]:
    due = clock.now() + SECONDS_BETWEEN_LINES / 3

    def show(done: float, left: str) -> None:
        nonlocal due
        if clock.now() >= due:
            due = clock.now() + SECONDS_BETWEEN_LINES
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
