"""Showing and clearing what tuli keeps between runs."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tuli.files import cache_folder

# Nothing else is ever removed: TULI_CACHE may name a folder that holds other things.
_KEPT = {
    "features and indexes": ("features/*.records",),
    "backbones in int8": (f"graphs/{'[0-9a-f]' * 40}-{'[0-9a-f]' * 8}.onnx",),
    "unpacked archives": (f"unpacked/{'[0-9a-f]' * 32}", "unpacked/.unpacking-*"),
    "facts about photos": ("photos.sqlite", "photos.sqlite-journal"),
}


@dataclass(frozen=True, repr=False)
class Cache:
    folder: Path
    sizes: dict[str, int]  # bytes, by what they hold
    cleared: bool

    def __repr__(self) -> str:
        lines = [f"  {size / 1e6:10,.1f} MB  {kind}" for kind, size in self.sizes.items()]
        total = f"{sum(self.sizes.values()) / 1e6:,.1f} MB"
        return "\n".join([f"Cleared {total} from {self.folder}" if self.cleared else f"{self.folder}: {total}", *lines])


def cache(*, clear: bool = False) -> Cache:
    """The cache's folder and sizes. Everything in it can be worked out again."""
    folder = cache_folder()
    entries = {kind: [path for each in patterns for path in folder.glob(each)] for kind, patterns in _KEPT.items()}
    sizes = {kind: sum(map(_size, paths)) for kind, paths in entries.items()}
    for path in (path for paths in entries.values() for path in paths if clear):
        if path.is_dir():
            # Renamed first, so that half of an archive is never taken for the whole.
            shutil.rmtree(path.rename(path.with_name(f".unpacking-{path.name}")))
        else:
            path.unlink(missing_ok=True)
    return Cache(folder, sizes, clear)


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):  # another run is at work
        return sum(map(_size, path.iterdir())) if path.is_dir() else path.stat().st_size
    return 0
