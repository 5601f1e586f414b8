"""Flickr's token files: `photo.jpg#0`, then blanks and the caption. The number and the `#` may be absent."""

import re

from tuli.data.corpus import Problem
from tuli.data.decoding import numbered_lines
from tuli.data.delimited import split_rows
from tuli.data.entries import Entry, Source
from tuli.data.sites import Site
from tuli.data.tree import PHOTO_SUFFIX, File

LINES_TO_JUDGE_BY = 50
_NAME = re.compile(rf"([^\s#,;|]+)#\d*(?:\s|$)|([^\t]{{1,300}}?{PHOTO_SUFFIX})(?:#\d*(?:\s|$)| ++(?=[^\s,;|]))")


def read(file: File, site: Site) -> list[Source]:
    lines = numbered_lines(file.text)
    sample = [line for _, line in lines[:LINES_TO_JUDGE_BY]]
    # A further tab would start a third column, and make it a table.
    fitting = [line for line in sample if (found := _NAME.match(line)) and "\t" not in line[found.end() :].strip()]
    if 2 * len(fitting) <= len(sample):
        return []
    source = Source("token file", [], file=file)
    for number, line in lines:
        where = f"{file.name}:{number}"
        if found := _NAME.match(line):
            source.entries.append(Entry(found[1] or found[2], _unquoted(line[found.end() :]), where))
        else:
            source.problems.append(Problem("bad-row", where, "is not of the form photo.jpg#0, then the caption"))
    return [source]


def _unquoted(caption: str) -> str:
    """A spreadsheet that saves the file puts some captions in quotes."""
    rows = list(split_rows(caption, "\t")) if caption.startswith('"') else []
    return " ".join(rows[0][1]) if rows else caption
