"""COCO's captions: `images` with an `id` and a `file_name`, and `annotations` with an `image_id` and a `caption`."""

from tuli.data.entries import Entry, NoCaptions, Source
from tuli.data.sites import Site
from tuli.data.tables import records_under
from tuli.data.tree import File


def read(file: File, site: Site) -> list[Source]:
    annotations = records_under(file, "annotations")
    if not any("image_id" in annotation for annotation in annotations):
        return []
    if not any("caption" in annotation for annotation in annotations):
        raise NoCaptions(f"{file.name} has COCO annotations, but none with a caption.")
    names = {str(image.get("id")): image.get("file_name") for image in records_under(file, "images")}
    entries = []
    for number, annotation in enumerate(annotations, 1):
        key, caption = str(annotation.get("image_id") or ""), annotation.get("caption")
        where = f"{file.name}, annotation {number}"
        entries.append(Entry(str(names.get(key) or key), caption if isinstance(caption, str) else "", where, key=key))
    return [Source("COCO captions", entries, file=file)]
