"""From what a user gives as DATA to the files of each set."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tuli.data.archives import files_in, is_archive
from tuli.data.corpus import UNNAMED_LANGUAGE
from tuli.data.options import Data, ReadOptions
from tuli.data.tree import File, Tree, is_photo_name
from tuli.errors import TuliError

_LANGUAGE = re.compile(r"([A-Za-z]{2,20}(?:[-_][A-Za-z0-9]{1,8})*)=(.+)", re.DOTALL)
_HUB = re.compile(r"hf://datasets/(?P<repo>[^/@]+/[^/@]+)(?:@(?P<revision>[^/]+))?/?(?P<inner>.*?)/?")


@dataclass(frozen=True, eq=False)
class Site:
    """Where one set lies."""

    name: str
    language: str
    tree: Tree  # holds its captions
    photos: Tree  # the same, unless --images is given
    file: File | None  # the captions file, if one was given
    choice: str  # what follows `#`: one of several sheets or sources of captions
    options: ReadOptions


def locate(data: Data, options: ReadOptions, need_photos: bool = True) -> list[Site]:
    if isinstance(data, Mapping):
        sets = [(language, os.fspath(address)) for language, address in data.items()]
    else:
        sets = [_with_language(os.fspath(one)) for one in ([data] if isinstance(data, str | os.PathLike) else data)]
    if not sets or not all(address for _, address in sets):
        raise TuliError("No data was given. Name a folder or a captions file.")
    photos = None
    if images := options.get("images"):
        photos, file = _open(os.fspath(images), deep=True)
        if file:
            raise TuliError(f"--images takes a folder of photos, and {images} is a file.")
    sites = []
    for language, address in sets:
        name, choice = _with_choice(address)
        tree, file = _open(name, deep=need_photos and not photos)
        sites.append(Site(name, language, tree, photos or tree, file, choice, options))
    return sites


def _exists(address: str) -> bool:
    return os.path.exists(os.path.expanduser(address))  # noqa: PTH110, PTH111 (Path raises on odd names)


def _with_language(address: str) -> tuple[str, str]:
    found = None if _exists(address) else _LANGUAGE.fullmatch(address)
    return (found[1], found[2]) if found else (UNNAMED_LANGUAGE, address)


def _with_choice(address: str) -> tuple[str, str]:
    if not _exists(address):
        for mark in re.finditer("#", address):
            if address.startswith("hf://") or _exists(address[: mark.start()]):
                return address[: mark.start()], address[mark.end() :]
    return address, ""


def _open(address: str, deep: bool) -> tuple[Tree, File | None]:
    """The tree at or around an address, and the file in it that the address names."""
    if address.startswith("hf://"):
        path, name = _download(address), address
    elif _exists(address):
        name = str(path := Path(address).expanduser())
    else:
        raise TuliError(f"{address}: no such file or folder")
    if path.is_dir():
        return _with_archives(Tree.of_folder(path, name)), None
    file = File(name, path.absolute(), path.name)
    if is_archive(name):
        return _with_archives(Tree(name, file.path.parent, files_in(file))), None
    if is_photo_name(name):
        raise TuliError(f"{name} is one photo. Give its folder, or a captions file.")
    return Tree.of_folder(path.parent, os.path.dirname(name), deep), file  # noqa: PTH120 (Path would mangle hf://)


def _with_archives(tree: Tree) -> Tree:
    """Archives beside loose photos are backups or downloads. Without such photos they are the set."""
    archives = [file for file in tree.files.values() if is_archive(file.place)]
    if not archives or len(tree.photos) > len(archives):
        return tree
    inner = [file for archive in archives for file in files_in(archive, archive.place)]
    return Tree(tree.name, tree.root, [*tree.files.values(), *inner])


def _download(address: str) -> Path:
    from huggingface_hub import snapshot_download

    if not (parts := _HUB.fullmatch(address)) or ".." in parts["inner"].split("/"):
        raise TuliError(f"{address}: write hf://datasets/OWNER/NAME, then @REVISION or /PATH if you need them.")
    inner = parts["inner"]
    # A captions file needs the photos around it.
    wanted = inner if inner.endswith(".parquet") or is_archive(inner) or "." not in inner else inner.rpartition("/")[0]
    patterns = [wanted, f"{wanted}/*"] if wanted else None
    try:
        folder = snapshot_download(
            parts["repo"], repo_type="dataset", revision=parts["revision"], allow_patterns=patterns
        )
    except Exception as error:  # the hub's errors have no common base
        raise TuliError(f"{address} cannot be downloaded: {error}") from error
    if not Path(folder, inner).exists():
        raise TuliError(f"{address}: the data set has no {inner}")
    return Path(folder, inner)
