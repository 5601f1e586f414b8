"""Drawing pictures into a folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import regex
from PIL.Image import Image
from PIL.PngImagePlugin import PngInfo

from tuli.errors import TuliError
from tuli.files import PathLike
from tuli.model import Model
from tuli.text.normalise import normalise
from tuli.text.words import slug

DIGITS = 5


def draw(
    model: Model,
    prompts: Sequence[str],
    output: PathLike,
    n: int = 1,
    *,
    seed: int | None = None,
    guidance: float | None = None,
    explain: PathLike | None = None,
) -> Iterator[Path]:
    """Yields the path of each PNG as it is written. Names are numbered on from those that are there already."""
    pictures = model.draw_each(prompts, n, seed=seed, guidance=guidance)
    if explain:
        from tuli.api.explain import explain_picture, steps

        if prompts and not steps(model, prompts[0], 0):
            raise TuliError("This painter draws in one go, with no steps to show. Leave out --explain.")
    folder = Path(output).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    taken = (regex.match(r"([0-9]{5,7})-", path.name) for path in folder.glob("*.png"))
    number = max((int(found[1]) for found in taken if found), default=0)
    digits = max(DIGITS, len(str(number + len(prompts) * n)))
    for picture in pictures:
        while True:
            number += 1
            path = folder / f"{number:0{digits}}-{slug(normalise(picture.info['prompt']))}.png"
            try:
                with path.open("xb") as file:
                    save_png(picture, file)
                break
            except FileExistsError:  # another run is drawing into the same folder
                continue
        if explain:
            explain_picture(model, picture, Path(explain).expanduser() / f"{path.stem}-{picture.info['seed']}.html")
        yield path


def save_png(picture: Image, file: BinaryIO) -> None:
    metadata = PngInfo()
    metadata.add_itxt("prompt", picture.info["prompt"].encode(errors="replace").decode())
    metadata.add_text("seed", str(picture.info["seed"]))
    picture.save(file, "PNG", pnginfo=metadata)
