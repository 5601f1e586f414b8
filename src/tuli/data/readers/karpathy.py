"""Karpathy's splits: `images` with a `filename`, perhaps a `filepath`, a `split` and `sentences`."""

from tuli.data.cells import captions_in
from tuli.data.entries import Entry, Source
from tuli.data.sites import Site
from tuli.data.splits import split_of_word
from tuli.data.tables import records_under
from tuli.data.tree import File


def read(file: File, site: Site) -> list[Source]:
    images = records_under(file, "images")
    if not any("sentences" in image and "filename" in image for image in images):
        return []
    entries = []
    for number, image in enumerate(images, 1):
        name = "/".join(str(part) for part in (image.get("filepath"), image.get("filename")) if part)
        split, where = split_of_word(str(image.get("split"))), f"{file.name}, image {number}"
        key = str(image.get("cocoid") or "")
        entries += [
            Entry(name, caption, where, split, key=key) for caption in captions_in(image.get("sentences")) or [""]
        ]
    return [Source("Karpathy's splits", entries, file=file)]
