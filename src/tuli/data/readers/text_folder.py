"""A folder of text files named like photos that lie elsewhere, as Reed's `text_c10` for flowers and birds."""

import re
from collections.abc import Iterator
from contextlib import suppress

from tuli.data.corpus import Split
from tuli.data.decoding import numbered_lines
from tuli.data.entries import Source
from tuli.data.pixels import Box
from tuli.data.readers.sidecars import TEXT_SUFFIXES, add_captions
from tuli.data.sites import Site
from tuli.data.tree import File, without_suffix
from tuli.errors import TuliError

_PLACE = re.compile(r"(?P<folder>(?:.*/)?(?:text(?:_c10)?|texts|captions))/(?P<name>.+)\.\w+", re.IGNORECASE)
# Later rows win: the classes for validation are also among those of `trainvalclasses.txt`.
_CLASS_LISTS: dict[str, Split] = {
    "trainvalclasses.txt": "train",
    "trainclasses.txt": "train",
    "valclasses.txt": "validation",
    "testclasses.txt": "test",
}
_CUB_LISTS = ("images.txt", "bounding_boxes.txt", "train_test_split.txt", "classes.txt", "image_class_labels.txt")


def read(site: Site) -> tuple[list[Source], list[File]]:
    texts = [
        (file, found)
        for file in site.tree.files.values()
        if file.suffix in TEXT_SUFFIXES and (found := _PLACE.fullmatch(file.place))
    ]
    photos = {file: _photo(site, found["name"]) for file, found in texts}
    known = any(found["folder"].endswith("text_c10") for _, found in texts[:1])
    if not known and not any(photo and photo.folder != file.folder for file, photo in photos.items()):
        return [], []
    lists = {file.basename: file for file in site.tree.files.values() if file.basename in (*_CLASS_LISTS, *_CUB_LISTS)}
    classes = {
        line: split
        for name, split in _CLASS_LISTS.items()
        for _, line in numbered_lines(lists[name].text if name in lists else "")
    }
    splits, boxes = _cub(lists)
    sources: dict[str, Source] = {}
    for file, found in texts:
        folder, name, photo = found["folder"], found["name"], photos[file]
        source = sources.setdefault(folder, Source("a text file for each photo", [], part=folder))
        split = classes.get(name.partition("/")[0]) if classes else splits.get(name)
        for entry in add_captions(source, file, photo.name if photo else name, photo):
            entry.split, entry.box = split, boxes.get(name)
    return list(sources.values()), [*photos, *lists.values()]


def _photo(site: Site, name: str) -> File | None:
    files = site.photos.find(name).files
    return files[0] if len(files) == 1 else None


def _cub(lists: dict[str, File]) -> tuple[dict[str, Split], dict[str, Box]]:
    """CUB-200-2011's splits and boxes by `class/photo`. Each line of its lists starts with a photo's number."""

    def rows(name: str) -> Iterator[tuple[int, str, str]]:
        for number, line in numbered_lines(lists[name].text if name in lists else ""):
            key, *rest = line.split(maxsplit=1)
            yield number, key, "".join(rest)

    names = {key: without_suffix(path) for _, key, path in rows("images.txt")}
    splits: dict[str, Split] = {
        names[key]: "train" if flag == "1" else "test" for _, key, flag in rows("train_test_split.txt") if key in names
    }
    boxes = {}
    for number, key, numbers in rows("bounding_boxes.txt"):
        with suppress(KeyError):
            try:
                boxes[names[key]] = _around(*map(float, numbers.split()))
            except TypeError, ValueError, OverflowError:
                raise TuliError(f"{lists['bounding_boxes.txt'].name}:{number}: a box is x, y, width, height.") from None
    return splits, boxes


def _around(x: float, y: float, width: float, height: float) -> Box:
    """StackGAN's crop: a square half as large again as the bird."""
    radius, across, down = int(max(width, height) * 0.75), int(x + width / 2), int(y + height / 2)
    return across - radius, down - radius, across + radius, down + radius
