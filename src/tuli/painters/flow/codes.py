"""The short code of a photo: what it shows, its colours, and where they lie."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.layers.principal import Principal
from tuli.training.batches import evenly
from tuli.vision.colours import COLOURS
from tuli.vision.features import Features
from tuli.vision.store import Rows

CHUNK, MOST_TO_FIT_BY = 256, 8192
LAYOUT_SIDE = 16


class Coder(nn.Module):
    def __init__(self, whole_width: int, sizes: tuple[int, int, int]) -> None:
        super().__init__()
        widths = whole_width, COLOURS, 3 * LAYOUT_SIDE**2
        self.content, self.colours, self.layout = map(Principal, widths, sizes, strict=True)

    def fit(self, features: Features, squares: Rows) -> None:
        index = evenly(len(features), MOST_TO_FIT_BY)
        chunks = (_facts(features, squares, index[start : start + CHUNK]) for start in range(0, len(index), CHUNK))
        contents, colours, layouts = (torch.cat(each).cpu() for each in zip(*chunks, strict=True))
        self.content.fit(contents)
        self.colours.fit(colours)
        self.layout.fit(torch.cat([layouts, layouts.flip(3)]).flatten(1))

    def forward(self, features: Features, squares: Rows) -> Tensor:
        """(2 * photos, code): the photos, then their mirror images."""
        codes = []
        for index in np.array_split(np.arange(len(features)), -(-len(features) // CHUNK)):
            contents, colours, layouts = _facts(features, squares, index)
            same = [self.content(contents), self.colours(colours)]  # in a mirror
            codes.append(
                torch.stack([torch.cat([*same, self.layout(x.flatten(1))], 1) for x in (layouts, layouts.flip(3))])
            )
        return torch.cat(codes, 1).flatten(0, 1)


def _facts(features: Features, squares: Rows, index: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
    seen = features[index]
    pixels = torch.from_numpy(squares[index]).to(seen.colours.device).permute(0, 3, 1, 2).float()
    return seen.whole.clone(), seen.colours, F.adaptive_avg_pool2d(pixels, LAYOUT_SIDE) / 127.5
