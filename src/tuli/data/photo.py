"""A photo: known by its content, shown by its path, and opened the same way everywhere."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from PIL import Image

from tuli.data.memory import digest_of, remembered, stamp
from tuli.data.pixels import Box, PhotoError, as_rgb, decode, opened, upright
from tuli.data.tree import File, Tree
from tuli.files import PathLike

__all__ = ["Photo", "PhotoError", "find_photos", "identify"]


@dataclass(frozen=True)
class Photo:
    name: str
    digest: bytes
    source: Path | Image.Image = field(compare=False, repr=False)
    box: Box | None = None
    is_mirrored: bool = False

    @classmethod
    def from_path(cls, path: PathLike) -> Photo:
        return identify([_existing(path)])[0]

    @classmethod
    def from_image(cls, image: Image.Image) -> Self:
        rgb = as_rgb(upright(image.copy()))
        return cls(str(getattr(image, "filename", "") or "<image>"), digest_of(b"%d " % rgb.width + rgb.tobytes()), rgb)

    def cropped(self, box: Box) -> Self:
        return replace(self, digest=digest_of(self.digest + b"%d %d %d %d" % box), box=box)

    def mirrored(self) -> Self:
        return replace(self, digest=digest_of(self.digest + b"mirrored"), is_mirrored=not self.is_mirrored)

    def open(self, at_least: int | None = None) -> Image.Image:
        """Upright RGB. With `at_least`, a large photo may come smaller, with both sides that long or longer."""
        if isinstance(self.source, Image.Image):
            image = decode(self.source.copy(), at_least, self.box)
        else:
            with opened(self.source, self.name) as file:
                image = decode(file, at_least, self.box)
        return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if self.is_mirrored else image

    def thumbnail(self, side: int) -> Image.Image:
        """No longer or wider than `side`."""
        image = self.open(side)
        image.thumbnail((side, side))
        return image


def find_photos(paths: Iterable[PathLike]) -> list[Photo]:
    """The given files, and the photos in the given folders and all below them. None is decoded."""
    files: list[File] = []
    for path in paths:
        folder = Path(path).expanduser()
        files += Tree.of_folder(folder).photos if folder.is_dir() else [_existing(path)]
    return identify(list({file.path: file for file in files}.values()))


def identify(files: Sequence[File]) -> list[Photo]:
    """A photo for each file. One that cannot be read fails only when it is opened."""
    stamps = [_stamp(file) for file in files]
    digests = remembered("digests", dict(zip(stamps, files, strict=True)), _digest, "Reading photos")
    return [
        Photo(file.name, digest if isinstance(digest := digests[key], bytes) else key, file.path)
        for file, key in zip(files, stamps, strict=True)
    ]


def _existing(path: PathLike) -> File:
    file = File.given(path)
    if not file.path.is_file():
        raise PhotoError(file.name, "is not a file" if file.path.exists() else "no such file or folder")
    return file


def _stamp(file: File) -> bytes:
    try:
        return stamp(file.path)
    except OSError:
        return digest_of(os.fsencode(file.path))


def _digest(file: File) -> bytes:
    try:
        with file.path.open("rb", buffering=0) as stream:
            content = hashlib.sha256()
            while block := stream.read(1 << 16):
                content.update(block)
    except OSError as error:
        raise PhotoError(file.name, str(error)) from error
    return content.digest()[:16]
