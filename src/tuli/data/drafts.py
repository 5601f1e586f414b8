"""The record of the captions that tuli wrote, so that none is taken for a person's until someone has changed it.

It is a file of hashes beside the captions, and travels with them. A table is often moved on its own, so its rows
are recorded in the user's cache folder too.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from tuli.data.corpus import Problem
from tuli.data.entries import Entry, Source
from tuli.data.photo import Photo, identify
from tuli.data.sites import Site
from tuli.data.tree import plain
from tuli.errors import TuliError
from tuli.files import append, as_bytes, cache_folder, from_spreadsheet
from tuli.text.normalise import normalise

RECORD = "tuli-drafts.log"
_HEADING = "# tuli wrote some of the captions here. By this file it knows which, and never trains on them. Keep it.\n"


def record_draft(file: Path, photo: Photo, caption: str, *, in_table: bool) -> None:
    """To be called before the caption is written, so that no draft is ever without its record."""
    name = _last(photo.name)
    anywhere = _mark("", name if in_table else photo.digest.hex(), caption)
    _add(file.parent / RECORD, _mark(file.name, name, caption), anywhere)
    if in_table:
        _add(cache_folder() / RECORD, anywhere)


def set_drafts_aside(sources: Iterable[Source], site: Site) -> list[Problem]:
    """Takes the unedited drafts out of the sources."""
    records, problems = _Records(site), []
    for source in sources:
        if records.by_folder or source.has_confidence:
            drafts = records.drafts_in(source)
            message = "the caption of {} is as tuli wrote it"
            problems += [
                Problem("unedited-draft", entry.where, message.format(entry.name)) for entry in drafts.values()
            ]
            source.entries = [entry for entry in source.entries if id(entry) not in drafts]
    return problems


class _Records:
    def __init__(self, site: Site) -> None:
        self.by_folder: dict[str, set[str]] = defaultdict(set)
        for file in (file for tree in {site.tree, site.photos} for file in tree.files.values()):
            if file.basename == RECORD:
                self.by_folder[_folder(file.name)] |= _marks(file.path)
        self.anywhere = set[str]().union(*self.by_folder.values())

    @cached_property
    def of_tables(self) -> set[str]:
        return self.anywhere | (_marks(path) if (path := cache_folder() / RECORD).exists() else set())

    def drafts_in(self, source: Source) -> dict[int, Entry]:
        sidecars = {entry.photo: None for entry in source.entries if entry.sidecar and entry.photo}
        digests = {file: photo.digest.hex() for file, photo in zip(sidecars, identify(list(sidecars)), strict=True)}

        def is_draft(entry: Entry) -> bool:
            file, name = entry.sidecar or source.file, _last(entry.name)
            if file and _mark(file.basename, name, entry.caption) in self.by_folder.get(_folder(file.name), ()):
                return True
            if entry.photo in digests:  # both may have been renamed
                return _mark("", digests[entry.photo], entry.caption) in self.anywhere
            return source.has_confidence and _mark("", name, entry.caption) in self.of_tables

        return {id(entry): entry for entry in source.entries if is_draft(entry)}


def _mark(file: str, photo: str, caption: str) -> str:
    text = "\0".join([plain(file), photo, normalise(from_spreadsheet(caption))])
    return hashlib.sha256(as_bytes(text)).hexdigest()[:20]


def _last(name: str) -> str:
    return plain(name).rpartition("/")[2]


def _folder(name: str) -> str:
    return os.path.normpath(os.path.dirname(name))  # noqa: PTH120 (a name may be inside an archive, or an address)


def _marks(path: Path) -> set[str]:
    return set(path.read_text(encoding="utf-8", errors="replace").split())


def _add(path: Path, *marks: str) -> None:
    if path.is_symlink():
        raise TuliError(f"{path} is a link to somewhere else, and tuli needs that name. Remove it.")
    append(path, ("" if path.exists() else _HEADING) + " ".join(marks) + "\n")
