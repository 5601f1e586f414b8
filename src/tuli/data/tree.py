"""The files below a folder, and finding a photo among them by the name that a person wrote."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from tuli.data.decoding import parse_json, read_text
from tuli.files import PathLike

PHOTO_SUFFIX = r"(?i:\.(?:jpe?g|jpe|jfif|png|webp|avif|hei[cf]|hif|tiff?|bmp|gif))"
JUNK = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"}
EXACT = 1000  # more folders than any path has
_SUFFIX = re.compile(PHOTO_SUFFIX)


@dataclass(eq=False)
class File:
    name: str  # as shown to users
    path: Path
    place: str = ""  # within its tree, with forward slashes

    @classmethod
    def given(cls, path: PathLike) -> Self:
        return cls(os.fspath(path), Path(path).expanduser().absolute(), Path(path).name)

    @property
    def folder(self) -> str:
        return self.place.rpartition("/")[0]

    @property
    def basename(self) -> str:
        return self.place.rpartition("/")[2]

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.place)[1].lower()

    @cached_property
    def text(self) -> str:
        return read_text(self.path, self.name)

    @cached_property
    def json(self) -> Any:
        return parse_json(self.text, self.name)


class Found(NamedTuple):
    """The files that a name may mean, and how many of its parts they bear out."""

    files: list[File]
    closeness: int = 0


def is_photo_name(name: str) -> bool:
    return _SUFFIX.fullmatch(name, name.rfind(".")) is not None


def is_junk(name: str) -> bool:
    """Hidden files, and what file managers and office programs leave behind."""
    return name.startswith((".", "~$")) or name.lower() in JUNK


def plain(name: str) -> str:
    """A path as it is compared, without the differences that people, Windows and macOS overlook."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\\", "/").lower().split())


def without_suffix(name: str) -> str:
    return name.rpartition(".")[0] if is_photo_name(name) else name


class Tree:
    def __init__(self, name: str, root: Path, files: list[File]) -> None:
        self.name, self.root = name, root
        self.files = {file.place: file for file in sorted(files, key=lambda file: file.place)}
        self.photos = [file for place, file in self.files.items() if is_photo_name(place)]

    @classmethod
    def of_folder(cls, folder: Path, name: str | None = None, deep: bool = True) -> Self:
        name, root = name or str(folder), folder.absolute()
        prefix = "" if name == "." else name.rstrip(os.sep) + os.sep
        return cls(name, root, [File(prefix + at.replace("/", os.sep), root / at, at) for at in _walk(root, deep)])

    def find(self, name: str, folder: str = "") -> Found:
        """The photos that `name` may mean, in a captions file that lies in `folder`."""
        if not name:
            return Found([])
        written = posixpath.normpath(name.strip().replace("\\", "/"))
        place = posixpath.normpath(posixpath.join(folder, written)) if folder else written
        if file := self.files.get(place):
            return Found([file], EXACT)
        if files := self._by_ending.get(f"/{plain(place)}"):
            return Found(files, EXACT)
        if written.startswith(("/", "../")) or written[1:3] == ":/":
            path = os.path.normpath(self.root / folder / written)
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
                return Found([self._at(path)], EXACT)
        parts = plain(written).strip("/").split("/")[-20:]
        for start in range(len(parts)):
            if files := self._by_ending.get("/".join(parts[start:])):
                # A folder with photos and captions of its own does not speak of its neighbours' photos.
                if len(parts) == 1 and folder and f"/{plain(folder)}" in self._folders:
                    files = [file for file in files if file.place.startswith(f"{folder}/")]
                return Found([file for file in files if file.place.endswith(written)] or files, len(parts) - start)
            if parts[start] in self._folders and start == len(parts) - 2:
                break  # its folder is here without it: a namesake elsewhere is another photo
        return Found([])

    def _at(self, path: str) -> File:
        place = Path(path).relative_to(self.root).as_posix() if Path(path).is_relative_to(self.root) else path
        return self.files.get(place) or File(path, Path(path))

    @cached_property
    def _by_ending(self) -> dict[str, list[File]]:
        """`a/b.jpg` is known as `/a/b.jpg`, `a/b.jpg` and `b.jpg`, and as each of these without `.jpg`."""
        index = defaultdict(list)
        for place, file in self.files.items():
            if is_photo_name(place) or "." not in file.basename:
                path = f"/{plain(place)}"
                for ending in {path, without_suffix(path)}:
                    while ending:
                        index[ending].append(file)
                        ending = ending.partition("/")[2]
        return dict(index)

    @cached_property
    def _folders(self) -> set[str]:
        """The folders with photos below them, by their name and by `/` and their place."""
        known: set[str] = set()
        for folder in {plain(file.folder) for file in self.photos}:
            while folder:
                above, _, name = folder.rpartition("/")
                known |= {f"/{folder}", name}
                folder = above
        return known


def _walk(root: Path, deep: bool) -> Iterator[str]:
    seen, folders = set(), [""]
    while folders:
        folder = folders.pop()
        if (real := (root / folder).resolve()) in seen:  # links may lead round in a circle
            continue
        seen.add(real)
        try:
            entries = {entry.name: entry for entry in os.scandir(real) if not is_junk(entry.name)}
        except PermissionError:
            if folder:
                continue
            raise
        is_model = "config.json" in entries and entries.keys() & {"run", "embedding"}
        if folder and (is_model or folder.endswith("run/unfinished/")):  # saved among its photos
            continue
        for name, entry in sorted(entries.items(), reverse=True):
            with suppress(OSError):  # a link that leads nowhere
                if entry.is_file():
                    yield folder + name
                elif deep and entry.is_dir():
                    folders.append(f"{folder}{name}/")
