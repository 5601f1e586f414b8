"""Users' text files, in the encodings and with the line ends that they come in."""

import json
import math
from pathlib import Path
from typing import Any

from tuli.errors import TuliError
from tuli.files import PathLike

# Older code pages cannot be told apart in a short file, and a wrong guess would garble captions unseen.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
MAX_MESS = 0.5  # of Windows-1252, which nearly any bytes decode as


def _reading(data: bytes) -> Any:
    from charset_normalizer import from_bytes

    # Its own `best()` weighs how odd each reading looks, and at times prefers Windows-1252 to valid UTF-8.
    readings = from_bytes(data, cp_isolation=ENCODINGS, preemptive_behaviour=False, threshold=math.inf)
    text = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding), default=None)
    return None if text is None or (text.encoding == "cp1252" and text.chaos > MAX_MESS) else text


def encoding_of(start: bytes) -> str | None:
    """Of a file that is too large to read at once, judged by its start."""
    return None if (text := _reading(start)) is None else text.encoding


def as_text(data: bytes, name: str) -> str:
    """The text, with `\\n` at the end of lines. Messages call its file `name`."""
    if (text := _reading(data)) is None:
        raise TuliError(f"{name}: this is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, name: str) -> str:
    try:
        return as_text(path.read_bytes(), name)
    except OSError as error:
        raise TuliError(f"{name}: {error.strerror}") from error


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, without the spaces around them, counted as an editor does."""
    return [(number, kept) for number, line in enumerate(text.split("\n"), 1) if (kept := line.strip())]


def read_lines(path: PathLike) -> list[str]:
    """The lines that are not blank, without the spaces around them."""
    return [line for _, line in numbered_lines(read_text(Path(path).expanduser(), str(path)))]


def parse_json(text: str, name: str, first_line: int = 1) -> Any:
    """Numbers stay as they are written, since here they are names or captions."""
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise TuliError(f"{name}:{line}: this is not valid JSON at column {error.colno}: {error.msg}") from error
    except RecursionError:
        raise TuliError(f"{name}:{first_line}: this JSON is nested too deeply to hold captions") from None
