"""Putting a new model in place without harming what is there.

A run builds its model in `run/unfinished`, and writes that model's config.json last. From that moment `load` opens
the new model there, until all of it has been copied into place. So the folder always opens as one model or the other.
"""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from tuli.errors import TuliError
from tuli.files import cache_folder, copy_file, read_json, write_json
from tuli.model.folder import BACKBONE, CONFIG, REPORT, RUN, SETTINGS, TOKENIZER, UNFINISHED, WEIGHTS, holds_model
from tuli.model.kinds import TABLES
from tuli.vision import hub

WRITTEN = Path(RUN, "files.json")  # the files that tuli wrote, which alone it may ever replace or delete
CHECKPOINTS = "checkpoints"


class Destination:
    def __init__(self, folder: Path) -> None:
        self.folder, self.scratch = folder, folder / UNFINISHED
        self._is_new = not folder.exists()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keeps this machine's other runs out, and completes what a killed one was putting in place."""
        if self.folder.exists() and not self.folder.is_dir():
            raise TuliError(f"{self.folder} is a file. A model needs a folder: choose another -o.")
        # The folder may have come from a stranger, and a run writes to the files that it finds there.
        if links := [
            each for each in (self.scratch.parent, self.scratch, *self.scratch.rglob("*")) if each.is_symlink()
        ]:
            raise TuliError(f"{links[0]} is a link to somewhere else. Remove it, or choose another -o.")
        # Not in the folder itself, since network drives often cannot lock.
        name = hashlib.sha1(os.fsencode(self.folder.resolve())).hexdigest()
        lock = FileLock(cache_folder() / "locks" / name, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise TuliError(f"Another run is writing {self.folder}. Wait for it, or choose another -o.") from None
        try:
            if holds_model(self.scratch):
                self.install()
            yield
        finally:
            lock.release()

    def require_free(self, overwrite: bool) -> None:
        if holds_model(self.folder):
            if not overwrite:
                raise TuliError(
                    f"{self.folder} already holds a model. Choose another -o, or replace it with --overwrite."
                )
            if (self.folder / REPORT).exists() and Path(REPORT) not in self._written():
                raise TuliError(
                    f"tuli has no record of writing {self.folder / REPORT}, and needs that name. Move it away."
                )
            return
        taken = [name for name in (CONFIG, REPORT, BACKBONE, *TABLES) if (self.folder / name).exists()]
        taken += [RUN for path in self.folder.glob(f"{RUN}/*") if path != self.scratch]
        if taken:
            raise TuliError(
                f"{self.folder} is not a model, yet holds {taken[0]}, a name that one needs. Choose another -o."
            )

    def discard(self) -> None:
        """Removes the unfinished run, and the folders that only it needed."""
        (self.scratch / CONFIG).unlink(missing_ok=True)
        # The plan goes next, in one step with the rest of the record: no half of a run is ever resumed.
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self.scratch / "discarded", ignore_errors=True)
            (self.scratch / RUN).rename(self.scratch / "discarded")
        shutil.rmtree(self.scratch, ignore_errors=True)
        for folder in (self.scratch.parent, *[self.folder] * self._is_new):
            with contextlib.suppress(OSError):
                folder.rmdir()

    def install(self) -> None:
        """Can be cut off at any point, and done again."""
        folder, scratch = self.folder, self.scratch
        shutil.rmtree(scratch / CHECKPOINTS, ignore_errors=True)
        new = {path.relative_to(scratch) for path in scratch.rglob("[!.]*") if path.is_file()} - {WRITTEN}
        old = self._written()
        # Only files that are really below the folder: the list, and links, may have come from a stranger.
        for path in [path for path in folder.rglob("*") if path.relative_to(folder) in old - new and path.is_file()]:
            if path.parent.resolve().is_relative_to(folder.resolve()) and not path.is_relative_to(scratch):
                path.unlink()
                with contextlib.suppress(OSError):
                    path.parent.rmdir()
        for name in new:
            for parent in reversed(name.parents[:-1]):
                if (folder / parent).is_symlink():
                    (folder / parent).unlink()
        write_json(folder / WRITTEN, sorted(name.as_posix() for name in new))
        for name in sorted(new, key=lambda name: name == Path(CONFIG)):
            copy_file(scratch / name, folder / name)
        self.discard()

    def _written(self) -> set[Path]:
        if (self.folder / WRITTEN).exists():
            return set(map(Path, read_json(self.folder / WRITTEN)))
        parts = {
            Path(role, name) for role in TABLES for name in (SETTINGS, WEIGHTS, TOKENIZER)
        }  # an export has no list
        return parts | {Path(BACKBONE, name) for name in hub.FILES}
