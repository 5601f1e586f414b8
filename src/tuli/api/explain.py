"""Showing where the captioner looked for each word, and how a picture came about."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from tuli.data.photo import Photo
from tuli.errors import TuliError
from tuli.model import Model
from tuli.painters.base import as_image
from tuli.report.pages import write_page
from tuli.text.words import slug

SIDE = 240
DARKEST = 0.15


class Step(NamedTuple):
    title: str
    pictures: dict[str, Image.Image]
    attention: list[tuple[str, float]]


def looks(model: Model, photo: Photo, text: str, language: str | None) -> list[tuple[str, Image.Image]]:
    """Each word, with the photo lit where the captioner attended. Nothing, if it has no attention."""
    image = photo.thumbnail(SIDE)
    maps = model.attention(photo, text, language=language)
    return [(word, _lit(image, weights.cpu().numpy())) for word, weights in maps]


def steps(model: Model, prompt: str, seed: int) -> list[Step]:
    """Nothing, if the painter draws in one go."""
    return [
        Step(each.title, {label: as_image(one) for label, one in each.pictures.items()}, list(each.attention))
        for each in model.check_drawing([], seed).workings(prompt, seed)
    ]


def explain_caption(model: Model, photo: Photo, text: str, language: str | None, folder: Path) -> None:
    if not (lit := looks(model, photo, text, language)):
        raise TuliError("This captioner cannot show where it looks. Leave out --explain.")
    language = slug(model.check_captioning(language)[1])
    page = folder.expanduser() / f"{slug(Path(photo.name).stem) or 'photo'}-{photo.digest.hex()[:8]}-{language}.html"
    write_page(page, "explain.html", name=photo.name, caption=text, image=photo.thumbnail(SIDE), looks=lit)


def explain_picture(model: Model, picture: Image.Image, page: Path) -> None:
    prompt, seed = picture.info["prompt"], picture.info["seed"]
    write_page(page, "workings.html", prompt=prompt, seed=seed, steps=steps(model, prompt, seed))


def _lit(image: Image.Image, weights: np.ndarray) -> Image.Image:
    light = DARKEST + (1 - DARKEST) * weights / max(weights.max(), 1e-9)
    mask = Image.fromarray((255 * light).astype(np.uint8)).resize(image.size, Image.Resampling.BICUBIC)
    return Image.composite(image, Image.new("RGB", image.size), mask)
