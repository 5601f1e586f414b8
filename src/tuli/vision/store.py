"""A cache with one fixed-size record for each photo.

Records are only ever appended, under a lock, and each carries its checksum. A run that is cut off, or a second
run at the same time, therefore costs at most some work done again. They are read rather than mapped, so that a
large set never counts as the process's memory.
"""

import os
import threading
import time
import weakref
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import DTypeLike

from tuli import team
from tuli.data.photo import Photo, PhotoError
from tuli.files import cache_folder
from tuli.progress import say, track

FOLDER = "features"
SECONDS_BETWEEN_WRITES = 1
BYTES_AT_ONCE = 2**24
# For each photo in turn, its value or why it has none.
Compute = Callable[[list[Photo]], Iterable[Any | PhotoError]]


class _Records:
    """An open file of records. It stays usable if the cache is cleared meanwhile."""

    def __init__(self, path: Path, record: np.dtype) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        self.record, self._file = record, path.open("r+b", buffering=0)
        weakref.finalize(self, self._file.close)
        self._threads, self._processes = threading.Lock(), FileLock(path.with_suffix(".lock"))
        self._places: dict[bytes, int] = {}
        self._listed = 0

    def __len__(self) -> int:
        return os.fstat(self._file.fileno()).st_size // self.record.itemsize

    def places(self) -> dict[bytes, int]:
        """By digest. A later record takes the place of an earlier, damaged one."""
        with self._threads:
            for place in range(self._listed, count := len(self)):
                self._file.seek(place * self.record.itemsize)
                self._places[self._file.read(16)] = place
            self._listed = count
        return self._places

    def read(self, places: Sequence[int]) -> np.ndarray:
        content = np.zeros((len(places), self.record.itemsize), np.uint8)
        with self._threads:
            for row, place in zip(content, places, strict=True):
                self._file.seek(place * self.record.itemsize)
                self._file.readinto(row.data)
        return content.view(self.record)[:, 0]

    def append(self, content: bytes) -> None:
        with self._threads, self._processes:
            self._file.seek(len(self) * self.record.itemsize)  # over any half-written record
            rest = memoryview(content)
            while rest:
                rest = rest[self._file.write(rest) :]


class Rows:
    """The stored values of some photos, in their order. Only the rows that are asked for are read."""

    def __init__(self, photos: list[Photo], records: _Records) -> None:
        known = records.places()
        self.photos, self._records = photos, records
        self._places = np.array([known[photo.digest] for photo in photos], dtype=np.int64)

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> np.ndarray:
        return self._records.read(self._places[index].tolist())["value"]


class Store:
    def __init__(self, name: str, value: DTypeLike) -> None:
        """`name` must cover everything but the photo that a value depends on."""
        self.path = cache_folder() / FOLDER / f"{name}.records"
        self.record = np.dtype([("digest", "V16"), ("checksum", "<u4"), ("value", value)], align=True)
        self._records = _Records(self.path, self.record)
        self._sound: set[int] = set()  # the places that have been verified

    def lacking(self, photos: Sequence[Photo], *, verify: bool = True) -> list[Photo]:
        """The photos that have no record, or a damaged one. Without `verify`, no value is read."""
        places = self._records.places()
        return [
            photo
            for photo in photos
            if photo.digest not in places or (verify and not self._is_sound(places[photo.digest]))
        ]

    def rows(
        self, photos: Sequence[Photo], compute: Compute, title: str | None, *, skip_unreadable: bool = False
    ) -> Rows:
        """The value of each photo, computed first where it is lacking. Progress shows under `title`."""
        absent = {photo.digest: photo for photo in self.lacking(photos)}
        unreadable = self._fill(list(absent.values()), compute, title, skip_unreadable) if absent else set()
        return Rows([photo for photo in photos if photo.digest not in unreadable], self._records)

    def rows_together(self, photos: Sequence[Photo], compute: Compute, title: str) -> Rows:
        """Like `rows`, with the work shared out among the team. Machines with caches of their own swap the results."""
        if team.size > 1:
            self.rows(team.share(self._lacking_anywhere(photos)), compute, title)
            team.total(0)  # all have written, and a shared cache is now complete
            self._swap(photos)
        return self.rows(photos, compute, title)

    def _lacking_anywhere(self, photos: Sequence[Photo]) -> list[Photo]:
        ours = set(self.lacking(photos))
        lacks = team.highest([photo in ours for photo in photos])
        return [photo for photo, lack in zip(photos, lacks, strict=True) if lack]

    def _swap(self, photos: Sequence[Photo]) -> None:
        wanted, count = self._lacking_anywhere(photos), max(BYTES_AT_ONCE // self.record.itemsize, 1)
        for batch in (wanted[start : start + count] for start in range(0, len(wanted), count)):
            lacking = {photo.digest for photo in self.lacking(batch)}
            senders = team.highest([-1 if photo.digest in lacking else team.rank for photo in batch])
            places = self._records.places()
            ours = [places[photo.digest] for photo, by in zip(batch, senders, strict=True) if by == team.rank]
            received = np.frombuffer(b"".join(team.gathered(self._records.read(ours).tobytes())), self.record)
            with FileLock(self.path.with_suffix(".swap")):  # one machine's processes would each add them
                lacking = {photo.digest for photo in self.lacking(batch)}
                self._records.append(received[[digest in lacking for digest in received["digest"].tolist()]].tobytes())

    def _fill(self, photos: list[Photo], compute: Compute, title: str | None, skip_unreadable: bool) -> set[bytes]:
        """Gives the digests of the photos that could not be read."""
        unreadable, pending, written = set(), bytearray(), time.monotonic()
        values = track(compute(photos), title, len(photos)) if title else compute(photos)
        try:
            for value, photo in zip(values, photos, strict=True):
                if isinstance(value, PhotoError):
                    if not skip_unreadable:
                        raise value
                    say(f"Skipped: {value}", by_any=True)
                    unreadable.add(photo.digest)
                    continue
                record = np.zeros(1, self.record)
                record["digest"], record["value"][0] = np.void(photo.digest), value
                record["checksum"] = _checksum(record)
                pending += record.tobytes()
                if time.monotonic() - written > SECONDS_BETWEEN_WRITES:
                    self._records.append(bytes(pending))
                    pending, written = bytearray(), time.monotonic()
        finally:
            self._records.append(bytes(pending))
        return unreadable

    def _is_sound(self, place: int) -> bool:
        if place not in self._sound and (record := self._records.read([place]))["checksum"][0] == _checksum(record):
            self._sound.add(place)
        return place in self._sound


def _checksum(record: np.ndarray) -> int:
    content = record.view(np.uint8)
    start = record.dtype.fields["value"][1]  # type: ignore[index]
    return zlib.crc32(content[start : start + record["value"].nbytes].data, zlib.crc32(content[:16].data))
