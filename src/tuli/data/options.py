"""What a user may say about where the data is and how to read it."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from tuli.files import PathLike

# A set, or several; `en=path` or a mapping names their languages.
Data = PathLike | Sequence[PathLike] | Mapping[str, PathLike]


class ReadOptions(TypedDict, total=False):
    """None means that an option is not given."""

    images: PathLike | None  # the folder of photos, where it is not the captions' own
    image_column: str | None  # a name, or a number from 1
    caption_column: str | None  # likewise; several with commas between them
    exclude: PathLike | None  # a file that names photos to leave out, one a line
    split: str | None  # shares such as 80/10/10, for photos whose set gives no split
