"""Rows of CSV, TSV and their kin.

The csv module is not used: after a stray quote it swallows the rows that follow, and it drops the quotes
from a caption such as `"Stop" on a sign`.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice

from tuli.data.tree import PHOTO_SUFFIX, is_photo_name

DELIMITERS = "\t,;|"
ROWS_TO_JUDGE_BY = 100
_DELIMITER = re.compile(f"[{DELIMITERS}]")


def split_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number of its first line."""
    at, number = 0, 1
    while at < len(text):
        end = text.find("\n", at)
        end = len(text) if end < 0 else end
        if '"' in (line := text[at:end]):
            cells, end = _quoted_row(text, at, delimiter)
        else:
            cells = line.split(delimiter)
        if "".join(cells).strip():
            yield number, cells
        number += text.count("\n", at, end) + 1
        at = end + 1


def find_delimiter(text: str) -> str:
    """The one that sets photos' names apart, or else the one that gives most rows the same width."""

    def merit(delimiter: str) -> tuple[int, int, int]:
        rows = [cells for _, cells in islice(split_rows(text, delimiter), ROWS_TO_JUDGE_BY) if len(cells) > 1]
        names = sum(any(is_photo_name(cell.strip()) and not _DELIMITER.search(cell) for cell in row) for row in rows)
        return names, len(rows), max(Counter(map(len, rows)).values(), default=0)

    return max(DELIMITERS, key=merit)


def _quoted_row(text: str, at: int, delimiter: str) -> tuple[list[str], int]:
    cells = []
    while found := _cell(delimiter).match(text, at):
        cells.append(found[2] if found[1] is None else found[1].replace('""', '"'))
        at = found.end()
        if not text.startswith(delimiter, at):
            break
        at += 1
    return cells, at


@cache
def _cell(delimiter: str) -> re.Pattern[str]:
    """A cell is quoted only if its quotes close at its end, and not beyond the next photo's row."""
    mark = re.escape(delimiter)
    line_break = rf'\n(?![^"\n]*?{PHOTO_SUFFIX} *{mark})'
    return re.compile(rf' *+"((?:[^"\n]++|""|{line_break})*+)" *+(?={mark}|\n|\Z)|([^{mark}\n]*)')
