"""Any table with a column of photos and one or more of captions."""

import os
from collections.abc import Callable
from functools import cache

from tuli.data.cells import captions_in, column_key, photo_name
from tuli.data.columns import Columns
from tuli.data.corpus import Problem
from tuli.data.entries import ACCEPTED, CORRECTED, REVIEW_FIELDS, Entry, NoCaptions, Source
from tuli.data.options import ReadOptions
from tuli.data.sites import Site
from tuli.data.splits import split_of_word
from tuli.data.tables import Table
from tuli.data.tree import File
from tuli.errors import TuliError
from tuli.files import from_spreadsheet


def read(read_tables: Callable[[File], list[Table]], file: File, site: Site) -> list[Source]:
    tables = read_tables(file)
    find = cache(lambda name: site.photos.find(name, file.folder).files)
    sources, reasons = [], []
    for table in tables:
        name = f"{file.name}#{table.sheet}" if len(tables) > 1 else file.name
        try:
            # The options that name columns are meant for the data that a review is given beside.
            options: ReadOptions = {} if table.rows[:1] and table.rows[0].cells == REVIEW_FIELDS else site.options
            sources.append(source := _source(file, table, Columns(table, name, options, find)))
            if source.is_review and site.photos is not site.tree:
                _find_beside(source, file)
        except TuliError as error:
            # A sheet that leaves a doubt matters, unless another one has been chosen.
            if not isinstance(error, NoCaptions) and (not site.choice or site.choice.endswith(table.sheet)):
                raise
            reasons.append(str(error))
    if reasons and not sources:
        raise NoCaptions("\n".join(reasons))
    return sources


def _find_beside(review: Source, file: File) -> None:
    """A review's paths start from its own folder. Under --images, a namesake would get its corrections."""
    photos = {entry.name: File.given(os.path.normpath(file.path.parent / entry.name)) for entry in review.entries}
    for entry in review.entries:
        entry.photo = photos[entry.name]


def _source(file: File, table: Table, columns: Columns) -> Source:
    layout = f"photos in column {columns.titles([columns.photo])}, captions in {columns.titles(columns.captions)}"
    source = Source(layout, [], file=file, part=table.sheet)
    keys = [column_key(name) for name in columns.header]
    source.has_confidence = "confidence" in keys
    reviewed = [keys.index(key) for key in REVIEW_FIELDS[2:]] if set(REVIEW_FIELDS) <= set(keys) else []
    last = columns.width - 1
    for row in columns.rows:
        if any(map(row.text, range(columns.width, len(row.cells)))) and table.delimiter:
            if last not in columns.captions:
                message = f"has {len(row.cells)} fields, not {columns.width}; put a caption in double quotes"
                source.problems.append(Problem("bad-row", row.where, message))
                continue
            row.cells[last:] = [table.delimiter.join(row.cells[last:]).rstrip(f"{table.delimiter} ")]  # typed unquoted
        photo = cell if isinstance(cell := row.cell(columns.photo), File) else None
        name = photo.name if photo else photo_name(cell)
        split = None if columns.split is None else split_of_word(row.text(columns.split))
        captions = [text for column in columns.captions for text in captions_in(row.cell(column)) if text.strip()]
        if source.has_confidence or reviewed:  # tuli wrote the file
            captions = list(map(from_spreadsheet, captions))
        decision, language = map(row.text, reviewed) if reviewed else ("", "")
        if reviewed and decision.lower() not in (ACCEPTED, CORRECTED):
            source.problems.append(Problem("bad-row", row.where, f"its decision is neither {ACCEPTED} nor {CORRECTED}"))
            continue
        source.entries += [
            Entry(name, caption, row.where, split, photo, decision=decision.lower(), language=language)
            for caption in captions or [""]
        ]
    return source
