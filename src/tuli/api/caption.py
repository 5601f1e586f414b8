"""Captioning many photos, into a file if one is wanted."""

from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

from tuli.api.caption_file import CaptionFile
from tuli.captioners.base import DEFAULT_BEAM
from tuli.data import Data, ReadOptions, uncaptioned
from tuli.errors import TuliError
from tuli.files import PathLike
from tuli.model import Caption, Model
from tuli.model.model import Paths, photos_in
from tuli.progress import counted, say


def caption(
    model: Model,
    paths: Paths,
    output: PathLike | None = None,
    *,
    language: str | None = None,
    beam: int = DEFAULT_BEAM,
    explain: PathLike | None = None,
    missing_from: Data | None = None,
    **reading: Unpack[ReadOptions],
) -> Iterator[tuple[str, Caption]]:
    """Yields each photo's path and caption as it is written. Photos that `output` already has are left alone."""
    model.check_captioning(language, beam)
    file = CaptionFile(Path(output).expanduser()) if output else None
    photos = photos_in(paths) if paths else []
    if missing_from:
        photos += uncaptioned(missing_from, **reading)
        say(f"{counted(len(photos), 'photo')} to caption.")
    fresh = [photo for photo in photos if not (file and file.has(photo.name))]
    if done := len(photos) - len(fresh):
        say(f"{output} already has {counted(done, 'photo')} of these, and keeps them. Delete it to start again.")
    for photo, result in model.caption_photos(fresh, language=language, beam=beam):
        if file:
            file.add(photo.name, result)
        if explain:
            from tuli.api.explain import explain_caption

            explain_caption(model, photo, result.text, language, Path(explain))
        done += 1
        yield photo.name, result
    if photos and not done:
        raise TuliError("No photo could be read.")
