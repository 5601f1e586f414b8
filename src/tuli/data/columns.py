"""Finding a table's header, and its columns of photos, captions and splits, by names and contents."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tuli.data.entries import NoCaptions
from tuli.data.options import ReadOptions
from tuli.data.splits import split_of_word
from tuli.data.tables import Row, Table
from tuli.data.tree import File, is_photo_name, plain
from tuli.errors import TuliError

ROWS_TO_JUDGE_BY = 200
MAX_ROWS_ABOVE_HEADER = 30
_PHOTO_NAME = re.compile(r"(image|img|photo|picture|pic|file)+s?(name|path|id)?|path|name|id")
_CAPTION_NAME = re.compile(r"(caption|description|desc|text|txt|sentence|comment|prompt|alt(?:text)?)s?\d*")
_SPLIT_NAME = re.compile(r"split|set|subset|partition")
_SEVERAL_WORDS = re.compile(r"[^\W\d]\S* +\S|[^\x00-\u052f]{2}")  # or a script that may have no spaces
_LIST = re.compile(r"""\s*\[\s*["'].*["']\s*\]\s*""", re.DOTALL)


def captions_in(cell: Any) -> list[str]:
    """A cell holds a caption, a list of them, or a record of one. pandas writes lists as Python does."""
    if isinstance(cell, str) and _LIST.fullmatch(cell):
        with suppress(SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            cell = ast.literal_eval(cell)
    if isinstance(cell, str):
        return [cell]
    items = cell if isinstance(cell, list) else [cell]
    return [text for item in items if isinstance(text := _caption_of(item) if isinstance(item, dict) else item, str)]


def _caption_of(record: dict[Any, Any]) -> Any:
    return next((value for key, value in record.items() if key == "raw" or _CAPTION_NAME.fullmatch(_key(key))), None)


def _key(name: object) -> str:
    return re.sub(r"[\s_\-.#:]+", "", plain(str(name or "")))


class Columns:
    """`rows` are those below the header, and `photo`, `captions` and `split` index their cells."""

    def __init__(self, table: Table, name: str, options: ReadOptions, find: Callable[[str], list[File]]) -> None:
        self._name, self._find, self._delimiter = name, find, table.delimiter
        photo, captions = options.get("image_column"), options.get("caption_column")
        self.header, self.rows = table.header or [], table.rows
        if table.header is None:
            self._find_header({_key(name) for name in [photo, captions, *str(captions or "").split(",")] if name})
        self._sample = self.rows[:: len(self.rows) // ROWS_TO_JUDGE_BY + 1]
        self.width = len(self.header) or self._width()
        self._keys = [_key(name) for name in self.header] or [""] * self.width
        if not self.rows or self.width < 2:
            raise NoCaptions(f"{name} has no rows with both a photo and a caption.")
        self.photo = self._chosen(str(photo), "--image-column") if photo else self._photo_column()
        if captions:
            names = [captions] if _key(captions) in self._keys else str(captions).split(",")
            self.captions = [self._chosen(name, "--caption-column") for name in dict.fromkeys(names)]
        else:
            self.captions = self._caption_columns()
        self.split = next((column for column in self._named(_SPLIT_NAME) if self._count(column, _is_split)), None)

    def titles(self, columns: list[int]) -> str:
        names = [self.header[column].strip() if self.header else "" for column in columns]
        return ", ".join(f'"{name}"' if name else str(at + 1) for at, name in zip(columns, names, strict=True))

    def _is_photo(self, cell: Any) -> bool:
        return self._is_found(cell) or (isinstance(cell, str) and is_photo_name(cell.strip()))

    def _is_found(self, cell: Any) -> bool:
        return isinstance(cell, File) or (isinstance(cell, str) and bool(self._find(cell.strip())))

    def _find_header(self, wanted: set[str]) -> None:
        """The row above the photos with most known names. Titles and notes may stand above it."""
        top = self.rows[:MAX_ROWS_ABOVE_HEADER]
        first = next((at for at, row in enumerate(top) if any(map(self._is_photo, row.cells))), None)

        def merit(at: int) -> tuple[int, int, int]:
            keys = [key for key in map(_key, top[at].cells) if key]
            known = sum(
                bool(key in wanted or _PHOTO_NAME.fullmatch(key) or _CAPTION_NAME.fullmatch(key)) for key in keys
            )
            return (known, len(keys), at) if len(keys) > 1 else (0, 0, 0)

        above = [at for at in range(len(top) if first is None else first) if merit(at)[1]]
        best = max(above, key=merit, default=None)
        if best is not None and first is None and not merit(best)[0]:
            best = above[0]
        if best is None:
            self.rows = self.rows[first or 0 :]
        else:
            self.header = [str(cell or "") for cell in top[best].cells]
            while not self.header[-1].strip():
                self.header.pop()
            # Files that were joined end to end repeat their header.
            self.rows = [row for row in self.rows[best + 1 :] if row.cells != top[best].cells]

    def _width(self) -> int:
        """Without a header, a comma and a space within the last cell are part of the caption."""

        def width(row: Row) -> int:
            count = len(row.cells)
            while self._delimiter in (",", ";") and count > 2 and row.cells[count - 1].startswith(" "):
                count -= 1
            return count

        return max(map(width, self._sample), default=0)

    def _named(self, pattern: re.Pattern[str]) -> list[int]:
        return [column for column, key in enumerate(self._keys) if pattern.fullmatch(key)]

    def _count(self, column: int, test: Callable[[Any], object]) -> int:
        return sum(bool(test(row.cell(column))) for row in self._sample)

    def _chosen(self, name: str, flag: str) -> int:
        if _key(name) and _key(name) in self._keys:
            return self._keys.index(_key(name))
        if name.strip() in map(str, range(1, self.width + 1)):
            return int(name) - 1
        raise NoCaptions(f'{self._name} has no column "{name}" for {flag}. It has {self._all()}.')

    def _all(self) -> str:
        return self.titles(list(range(self.width)))

    def _photo_column(self) -> int:
        named = self._named(_PHOTO_NAME)
        # Row numbers match photos such as 1.png by chance, so whole file names count for more.
        for test in (lambda cell: isinstance(cell, File), self._is_found_by_suffix, self._is_found, self._is_photo):
            counts = [self._count(column, test) for column in range(self.width)]
            best = [column for column, count in enumerate(counts) if count and 2 * count > max(counts)]
            if best := [column for column in best if column in named] or best:
                break
        else:
            best = [column for column in named if self._keys[column] not in ("id", "name")] or named
            best = best or [column for column, name in enumerate(self.header[:1]) if not name]
        if not best:
            raise NoCaptions(f"{self._name}: none of the columns {self._all()} names photos. Give --image-column.")
        if len({tuple(self._meaning(row.cell(column)) for row in self._sample) for column in best}) > 1:
            raise TuliError(
                f"{self._name}: columns {self.titles(best)} may all name photos. Choose with --image-column."
            )
        return best[0]

    def _is_found_by_suffix(self, cell: Any) -> bool:
        return isinstance(cell, str) and is_photo_name(cell.strip()) and self._is_found(cell)

    def _meaning(self, cell: Any) -> object:
        if not isinstance(cell, str):
            return id(cell)
        return tuple(self._find(cell.strip())) or plain(cell.strip()).rpartition("/")[2]

    def _caption_columns(self) -> list[int]:
        others = [column for column in range(self.width) if column != self.photo]
        wordy = [column for column in others if 3 * self._count(column, _is_wordy) > self._count(column, bool)]
        wordy = [column for column in wordy if 2 * self._count(column, self._is_photo) <= len(self._sample)]
        filled = [column for column in others if self._count(column, bool)]
        named = [column for column in self._named(_CAPTION_NAME) if column in (filled or others)]
        # "caption_bn" is a rival of "caption", and "comment" is not.
        alike = [column for column in wordy if "caption" in self._keys[column]]
        plainest = [column for column in named if "caption" in self._keys[column]]
        found = sorted({*plainest, *alike}) or [column for column in named if column in wordy] or named or wordy
        if not found and not self.header and len(filled) == 1 and self._count(filled[0], _has_letters):
            found = filled
        if not found:
            raise NoCaptions(f"{self._name}: none of the columns {self._all()} holds captions. Give --caption-column.")
        stems = {self._keys[column].rstrip("0123456789") for column in found}
        if len(found) > 1 and (len(stems) > 1 or not self.header):
            raise TuliError(
                f"{self._name}: columns {self.titles(found)} may all hold captions. "
                "Choose with --caption-column, with commas between several."
            )
        return found


def _is_split(cell: Any) -> bool:
    return isinstance(cell, str) and split_of_word(cell) is not None


def _is_wordy(cell: Any) -> bool:
    return any(_SEVERAL_WORDS.search(caption[:200]) for caption in captions_in(cell))


def _has_letters(cell: Any) -> bool:
    return isinstance(cell, str) and any(map(str.isalpha, cell))
