"""Finding a table's header, and its columns of photos, captions and splits, by names and contents."""

import re
from collections.abc import Callable
from typing import Any

from tuli.data.cells import CAPTION_COLUMN, PHOTO_COLUMN, SPLIT_COLUMN, column_key, is_wordy, photo_name
from tuli.data.entries import NoCaptions
from tuli.data.options import ReadOptions
from tuli.data.splits import split_of_word
from tuli.data.tables import MAX_COLUMNS, Row, Table
from tuli.data.tree import File, is_photo_name, plain
from tuli.errors import TuliError

ROWS_TO_JUDGE_BY = 200
MAX_ROWS_ABOVE_HEADER = 30


class Columns:
    """`rows` are those below the header, and `photo`, `captions` and `split` index their cells."""

    def __init__(self, table: Table, name: str, options: ReadOptions, find: Callable[[str], list[File]]) -> None:
        self._name, self._find = name, find
        photo, captions = (str(option or "") for option in (options.get("image_column"), options.get("caption_column")))
        self._wanted = set(map(column_key, [photo, captions, *captions.split(",")]))
        self.header, self.rows = (table.header, table.rows) if table.header else self._part_header(table.rows)
        self._sample = self.rows[:: len(self.rows) // ROWS_TO_JUDGE_BY + 1]
        self.width = len(self.header) or max((_width(row, table.delimiter) for row in self._sample), default=0)
        if self.width > MAX_COLUMNS:
            raise NoCaptions(f"{name} has more than {MAX_COLUMNS:,} columns.")
        self._keys = [column_key(name) for name in self.header] or [""] * self.width
        if not self.rows or self.width < 2:
            raise NoCaptions(f"{name} has no rows with both a photo and a caption.")

        photos = [self._chosen(photo, "--image-column")] if photo else self._photo_columns()
        if captions:
            names = [captions] if column_key(captions) in self._keys else captions.split(",")
            self.captions = [self._chosen(name, "--caption-column") for name in dict.fromkeys(names)]
        else:
            self.captions = self._caption_columns([column for column in range(self.width) if column not in photos])
        if len({tuple(self._meaning(row.cell(column)) for row in self._sample) for column in photos}) > 1:
            raise TuliError(f"{name}: columns {self.titles(photos)} may all name photos. Choose with --image-column.")
        self.photo = photos[0]
        self.split = next((column for column in self._named(SPLIT_COLUMN) if self._count(column, _is_split)), None)

    def titles(self, columns: list[int] | range) -> str:
        names = [self.header[column].strip() if self.header else "" for column in columns]
        return ", ".join(f'"{name}"' if name else str(at + 1) for at, name in zip(columns, names, strict=True))

    def _part_header(self, rows: list[Row]) -> tuple[list[str], list[Row]]:
        """The header is the row above the photos with most known names. Titles and notes may stand above it."""
        top = rows[:MAX_ROWS_ABOVE_HEADER]
        keys = [[key for key in map(column_key, row.cells[:MAX_COLUMNS]) if key] for row in top]
        known = [sum(map(self._is_known, row)) for row in keys]
        # A header's "photo" is no photo, even beside a photo.jpg.
        first = next((at for at, row in enumerate(top) if known[at] < 2 and any(map(self._is_photo, row.cells))), None)
        above = [at for at in range(len(top) if first is None else first) if len(keys[at]) > 1]
        if not above:
            return [], rows[first:]
        best = max(above, key=lambda at: (known[at], len(keys[at]), -at if first is None else at))
        # Files that were joined end to end repeat their header.
        below = [row for row in rows[best + 1 :] if row.cells != top[best].cells]
        return [str(cell or "") for cell in top[best].cells], below

    def _chosen(self, name: str, flag: str) -> int:
        if column_key(name) and column_key(name) in self._keys:
            return self._keys.index(column_key(name))
        if name.strip() in map(str, range(1, self.width + 1)):
            return int(name) - 1
        raise NoCaptions(f'{self._name} has no column "{name}" for {flag}. It has {self.titles(range(self.width))}.')

    def _photo_columns(self) -> list[int]:
        named = self._named(PHOTO_COLUMN)
        # Row numbers match photos such as 1.png by chance, so whole file names count for more.
        for test in (lambda cell: isinstance(cell, File), self._is_found_by_suffix, self._is_found, self._is_photo):
            counts = [self._count(column, test) for column in range(self.width)]
            if best := [column for column, count in enumerate(counts) if 2 * count > max(counts)]:
                return [column for column in best if column in named] or best
        untitled = [0] if self.header[:1] == [""] else []
        if best := [column for column in named if self._keys[column] not in ("id", "name")] or named or untitled:
            return best
        raise self._none_of_them("names photos. Give --image-column.")

    def _caption_columns(self, others: list[int]) -> list[int]:
        filled = [column for column in others if self._count(column, bool)]
        wordy = [column for column in filled if 3 * self._count(column, is_wordy) > self._count(column, bool)]
        wordy = [column for column in wordy if 2 * self._count(column, self._is_photo) <= len(self._sample)]
        named = [column for column in self._named(CAPTION_COLUMN) if column in (filled or others)]
        lone = filled if not self.header and len(filled) == 1 and self._count(filled[0], _has_letters) else []
        found = (
            # "caption_bn" is a rival of "caption", and "comment" is not.
            [column for column in sorted({*named, *wordy}) if "caption" in self._keys[column]]
            or [column for column in named if column in wordy]
            or named
            or wordy
            or lone
        )
        if not found:
            raise self._none_of_them("holds captions. Give --caption-column.")
        numbered_alike = self.header and len({self._keys[column].rstrip("0123456789") for column in found}) == 1
        if len(found) > 1 and not numbered_alike:
            raise TuliError(
                f"{self._name}: columns {self.titles(found)} may all hold captions. "
                "Choose with --caption-column, with commas between several."
            )
        return found

    def _none_of_them(self, lack: str) -> NoCaptions:
        return NoCaptions(f"{self._name}: none of the columns {self.titles(range(min(self.width, 30)))} {lack}")

    def _named(self, pattern: re.Pattern[str]) -> list[int]:
        return [column for column, key in enumerate(self._keys) if pattern.fullmatch(key)]

    def _count(self, column: int, test: Callable[[Any], object]) -> int:
        return sum(bool(test(row.cell(column))) for row in self._sample)

    def _is_known(self, key: str) -> bool:
        return key in self._wanted or bool(PHOTO_COLUMN.fullmatch(key) or CAPTION_COLUMN.fullmatch(key))

    def _is_photo(self, cell: Any) -> bool:
        return is_photo_name(photo_name(cell)) or self._is_found(cell)

    def _is_found(self, cell: Any) -> bool:
        return isinstance(cell, File) or bool(self._find(photo_name(cell)))

    def _is_found_by_suffix(self, cell: Any) -> bool:
        return is_photo_name(photo_name(cell)) and self._is_found(cell)

    def _meaning(self, cell: Any) -> object:
        """Columns that spell the same photos in different ways leave no doubt."""
        name = photo_name(cell)
        return cell if isinstance(cell, File) else tuple(self._find(name)) or plain(name).rpartition("/")[2]


def _width(row: Row, delimiter: str) -> int:
    """Where no header says otherwise, a comma and a space within the last cell are part of the caption."""
    count = len(row.cells)
    while delimiter in (",", ";") and count > 2 and row.cells[count - 1].startswith(" "):
        count -= 1
    return count


def _is_split(cell: Any) -> bool:
    return isinstance(cell, str) and split_of_word(cell) is not None


def _has_letters(cell: Any) -> bool:
    return isinstance(cell, str) and any(map(str.isalpha, cell))
