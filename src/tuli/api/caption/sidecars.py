"""Writing each photo's caption into a text file beside it, where no one has written one."""

import os
from collections import Counter
from functools import cache
from pathlib import Path

from tuli.data.drafts import record_draft
from tuli.data.photo import Photo
from tuli.data.readers.sidecars import TEXT_SUFFIXES, holds_caption
from tuli.data.tree import File, is_photo_name, plain, without_suffix
from tuli.errors import TuliError
from tuli.files import append, cache_folder
from tuli.model import Caption


class Sidecars:
    def __init__(self) -> None:
        self._listing = cache(_listing)
        self._unpacked = (cache_folder() / "unpacked").absolute()

    def has(self, photo: Photo) -> bool:
        path = self._path(photo)
        captioned, _ = self._listing(path.parent)
        return bool({plain(path.name), plain(path.stem)} & captioned)

    def add(self, photo: Photo, caption: Caption) -> None:
        path = self._path(photo)
        _, stems = self._listing(path.parent)
        # a.txt would speak of both a.jpg and a.png.
        sidecar = path.with_name(f"{path.name if stems[plain(path.stem)] > 1 else path.stem}.txt")
        if sidecar.is_symlink() or (sidecar.exists() and sidecar.stat().st_size):
            return  # someone has written it meanwhile
        record_draft(sidecar, photo, caption.text, in_table=False)
        append(sidecar, f"{caption.text}\n")

    def _path(self, photo: Photo) -> Path:
        assert isinstance(photo.source, Path)
        if photo.source.is_relative_to(self._unpacked):
            raise TuliError(
                f"{photo.name} is inside another file, where nothing can be written beside it. Use -o FILE."
            )
        return photo.source


def _listing(folder: Path) -> tuple[set[str], Counter[str]]:
    """The names that files of captions bear, without their suffix; and how many photos have each stem."""
    entries = list(os.scandir(folder))
    texts = [each for each in entries if each.name.lower().endswith((*TEXT_SUFFIXES, ".json"))]
    written = (
        each for each in texts if each.is_symlink() or (each.stat().st_size and holds_caption(File.given(each.path)))
    )
    captioned = {plain(each.name).rpartition(".")[0] for each in written}
    return captioned, Counter(without_suffix(plain(each.name)) for each in entries if is_photo_name(each.name))
