"""Captioning many photos, into files if they are wanted."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Unpack

from tuli import team
from tuli.api.caption.sidecars import Sidecars
from tuli.api.caption.table import CaptionFile
from tuli.data import Data, ReadOptions, uncaptioned
from tuli.errors import TuliError
from tuli.files import PathLike
from tuli.layers.devices import pick_device
from tuli.model import Caption, Model, load
from tuli.model.model import Paths, photos_in
from tuli.progress import counted, say


def caption(
    model: Model | PathLike, paths: Paths = (), output: PathLike | None = None, **options: Any
) -> list[tuple[str, Caption]]:
    """Does all that `caption_each` does, and gives a list."""
    return list(caption_each(model, paths, output, **options))


def caption_each(
    model: Model | PathLike,
    paths: Paths = (),
    output: PathLike | None = None,
    *,
    sidecars: bool = False,
    language: str | None = None,
    beam: int | None = None,
    explain: PathLike | None = None,
    missing_from: Data | None = None,
    device: str | None = None,
    **reading: Unpack[ReadOptions],
) -> Iterator[tuple[str, Caption]]:
    """Yields each photo's path and caption as it is written. A photo is left alone where it has one already."""
    with team.joined(pick_device(device)) as chosen:
        model = model if isinstance(model, Model) else load(model, device=str(chosen))
        model.check_captioning(language, beam)
        photos = photos_in(paths) if paths else []
        if missing_from:
            photos += uncaptioned(missing_from, **reading)
            say(f"{counted(len(photos), 'photo')} to caption.")
        writers: list[CaptionFile | Sidecars] = []
        if team.leads():
            writers += [CaptionFile(Path(output).expanduser())] if output else []
            writers += [Sidecars()] if sidecars else []
        is_done = team.agreed([bool(writers) and all(each.has(photo) for each in writers) for photo in photos])
        if len(is_done) != len(photos):
            raise TuliError("The machines of this job do not see the same photos.")
        if done := sum(is_done):
            say(f"Left alone: {counted(done, 'photo')} with a caption {f'in {output}' if output else 'beside it'}.")
        fresh = [photo for photo, skip in zip(photos, is_done, strict=True) if not skip]
        for photo, result in model.caption_photos(fresh, language=language, beam=beam):
            done += 1
            if not team.leads():
                continue
            for writer in writers:
                if not writer.has(photo):
                    writer.add(photo, result)
            if explain:
                from tuli.api.explain import explain_caption

                explain_caption(model, photo, result.text, language, Path(explain))
            yield photo.name, result
        if photos and not done:
            raise TuliError("No photo could be read.")
