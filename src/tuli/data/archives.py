"""Zips and tars, unpacked once into the cache so that they can be read as folders."""

import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from tuli.data.memory import stamp
from tuli.data.tree import File, is_junk
from tuli.errors import TuliError
from tuli.files import cache_folder, read_json, write_json
from tuli.progress import task

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
# Photos hardly shrink in an archive, and captions shrink about tenfold.
MAX_GROWTH = 100
ALWAYS_ALLOWED_BYTES = 1_000_000_000
UTF8_NAME_FLAG = 0x800

Member = tuple[str, int, IO[bytes], float]  # name, size, content, share of the archive before it


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_SUFFIXES)


def check_growth(file: File, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(ALWAYS_ALLOWED_BYTES, MAX_GROWTH * file.path.stat().st_size):
        raise TuliError(f"{file.name} unpacks to over {MAX_GROWTH} times its size. If you trust it, unpack it first.")


def unpacked(file: File, fill: Callable[[Path], None]) -> Path:
    """The folder that `fill` has made from this version of the file. It is either whole or absent."""
    folder = cache_folder() / "unpacked" / stamp(file.path).hex()
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=folder.parent) as scratch:
            (draft := Path(scratch, "draft")).mkdir()
            fill(draft)
            with suppress(OSError):  # another process was quicker
                draft.rename(folder)
    return folder


def files_in(archive: File, place: str = "") -> list[File]:
    """The archive's files, as if it were a folder at `place`."""
    folder = unpacked(archive, partial(_unpack, archive))
    return [
        File(f"{archive.name}{os.sep}{name}", folder / str(number), f"{place}/{name}" if place else name)
        for number, name in enumerate(read_json(folder / "names.json"))
    ]


def _unpack(archive: File, folder: Path) -> None:
    """Members are stored by number, so that no name in an archive decides where anything is written."""
    names: list[str] = []
    total = 0
    members = _zip_members if archive.suffix == ".zip" else _tar_members
    try:
        with task(f"Unpacking {archive.name}") as update:
            for name, size, content, done in members(archive):
                check_growth(archive, total := total + size)
                parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
                if parts and not any(map(is_junk, parts)):
                    with (folder / str(len(names))).open("wb") as copy:
                        shutil.copyfileobj(content, copy)
                    names.append("/".join(parts))
                update(done)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise TuliError(f"{archive.name} cannot be unpacked: {error}") from error
    write_json(folder / "names.json", names)


def _zip_members(archive: File) -> Iterator[Member]:
    with zipfile.ZipFile(archive.path) as packed:
        members = [member for member in packed.infolist() if not member.is_dir()]
        check_growth(archive, sum(member.file_size for member in members))
        for number, member in enumerate(members):
            name = member.filename
            if not (name.isascii() or member.flag_bits & UTF8_NAME_FLAG):
                with suppress(UnicodeError):  # macOS writes UTF-8 names without saying so
                    name = name.encode("cp437").decode()
            with packed.open(member) as content:
                yield name, member.file_size, content, number / len(members)


def _tar_members(archive: File) -> Iterator[Member]:
    size = archive.path.stat().st_size
    with archive.path.open("rb") as stream, tarfile.open(fileobj=stream) as packed:
        for member in packed:
            if member.isfile() and (content := packed.extractfile(member)):
                yield member.name, member.size, content, stream.tell() / size
