"""A file beside each photo and named like it: `.txt` or `.caption`, one caption a line, or WebDataset's `.json`."""

import re
from collections import defaultdict
from collections.abc import Iterable

from tuli.data.cells import captions_in
from tuli.data.corpus import Problem
from tuli.data.decoding import numbered_lines
from tuli.data.entries import Entry, Source
from tuli.data.sites import Site
from tuli.data.splits import split_of_file
from tuli.data.tree import File, plain, without_suffix
from tuli.errors import TuliError

PART = "sidecars"
TEXT_SUFFIXES = (".txt", ".caption")
_NOTES = re.compile(r"readme|licen[cs]e|notes?\b|credits|classes", re.IGNORECASE)


def read(site: Site) -> tuple[list[Source], list[File]]:
    files = {file.path: file for tree in (site.tree, site.photos) for file in tree.files.values()}.values()
    beside = defaultdict(list)
    for file in files:
        if file.suffix in (*TEXT_SUFFIXES, ".json"):
            beside[plain(file.place).rpartition(".")[0]].append(file)
    source, used = Source("files beside the photos", [], part=PART), []
    for photo in site.photos.photos if beside else []:
        place = plain(photo.place)
        own = beside.get(place, []) + beside.get(without_suffix(place), [])
        own = [file for file in own if file.place.startswith(without_suffix(photo.place))] or own  # A.jpg and a.jpg
        used += own
        # Shards often repeat the caption of the text file among other facts in the JSON.
        for file in [file for file in own if file.suffix in TEXT_SUFFIXES] or own:
            add_captions(source, file, photo.name, photo)
    return [source] if source.entries or source.problems else [], used


def add_captions(source: Source, file: File, name: str, photo: File | None) -> list[Entry]:
    """Adds one photo's file of captions to a source, and gives the new entries."""
    try:
        if file.suffix == ".json":
            captions = [text for cell in _json_cells(file) for text in captions_in(cell)]
            entries = [Entry(name, caption, file.name, photo=photo) for caption in captions]
        else:
            lines = numbered_lines(file.text) or [(1, "")]
            entries = [Entry(name, line, f"{file.name}:{number}", photo=photo, sidecar=file) for number, line in lines]
    except TuliError as error:
        source.problems.append(Problem("unreadable-file", file.name, str(error)))
        return []
    source.entries += entries
    return entries


def holds_caption(file: File) -> bool:
    """Photo services put JSON beside each photo, with or without a description. What cannot be read may be one."""
    try:
        return file.suffix != ".json" or any(captions_in(cell) for cell in _json_cells(file))
    except TuliError:
        return True


def _json_cells(file: File) -> list[object]:
    if not isinstance(file.json, dict):
        return [file.json]
    return [file.json[key] for key in ("caption", "captions", "description", "text") if file.json.get(key)][:1]


def add_orphans(sources: Iterable[Source], unread: list[File]) -> None:
    """Where photos have text files beside them, any other text file is likely one whose photo is gone."""
    for source in sources:
        if source.part == PART and not source.file:
            source.problems += [
                Problem("missing-photo", file.name, "no photo beside it has this name")
                for file in unread
                if file.suffix in TEXT_SUFFIXES and not _NOTES.match(file.basename) and not split_of_file(file.basename)
            ]
