"""Where tuli keeps things, and writing files so that a failure leaves the old ones whole."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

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
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that takes the place of `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as scratch:
        # A file name that is not UTF-8 holds lone surrogates; their escapes are valid JSON.
        text = json.dumps(value, ensure_ascii=False, indent=2) + "\n"
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def spreadsheet_text(text: str) -> str:
    """Text for a CSV cell, marked where a spreadsheet would otherwise run it as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
