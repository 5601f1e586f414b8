"""Pretrained word vectors in the text formats of GloVe, fastText and word2vec."""

import gzip
import io
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from tuli.data.decoding import encoding_of
from tuli.errors import TuliError
from tuli.text.normalise import normalise
from tuli.text.words import fold

WIDEST = 8192
LONGEST_LINE = 32 * WIDEST  # characters
LINES_ABOVE = 5  # a title, or the line with the count and the width
FORMATS = "Word vectors must be text, as GloVe's .txt or fastText's .vec: a word and its numbers on each line."


def read_word_vectors(path: Path, words: Collection[str]) -> dict[str, np.ndarray]:
    """The vectors of those words, which are folded. Files run to gigabytes, so no other vector is parsed."""
    found: dict[str, np.ndarray] = {}
    width = 0
    for number, line in _lines(path):
        if not width and not (width := _width(line)):
            if number > LINES_ABOVE:
                break
            continue
        word = fold(normalise(line.split(maxsplit=1)[0]))
        if word in words and word not in found:  # the commonest spelling comes first
            _, *fields = line.split()
            if len(fields) > width and not _is_number(fields[0]):
                continue  # a phrase that starts with the word
            if len(fields) != width or not all(map(_is_number, fields)):
                raise TuliError(f"{path}:{number}: this line should hold a word and {width} numbers.")
            found[word] = np.array(fields, np.float32)
    if not width:
        raise TuliError(f"{path} holds no word vectors. {FORMATS}")
    if not found:
        raise TuliError(f"{path} has none of the captions' words. Is it in their language?")
    return found


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            start = file.read(LONGEST_LINE)
            whole_lines = start[: start.rfind(b"\n") // 4 * 4] if len(start) == LONGEST_LINE else start
            encoding = encoding_of(whole_lines)
            if encoding is None:
                raise TuliError(f"{path} is not text. {FORMATS}")
            file.seek(0)
            text = io.TextIOWrapper(file, encoding, errors="replace")
            for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                if line.strip():
                    yield number, line
    except (OSError, EOFError) as error:
        raise TuliError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _width(line: str) -> int:
    """0 for a line that is not a word and at least two numbers."""
    fields = line.split()[1:]
    return len(fields) if 2 <= len(fields) <= WIDEST and all(map(_is_number, fields)) else 0


def _is_number(field: str) -> bool:
    try:
        return abs(float(field)) < 1e30
    except ValueError:
        return False
