"""The short code of each training photo: what it shows, its colours, and where they lie."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tuli.vision.features import Features
from tuli.vision.store import Rows

CHUNK = 512


def make_codes(features: Features, squares: Rows, sizes: tuple[int, int, int]) -> Tensor:
    """(2 * photos, sum of sizes): the photos, then their mirror images."""
    contents, colours = zip(
        *((seen.tokens[:, 0].cpu().clone(), seen.colours.cpu()) for seen in features.batches(CHUNK)), strict=True
    )
    small = torch.cat([_shrink(squares[start : start + CHUNK]) for start in range(0, len(squares), CHUNK)])
    layouts = torch.cat([small, small.flip(3)]).flatten(1)
    # Mirroring changes neither content nor colours.
    both = [
        principal(torch.cat(rows), size).repeat(2, 1) for rows, size in zip((contents, colours), sizes, strict=False)
    ]
    return torch.cat([*both, principal(layouts, sizes[2])], 1)


def principal(rows: Tensor, count: int) -> Tensor:
    """The first principal components, half whitened: the large ones still lead, and the small ones are not lost."""
    rows = rows - rows.mean(0)
    components = rows @ torch.svd_lowrank(rows, min(count, *rows.shape), niter=4)[2]
    components = F.pad(components, (0, count - components.shape[1]))  # a few photos have only a few
    variances = components.square().mean(0).clamp(min=1e-6)
    components = components / variances**0.25
    return components / variances.sqrt().mean().sqrt().clamp(min=0.1)


def _shrink(squares: np.ndarray) -> Tensor:
    return F.adaptive_avg_pool2d(torch.from_numpy(squares).permute(0, 3, 1, 2).float(), 16) / 127.5
