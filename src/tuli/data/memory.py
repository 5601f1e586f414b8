"""Facts about files, worked out on all cores and remembered between runs."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from tuli.data.pixels import PhotoError
from tuli.errors import TuliError
from tuli.files import cache_folder, cores
from tuli.progress import track

Fact = bytes | PhotoError

JOBS_AT_ONCE = 32
SECONDS_TO_WAIT_FOR_OTHERS = 60


def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def stamp(path: Path) -> bytes:
    """Changes whenever the file at this absolute path does, and needs no reading."""
    status = path.stat()
    times = b"%d %d %d " % (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return digest_of(times + os.fsencode(path))


def remembered[T](table: str, jobs: Mapping[bytes, T], work: Callable[[T], bytes], title: str) -> dict[bytes, Fact]:
    """`work(job)` by each job's key. Failures are returned, and tried again the next time."""
    path = cache_folder() / "photos.sqlite"
    try:
        try:
            return _remembered(path, table, jobs, work, title)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise
            path.unlink(missing_ok=True)
            return _remembered(path, table, jobs, work, title)
    except sqlite3.DatabaseError as error:
        raise TuliError(f"{path}: {error}. Make room, or set TULI_CACHE to another folder.") from error


def _remembered[T](
    path: Path, table: str, jobs: Mapping[bytes, T], work: Callable[[T], bytes], title: str
) -> dict[bytes, Fact]:
    with closing(sqlite3.connect(path, timeout=SECONDS_TO_WAIT_FOR_OTHERS)) as database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} (key BLOB PRIMARY KEY, fact BLOB)")
        facts = _recall(database, table, list(jobs))
        new = {key: job for key, job in jobs.items() if key not in facts}
        try:
            _work_out(new, work, title, facts)
        finally:  # an interrupted run keeps what it has done
            rows = [(key, facts[key]) for key in sorted(new) if isinstance(facts.get(key), bytes)]
            with database:
                database.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", rows)
    return facts


def _batches(keys: list[bytes], size: int) -> list[list[bytes]]:
    return [keys[start : start + size] for start in range(0, len(keys), size)]


def _recall(database: sqlite3.Connection, table: str, keys: list[bytes]) -> dict[bytes, Fact]:
    facts: dict[bytes, Fact] = {}
    for batch in _batches(keys, 900):  # older versions of SQLite take 999 values at most
        facts.update(database.execute(f"SELECT * FROM {table} WHERE key IN ({','.join('?' * len(batch))})", batch))
    return facts


def _work_out[T](jobs: Mapping[bytes, T], work: Callable[[T], bytes], title: str, facts: dict[bytes, Fact]) -> None:
    def attempt(key: bytes) -> Fact:
        try:
            return work(jobs[key])
        except PhotoError as error:
            return PhotoError(*error.args)  # without the traceback, which holds on to the pixels

    batches = _batches(list(jobs), min(JOBS_AT_ONCE, len(jobs) // JOBS_AT_ONCE + 1))
    pool = ThreadPoolExecutor(cores())
    try:
        for done in track(pool.map(lambda keys: {key: attempt(key) for key in keys}, batches), title, len(batches)):
            facts.update(done)
    finally:
        pool.shutdown(cancel_futures=True)
