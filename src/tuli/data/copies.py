"""Opening every photo once, and finding those that are another one rescaled or recompressed."""

import struct
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from tuli.data.memory import Fact, remembered
from tuli.data.photo import Photo
from tuli.data.pixels import as_rgb, opened, upright

if TYPE_CHECKING:
    import numpy as np

SIDE = 12  # of the thumbnails that are compared
COARSE_SIDE = 4
# Differences between thumbnails, as the root of the mean square, in 255ths.
MAX_DIFFERENCE = 6.0
NOISE = 1.0
SHARE_OF_CONTRAST = 0.15
MAX_IN_ONE_SPOT = 24
ROWS_AT_ONCE = 128
CANDIDATES = 64

# Looks sort by age, then from the largest photo: the first of several copies is taken for the original.
_RANK = struct.Struct(">QII")
_MOST = 2**32 - 1


def look_at(photos: Iterable[Photo]) -> dict[bytes, Fact]:
    """By digest, each photo's rank and thumbnail, or why it cannot be decoded."""
    jobs = {photo.digest: photo for photo in photos}
    return remembered("looks", jobs, partial(_look, now=time.time_ns()), "Opening photos")


def _look(photo: Photo, now: int) -> bytes:
    assert isinstance(photo.source, Path)
    with opened(photo.source, photo.name) as image:
        rank = _RANK.pack(now, _MOST - image.width * image.height, max(_MOST - photo.source.stat().st_size, 0))
        # A JPEG's draft has a padded last row and column, which would shift the thumbnail.
        _, box = image.draft(None, (2 * SIDE, 2 * SIDE)) or (None, None)
        image.load()
        small = as_rgb(image).resize((SIDE, SIDE), Image.Resampling.BILINEAR, box, reducing_gap=8)
        return rank + upright(small).tobytes()


def find_originals(looks: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
    """For each photo by rank, the first that looks the same, or else itself. Later ones change nothing for earlier."""
    import numpy as np

    digests = sorted(looks, key=lambda digest: (looks[digest][: _RANK.size], digest))
    pixels = b"".join(looks[digest][_RANK.size :] for digest in digests)
    thumbnails = np.frombuffer(pixels, np.uint8).reshape(-1, SIDE**2, 3)
    parents = {}
    for photo, earlier in _candidates(thumbnails):
        differences = thumbnails[earlier].astype(np.float32) - thumbnails[photo]
        limit = min(NOISE + SHARE_OF_CONTRAST * thumbnails[photo].std(0).mean(), MAX_DIFFERENCE)
        same = ((differences**2).mean((1, 2)) <= limit**2) & (abs(differences).max((1, 2)) <= MAX_IN_ONE_SPOT)
        if same.any():
            parents[digests[photo]] = digests[earlier[same.argmax()]]
    originals: dict[bytes, bytes] = {}
    for digest in digests:
        originals[digest] = originals[parents[digest]] if digest in parents else digest
    return originals


def _candidates(thumbnails: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Photos with the earlier ones that are close in brightness and in a coarser thumbnail.

    Averaging shrinks differences, so neither test loses a copy.
    """
    import numpy as np

    step = SIDE // COARSE_SIDE
    cells = thumbnails.reshape(-1, COARSE_SIDE, step, COARSE_SIDE, step, 3)
    sums = sum(cells[:, :, y, :, x].astype(np.float32) for y in range(step) for x in range(step))
    coarse = np.reshape(sums, (len(cells), -1)) / step**2 - 128
    order = np.argsort(coarse.mean(1))
    coarse = coarse[order]
    brightness, squares, ones = coarse.mean(1), (coarse**2).sum(1), np.ones_like(coarse[:, 0])
    # With two more columns, one product gives the squared distances: |a|² - 2ab + |b|².
    left, right = np.column_stack([-2 * coarse, squares, ones]), np.column_stack([coarse, ones, squares])
    for start in range(0, len(order), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        low, high = brightness[rows][0] - MAX_DIFFERENCE, brightness[rows][-1] + MAX_DIFFERENCE
        window = slice(*np.searchsorted(brightness, [low, high]))
        close = left[rows] @ right[window].T < MAX_DIFFERENCE**2 * coarse.shape[1]
        for photo, others in zip(order[rows], close, strict=True):
            if np.count_nonzero(others) > 1:  # each is close to itself
                near = order[window][others]
                yield photo, np.sort(near[near < photo])[:CANDIDATES]
