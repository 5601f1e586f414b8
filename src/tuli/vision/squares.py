"""Photos as small squares of pixels, for painters."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image, ImageOps

from tuli.data.photo import Photo
from tuli.vision.parallel import each_photo
from tuli.vision.store import Rows, Store


def square(photo: Photo, side: int) -> np.ndarray:
    """The centre square as uint8 (side, side, 3)."""
    # A JPEG's own reduction is coarse, so it stops well above the size that is wanted.
    return np.asarray(ImageOps.fit(photo.open(4 * side), (side, side), Image.Resampling.LANCZOS))


def squares(photos: Sequence[Photo], side: int, *, together: bool = False) -> Rows:
    store = Store(f"squares-{side}", (np.uint8, (side, side, 3)))
    rows = store.rows_together if together else store.rows
    return rows(photos, partial(each_photo, partial(square, side=side)), "Scaling photos")
