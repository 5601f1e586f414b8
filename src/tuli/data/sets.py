"""Reading one set: its captions, cleaned, each with its photo's file and its given split."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import combinations

from tuli.data.corpus import Problem, Split
from tuli.data.decoding import numbered_lines
from tuli.data.drafts import set_drafts_aside
from tuli.data.entries import Entry, Source
from tuli.data.readers import choice_for, embedded, find_sources
from tuli.data.sites import Site
from tuli.data.splits import split_of_file, split_of_folder, strictest
from tuli.data.tree import File, is_photo_name, plain, without_suffix
from tuli.errors import TuliError
from tuli.text.normalise import normalise
from tuli.text.words import words

MAX_CAPTION_CHARACTERS = 10_000
# What accents, curly quotes, Hindi and Bangla become when UTF-8 is taken for Windows-1252.
_GARBLED = re.compile("Ã[¡-ª¬-º¼-¿]|â€|à[¤¦§]|\ufffd")


@dataclass
class Set:
    site: Site
    entries: list[Entry]  # those with a caption, whether or not their photo was found
    problems: list[Problem]
    sources: list[str]

    def uncaptioned(self) -> list[File]:
        captioned = {entry.photo for entry in self.entries}
        return [file for file in self.site.photos.photos if file not in captioned]


def read_set(site: Site, open_photos: bool = True) -> Set:
    sources, problems = find_sources(site)
    problems += set_drafts_aside(sources, site)
    for source in sources:
        source.problems += _find_photos(source, site)
    if open_photos and not (site.file or site.choice or sources[0].part == embedded.PART):
        named = {entry.photo for source in sources if not source.is_review for entry in source.entries}
        sources += embedded.read([file for file in site.photos.photos if file not in named])
    # Any table of names and descriptions looks like captions, until none of its names turns out to be a photo.
    sources = [source for source in sources if _is_about_photos(source)] or sources
    _refuse_rivals([source for source in sources if not source.is_review], site)
    problems += [problem for source in sources for problem in source.problems] + _give_splits(sources, site)
    entries = []
    for entry in (entry for source in sources for entry in source.entries):
        if flaw := _clean(entry):
            problems.append(Problem(flaw[0], entry.where, f"the caption of {entry.name} {flaw[1]}"))
        else:
            entries.append(entry)
    return Set(site, entries, problems, [f"{_title(source, site)}: {source.layout}" for source in sources])


def _clean(entry: Entry) -> tuple[str, str] | None:
    """Normalises the caption, and gives the kind of flaw and its reason if it is of no use."""
    if len(entry.caption) > MAX_CAPTION_CHARACTERS:
        return "oversized-caption", f"has more than {MAX_CAPTION_CHARACTERS:,} characters"
    if not entry.caption.isascii() and (found := _GARBLED.search(entry.caption)):
        return "garbled-caption", f'holds "{found[0]}": its file has been saved in a wrong or mixed encoding'
    entry.caption = normalise(entry.caption)
    return None if entry.caption[:1].isalpha() or words(entry.caption) else ("empty-caption", "has no words")


def _is_about_photos(source: Source) -> bool:
    return not source.file or any(entry.photo or is_photo_name(entry.name) for entry in source.entries)


def _title(source: Source, site: Site) -> str:
    return source.file.name + (f"#{source.part}" if source.part else "") if source.file else site.name


def _find_photos(source: Source, site: Site) -> list[Problem]:
    """Gives each entry its photo. Several captions of one missing photo are one problem."""
    folder, split = source.file.folder if source.file else "", _split_of(source)
    names = {entry.name: entry.where for entry in reversed(source.entries) if not entry.photo}
    found = {name: site.photos.find(name, folder) for name in reversed(names)}
    best: dict[File, int] = defaultdict(int)
    for files, closeness in found.values():
        if len(files) == 1:
            best[files[0]] = max(best[files[0]], closeness)
    photos, problems = {}, []
    for name, (files, closeness) in found.items():
        if len(files) > 1 and split:
            files = [file for file in files if split_of_folder(file.folder) == split] or files
        # `cats/1.jpg` may mean a lone `1.jpg`, unless another row names that photo better.
        if len(files) == 1 and (closeness >= best[files[0]] or closeness == len(plain(name).split("/"))):
            photos[name] = files[0]
        elif len(files) > 1:
            message = f"{name} may be {files[0].name} or {files[1].name}; write its folder and suffix too"
            problems.append(Problem("ambiguous-photo", names[name], message))
        else:
            problems.append(
                Problem("missing-photo", names[name], f"{name} was not found" if name else "names no photo")
            )
    for entry in source.entries:
        entry.photo = entry.photo or photos.get(entry.name)
    return problems


def _split_of(source: Source) -> Split | None:
    if not source.file:
        return None
    return split_of_file(source.part) or split_of_file(source.file.basename) or split_of_folder(source.file.folder)


def _refuse_rivals(sources: list[Source], site: Site) -> None:
    """Sources are parts of one set if they are named as different splits, or speak of different photos."""
    if len(sources) < 2:
        return
    holders = defaultdict(list)
    subjects = [{entry.photo or entry.name for entry in source.entries} for source in sources]
    for index, photos in enumerate(subjects):
        for photo in photos:
            holders[photo].append(index)
    shared: dict[tuple[int, int], int] = defaultdict(int)
    for indices in holders.values():
        for pair in combinations(indices[:20], 2):
            shared[pair] += 1
    pairs = {(a, b) for (a, b), count in shared.items() if 2 * count > min(len(subjects[a]), len(subjects[b]))}
    if not site.choice:
        sheets = [index for index, source in enumerate(sources) if source.file and source.part]
        pairs |= {(a, b) for a, b in combinations(sheets, 2) if sources[a].file is sources[b].file}
    splits = [_split_of(source) for source in sources]
    rivals = {at for a, b in pairs if not (splits[a] and splits[b] and splits[a] != splits[b]) for at in (a, b)}
    if rivals:
        lines = [f'  "{site.name}#{choice_for(sources[at], site)}"  ({sources[at].layout})' for at in sorted(rivals)]
        heading = f"{site.name} has rival captions. Give one of these in its place, or several to use them together:"
        raise TuliError("\n".join([heading, *lines]))


def _give_splits(sources: list[Source], site: Site) -> list[Problem]:
    """A photo's split is in its row, in a list, in its captions file's name, or in its folder's name."""
    listed: dict[File | str, Split] = {}
    problems = []
    for where, name, key, split in _listed(site, {source.file.path for source in sources if source.file}):
        if (other := listed.setdefault(key, split)) != split:
            listed[key] = strictest(split, other)
            problems.append(Problem("leak", where, f"{name} is listed for {other} and {split}; kept in {listed[key]}"))
    by_folder = cache(split_of_folder)
    for source in sources:
        own = _split_of(source)
        for entry in source.entries:
            if not entry.split:
                photo = entry.photo
                entry.split = listed.get(photo or _bare(entry.name)) or own or by_folder(photo.folder if photo else "")
    return problems


def _listed(site: Site, read: set[object]) -> Iterator[tuple[str, str, File | str, Split]]:
    """The lines of text files such as `Flickr_8k.testImages.txt`, which name one split's photos."""
    for file in site.tree.files.values():
        if (
            file.path in read
            or (site.file and file.folder)
            or not file.place.lower().endswith((".txt", ".lst", ".csv"))
        ):
            continue
        if (split := split_of_file(file.basename)) and not site.photos.find(file.place[:-4]).files:
            with suppress(TuliError):  # reported with the other unreadable files
                for number, name in numbered_lines(file.text):
                    files = site.photos.find(name).files
                    yield f"{file.name}:{number}", name, files[0] if len(files) == 1 else _bare(name), split


def _bare(name: str) -> str:
    return without_suffix(plain(name))
