"""What a table's cell holds: the name of a column, of a photo, or captions."""

import ast
import re
from contextlib import suppress
from string import digits
from typing import Any

from tuli.data.tree import is_photo_name, plain

# Names of columns, as `column_key` spells them.
PHOTO_COLUMN = re.compile(r"(image|img|photo|picture|pic|file){1,2}s?(name|path|id)?|path|name|id")
CAPTION_COLUMN = re.compile(r"(caption|description|desc|text|txt|sentence|comment|prompt|alt|alttext)s?\d*")
SPLIT_COLUMN = re.compile(r"split|set|subset|partition")

_SEVERAL_WORDS = re.compile(r"[^\W\d]\S* +\S|[^\x00-\u052f]{2}")  # or a script that may have no spaces
_LIST = re.compile(r"""\[\s*["'].*["']\s*\]""", re.DOTALL)


def column_key(name: object) -> str:
    return re.sub(r"[\s_\-.#:]+", "", plain(str(name or "")))


def photo_name(cell: Any) -> str:
    """Without the number of its caption, which a table made from a token file keeps: `photo.jpg#0`."""
    name = cell.strip() if isinstance(cell, str) else ""
    before, _, number = name.rpartition("#")
    return before if is_photo_name(before) and not number.strip(digits) else name


def captions_in(cell: Any) -> list[str]:
    """A cell holds a caption, a record of one, or a list of either. pandas writes lists as Python does."""
    if isinstance(cell, str) and _LIST.fullmatch(cell.strip()):
        with suppress(SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            cell = ast.literal_eval(cell.strip())
    texts = map(_caption_of, cell if isinstance(cell, list) else [cell])
    return [text for text in texts if isinstance(text, str)]


def is_wordy(cell: Any) -> bool:
    return any(_SEVERAL_WORDS.search(caption[:200]) for caption in captions_in(cell))


def _caption_of(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    return item.get("raw") or next((item[key] for key in item if CAPTION_COLUMN.fullmatch(column_key(key))), None)
