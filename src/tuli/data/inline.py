"""Pictures as `data:` addresses, so that a page needs no other file."""

import base64
import io
from functools import lru_cache

from PIL import Image

from tuli.data.photo import Photo

THUMBNAIL = 200


def inline(picture: Photo | Image.Image | bytes, side: int = THUMBNAIL, lossless: bool = False) -> str:
    """Takes a photo, which is scaled down to `side`; a picture; or an SVG file's bytes."""
    kind = "svg+xml"
    if isinstance(picture, Photo):
        return _thumbnail(picture, side)
    if isinstance(picture, Image.Image):
        kind, file = "png" if lossless or max(picture.size) <= 128 else "jpeg", io.BytesIO()
        # Made anew, so that none of a photo's metadata comes along.
        Image.frombytes("RGB", picture.size, picture.convert("RGB").tobytes()).save(file, kind, quality=85)
        picture = file.getvalue()
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"


@lru_cache(maxsize=512)
def _thumbnail(photo: Photo, side: int) -> str:
    return inline(photo.thumbnail(side))
