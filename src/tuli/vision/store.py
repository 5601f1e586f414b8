"""A memory-mapped cache with one fixed-size record for each photo.

Records are only ever appended, under a lock, and each carries its checksum. A run that is cut off, or a second
run at the same time, therefore costs at most some work done again.
"""

import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import DTypeLike

from tuli.data.photo import Photo, PhotoError
from tuli.files import cache_folder
from tuli.progress import say, track

SECONDS_BETWEEN_WRITES = 1
# For each photo in turn, its value or why it has none.
Compute = Callable[[list[Photo]], Iterable[Any | PhotoError]]


class Rows:
    """The stored values of some photos, in their order. Only the rows that are asked for are read."""

    def __init__(self, photos: list[Photo], values: np.ndarray, places: np.ndarray) -> None:
        self.photos, self._values, self._places = photos, values, places

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, index: Any) -> np.ndarray:
        return self._values[self._places[index]]


class Store:
    def __init__(self, name: str, value: DTypeLike) -> None:
        """`name` must cover everything but the photo that a value depends on."""
        self.path = cache_folder() / "features" / f"{name}.records"
        self.record = np.dtype([("digest", "V16"), ("checksum", "<u4"), ("value", value)], align=True)

    def lacking(self, photos: Sequence[Photo], *, verify: bool = True) -> list[Photo]:
        """The photos that have no record, or a damaged one. Without `verify`, no value is read."""
        records = self._records()
        places = self._places(records)
        return [
            photo
            for photo in photos
            if photo.digest not in places or (verify and not _intact(records[places[photo.digest]]))
        ]

    def rows(
        self, photos: Sequence[Photo], compute: Compute, title: str | None, *, skip_unreadable: bool = False
    ) -> Rows:
        """The value of each photo, computed first where it is lacking. Progress shows under `title`."""
        absent = {photo.digest: photo for photo in self.lacking(photos)}
        if absent:
            for digest in self._fill(list(absent.values()), compute, title, skip_unreadable):
                del absent[digest]
        records = self._records()
        places = self._places(records)
        usable = [photo for photo in photos if photo.digest not in absent]
        return Rows(usable, records["value"], np.array([places[photo.digest] for photo in usable], dtype=np.int64))

    def _fill(self, photos: list[Photo], compute: Compute, title: str | None, skip_unreadable: bool) -> list[bytes]:
        filled, pending, written = [], [], time.monotonic()
        values = track(compute(photos), title, len(photos)) if title else compute(photos)
        try:
            for value, photo in zip(values, photos, strict=True):
                if isinstance(value, PhotoError):
                    if not skip_unreadable:
                        raise value
                    say(f"Skipped: {value}")
                    continue
                record = np.zeros(1, self.record)
                record["digest"], record["value"][0] = np.void(photo.digest), value
                record["checksum"] = _checksum(record[0])
                pending.append(record.tobytes())
                filled.append(photo.digest)
                if time.monotonic() - written > SECONDS_BETWEEN_WRITES:
                    self._append(pending)
                    pending, written = [], time.monotonic()
        finally:
            self._append(pending)
        return filled

    def _append(self, records: list[bytes]) -> None:
        self.path.parent.mkdir(exist_ok=True)
        with FileLock(self.path.with_suffix(".lock")):
            self.path.touch()
            with self.path.open("r+b") as file:
                file.seek(self._count() * self.record.itemsize)  # over any half-written record
                file.writelines(records)

    def _count(self) -> int:
        return self.path.stat().st_size // self.record.itemsize if self.path.exists() else 0

    def _records(self) -> np.ndarray:
        count = self._count()
        return np.asarray(np.memmap(self.path, self.record, "r", shape=count)) if count else np.empty(0, self.record)

    @staticmethod
    def _places(records: np.ndarray) -> dict[bytes, int]:
        """A later record takes the place of an earlier, damaged one."""
        return {digest: place for place, digest in enumerate(records["digest"].tolist())}


def _checksum(record: np.void) -> int:
    return zlib.crc32(record["value"].tobytes(), zlib.crc32(record["digest"].tobytes()))


def _intact(record: np.void) -> bool:
    return bool(record["checksum"] == _checksum(record))
