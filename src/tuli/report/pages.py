"""Pages that are one file each: pictures and plots are inside them, and they run no script."""

import base64
import io
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from tuli.data.photo import Photo
from tuli.files import as_bytes, write_bytes

THUMBNAIL = 200


def write_page(path: Path, template: str, **values: Any) -> None:
    write_bytes(path, as_bytes(render(template, **values)))


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def inline(picture: Photo | Image.Image | bytes) -> str:
    """A `data:` address for a photo, a picture or an SVG file's bytes."""
    kind = "svg+xml"
    if isinstance(picture, Photo):
        picture = picture.open(THUMBNAIL)
        picture.thumbnail((THUMBNAIL, THUMBNAIL))
    if isinstance(picture, Image.Image):
        kind, file = "png" if max(picture.size) <= 128 else "jpeg", io.BytesIO()
        # Made anew, so that none of a photo's metadata comes along.
        Image.frombytes("RGB", picture.size, picture.convert("RGB").tobytes()).save(file, kind, quality=85)
        picture = file.getvalue()
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("tuli.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters["inline"] = inline
    return templates
