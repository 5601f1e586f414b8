"""Working through photos on every core."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from tuli.data.photo import Photo, PhotoError
from tuli.files import cores

T = TypeVar("T")


def each_photo(work: Callable[[Photo], T], photos: Iterable[Photo]) -> Iterator[T | PhotoError]:
    """Results in order, computed a little ahead. Threads suffice: decoders and runtimes release the GIL."""

    def attempt(photo: Photo) -> T | PhotoError:
        try:
            return work(photo)
        except PhotoError as error:
            return error

    ahead: deque[Future[T | PhotoError]] = deque()
    with ThreadPoolExecutor(cores()) as pool:
        for photo in photos:
            ahead.append(pool.submit(attempt, photo))
            if len(ahead) > 8 * cores():
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
