"""Putting a new model in place without harming what is there."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tuli.errors import TuliError
from tuli.files import read_json, write_json
from tuli.model.folder import CONFIG, REPORT, RUN, holds_model
from tuli.model.kinds import TABLES

WRITTEN = Path(RUN, "files.json")  # the files that tuli wrote, which alone it may ever replace or delete


def check_destination(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise TuliError(f"{folder} is a file. A model needs a folder: choose another -o.")
    if holds_model(folder):
        if not overwrite:
            raise TuliError(f"{folder} already holds a model. Choose another -o, or replace it with --overwrite.")
    elif taken := [name for name in (CONFIG, REPORT, RUN, *TABLES) if (folder / name).exists()]:
        raise TuliError(f"{folder} is not a model, yet holds {taken[0]}, a name that one needs. Choose another -o.")


@contextlib.contextmanager
def building(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Yields a scratch folder, whose files move into `folder` only once all of them are written."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".training-", dir=folder))
    try:
        yield scratch
    except BaseException:
        shutil.rmtree(scratch)
        if is_new:
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise
    try:
        check_destination(folder, overwrite)  # another run may have finished meanwhile
    except TuliError as error:
        raise TuliError(f"{error} The new model is in {scratch}.") from None
    _install(scratch, folder)


def _install(scratch: Path, folder: Path) -> None:
    new = {path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file()} | {WRITTEN}
    listed = set(map(Path, read_json(folder / WRITTEN))) if (folder / WRITTEN).exists() else set()
    # Only files that are really below the folder: the list may have come from a stranger.
    outdated = [path for path in folder.rglob("*") if path.relative_to(folder) in listed - new and path.is_file()]
    write_json(scratch / WRITTEN, sorted(name.as_posix() for name in new))
    for name in sorted(new, key=lambda name: name == Path(CONFIG)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).replace(folder / name)
    for path in outdated:
        path.unlink()
        with contextlib.suppress(OSError):
            path.parent.rmdir()
    shutil.rmtree(scratch)
