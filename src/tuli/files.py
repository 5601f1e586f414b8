"""Where tuli keeps things, and writing files so that a failure leaves the old ones whole."""

import csv
import errno
import io
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    folder = Path(os.environ.get("TULI_CACHE") or platformdirs.user_cache_dir("tuli")).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cores() -> int:
    """The cores that this process may use, which in a container are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yields a scratch file that takes the place of `path` once the block has succeeded and it is on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(4)}.tuli")
    try:
        with scratch.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def copy_file(source: Path, path: Path) -> None:
    with source.open("rb") as content, replacing(path) as file:
        shutil.copyfileobj(content, file)


def as_bytes(text: str) -> bytes:
    """UTF-8. A file name that is not UTF-8 holds lone surrogates, whose escapes are valid in JSON too."""
    return text.encode(errors="backslashreplace")


def append(path: Path, text: str) -> None:
    """Adds all of the text or, where the disk is full, none of it."""
    with path.open("ab", buffering=0) as file:
        content = as_bytes(text)
        if (written := file.write(content)) < len(content):
            file.truncate(file.tell() - written)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, as_bytes(json.dumps(value, ensure_ascii=False, indent=2) + "\n"))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def spreadsheet_text(text: str) -> str:
    """Text for a CSV cell, marked where a spreadsheet would otherwise run it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def from_spreadsheet(text: str) -> str:
    """Undoes `spreadsheet_text`."""
    return text[1:] if text[:1] == "'" and spreadsheet_text(text[1:]) == text else text


def csv_row(cells: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue()


def spreadsheet_path(path: str) -> str:
    """A path that looks like a formula stays both text and a path."""
    return path if spreadsheet_text(path) == path else f"./{path}"
