"""One reader for each layout, and choosing among those that find captions."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial

from tuli.data import tables
from tuli.data.corpus import Problem
from tuli.data.entries import NoCaptions, Source
from tuli.data.readers import coco, embedded, karpathy, sidecars, table, text_folder, tokens
from tuli.data.sites import Site
from tuli.data.tree import File, plain
from tuli.errors import TuliError
from tuli.progress import counted

# Layouts that keep captions in one file: its suffixes, and a reader that gives nothing for another layout.
FILE_READERS: list[tuple[tuple[str, ...], Callable[[File, Site], list[Source]]]] = [
    ((".txt", ".token"), tokens.read),
    ((".json",), coco.read),
    ((".json",), karpathy.read),
    ((".json", ".jsonl", ".ndjson"), partial(table.read, tables.json_records)),
    ((".csv", ".tsv", ".tab", ".txt"), partial(table.read, tables.delimited)),
    ((".xlsx", ".xlsm"), partial(table.read, tables.workbook)),
    ((".parquet",), partial(table.read, tables.parquet)),
]
# Layouts with a file for each photo. Each also gives the files that it has used.
FOLDER_READERS = [text_folder.read, sidecars.read]

LOOKED_FOR = (
    "tuli looks for a table (CSV, TSV, xlsx, JSON, JSONL, Parquet), a Flickr token file, "
    ".txt or .caption files named like the photos, and descriptions stored in the photos."
)
# Published sets come with these beside their captions.
_BYSTANDERS = ("*.lemma.token.txt", "instances_*.json", "person_keypoints_*.json")
_OTHER_SPREADSHEETS = (".xls", ".ods", ".numbers")


def find_sources(site: Site) -> tuple[list[Source], list[Problem]]:
    """Every source of captions at a site that its choice admits, and the files that could not be read."""
    if site.file:
        return _chosen(_read_file(site.file, site), site), []
    if site.choice == embedded.PART:
        return _chosen(embedded.read(site.photos.photos), site), []
    sources, used = [], set()
    for reader in FOLDER_READERS:
        found, files = reader(site)
        sources += found
        used |= {file.path for file in files}
    errors: dict[File, TuliError] = {}
    suffixes = {suffix for known, _ in FILE_READERS for suffix in known} | {*_OTHER_SPREADSHEETS}
    for file in site.tree.files.values():
        if file.path not in used and file.suffix in suffixes and not _is_bystander(file):
            try:
                sources += _read_file(file, site)
            except TuliError as error:
                errors[file] = error
    failures = {file: error for file, error in errors.items() if not isinstance(error, NoCaptions)}
    if not sources and not failures:
        sources = embedded.read(site.photos.photos)
    if not sources:
        reasons = "\n".join([str(error) for error in (failures or errors).values()][:5])
        if failures:
            raise TuliError(reasons)
        photos = counted(len(site.photos.photos), "photo")
        raise NoCaptions(f"{site.name} has {photos} and no captions. {LOOKED_FOR}\n{reasons}".strip())
    sidecars.add_orphans(sources, [file for file in errors if file not in failures])
    return _chosen(sources, site), [Problem("unreadable-file", file.name, str(why)) for file, why in failures.items()]


def choice_for(source: Source, site: Site) -> str:
    """What to write after `#` to get this source alone."""
    place = source.file.place if source.file and not site.file else ""
    return "#".join(part for part in (place, source.part) if part)


def _is_bystander(file: File) -> bool:
    return any(fnmatchcase(file.basename, pattern) for pattern in _BYSTANDERS)


def _read_file(file: File, site: Site) -> list[Source]:
    if file.suffix in _OTHER_SPREADSHEETS:
        raise TuliError(f"{file.name}: tuli does not read {file.suffix} files. Save it as .xlsx or as CSV in UTF-8.")
    suffix = file.suffix if any(file.suffix in suffixes for suffixes, _ in FILE_READERS) else ".txt"
    for suffixes, reader in FILE_READERS:
        if suffix in suffixes and (sources := reader(file, site)):
            return sources
    raise NoCaptions(f"{file.name} holds no captions.")


def _chosen(sources: list[Source], site: Site) -> list[Source]:
    if not site.choice:
        return sources
    wanted, choices = plain(site.choice), [choice_for(source, site) for source in sources]
    chosen = [
        source
        for source, choice in zip(sources, map(plain, choices), strict=True)
        if wanted in (choice, choice.partition("#")[0]) or fnmatchcase(choice, wanted)
    ]
    if not chosen:
        others = f" It has: {', '.join(choices)}." if any(choices) else ""
        raise TuliError(f'{site.name} has no captions under "{site.choice}".{others}')
    return chosen
