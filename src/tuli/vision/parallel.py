"""Working through photos on every core."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import batched

from tuli.data.photo import Photo, PhotoError
from tuli.files import cores


def each_photo[T](work: Callable[[Photo], T], photos: Iterable[Photo]) -> Iterator[T | PhotoError]:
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


def in_batches[T, R](
    work: Callable[[list[T]], Iterable[R]], opened: Iterator[T | PhotoError], size: int
) -> Iterator[R | PhotoError]:
    """Results in order, from work that takes many photos at once. An error keeps its photo's place."""
    for batch in batched(opened, size, strict=False):
        readable = [item for item in batch if not isinstance(item, PhotoError)]
        results = iter(work(readable) if readable else ())
        yield from (item if isinstance(item, PhotoError) else next(results) for item in batch)
