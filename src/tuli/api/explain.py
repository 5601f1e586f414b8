"""A page that shows where the captioner looked for each word."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image

from tuli.data.corpus import Text
from tuli.data.photo import Photo
from tuli.errors import TuliError
from tuli.model import Model
from tuli.report.pages import write_page
from tuli.text.words import slug

SIDE = 240
DARKEST = 0.15


@torch.no_grad()
def explain_caption(model: Model, photo: Photo, text: str, language: str | None, folder: Path) -> None:
    captioner, language = model.check_captioning(language)
    if not (maps := captioner.attention(model.extractor.features([photo])[:], Text(text, language))):
        raise TuliError("This captioner cannot show where it looks. Leave out --explain.")
    image = photo.open(SIDE)
    image.thumbnail((SIDE, SIDE))
    looks = [(word, _lit(image, weights.cpu().numpy())) for word, weights in maps]
    page = (
        folder.expanduser() / f"{slug(Path(photo.name).stem) or 'photo'}-{photo.digest.hex()[:8]}-{slug(language)}.html"
    )
    write_page(page, "explain.html", name=photo.name, caption=text, image=image, looks=looks)


def _lit(image: Image.Image, weights: np.ndarray) -> Image.Image:
    light = DARKEST + (1 - DARKEST) * weights / max(weights.max(), 1e-9)
    mask = Image.fromarray((255 * light).astype(np.uint8)).resize(image.size, Image.Resampling.BICUBIC)
    return Image.composite(image, Image.new("RGB", image.size), mask)
