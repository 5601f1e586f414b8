"""Opening every photo once, and finding those that are another one rescaled or recompressed."""

import struct
import time
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from PIL import Image

from tuli.data.memory import Fact, remembered
from tuli.data.photo import Photo
from tuli.data.pixels import as_rgb, opened, upright

SIDE = 12  # of the thumbnails that are compared
COARSE_SIDE = 4
# Differences between thumbnails, as the root of the mean square, in 255ths.
MAX_DIFFERENCE = 6.0
NOISE = 1.0
SHARE_OF_CONTRAST = 0.15
MAX_IN_ONE_SPOT = 24
ROWS_AT_ONCE = 256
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
    fine = np.frombuffer(b"".join(looks[digest][_RANK.size :] for digest in digests), np.uint8)
    step = SIDE // COARSE_SIDE
    cells = fine.reshape(-1, COARSE_SIDE, step, COARSE_SIDE, step, 3)
    coarse = sum(cells[:, :, y, :, x].astype(np.float32) for y in range(step) for x in range(step)) / step**2 - 128
    coarse = np.reshape(coarse, (len(digests), COARSE_SIDE**2 * 3))
    fine = fine.reshape(len(digests), SIDE**2, 3)
    parents = np.arange(len(digests))

    # Averaging shrinks differences, so neither the window of brightness nor the coarse test loses a copy.
    order = np.argsort(coarse.mean(1))
    coarse = coarse[order]
    brightness, halves = coarse.mean(1), (coarse**2).sum(1) / 2
    for start in range(0, len(order), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        window = slice(*np.searchsorted(brightness, brightness[rows][[0, -1]] + [-MAX_DIFFERENCE, MAX_DIFFERENCE]))
        close = coarse[rows] @ coarse[window].T - halves[window]
        close = close > (halves[rows] - MAX_DIFFERENCE**2 * coarse.shape[1] / 2)[:, None]
        close &= order[window] < order[rows, None]
        for row in np.flatnonzero(close.any(1)):
            photo, earlier = order[start + row], np.sort(order[window][close[row]])[:CANDIDATES]
            differences = fine[earlier].astype(np.float32) - fine[photo]
            limit = min(NOISE + SHARE_OF_CONTRAST * fine[photo].std(0).mean(), MAX_DIFFERENCE)
            same = ((differences**2).mean((1, 2)) <= limit**2) & (abs(differences).max((1, 2)) <= MAX_IN_ONE_SPOT)
            if same.any():
                parents[photo] = earlier[same.argmax()]

    originals: dict[bytes, bytes] = {}
    for digest, parent in zip(digests, parents.tolist(), strict=True):
        originals[digest] = originals.get(digests[parent], digest)
    return originals
