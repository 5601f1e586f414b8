"""From a photo's features to its place in the shared space."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.layers.dropout import dropout
from tuli.layers.principal import Principal
from tuli.vision.colours import COLOURS
from tuli.vision.features import Seen

COLOUR_GAIN = 0.4


class Summary(nn.Module):
    """One vector a photo: its whole, its colours and, with a `part_width`, the means of its parts and its middle."""

    def __init__(self, whole_width: int, part_width: int, components: int) -> None:
        super().__init__()
        self.whole, self.has_parts = Principal(whole_width, min(components, whole_width)), bool(part_width)
        self.width = self.whole.axes.shape[1] + COLOURS + 2 * part_width
        self.centre = nn.Buffer(torch.zeros(self.width))

    def fit(self, some: Seen) -> None:
        rows, count = _normalised(some.whole), self.whole.axes.shape[1]
        if len(rows) < 2 * count:  # noise keeps the directions that they lack open for later training
            rows = torch.cat([rows, rows.mean(0) + torch.randn(count, rows.shape[1]) * rows.std(0, correction=0) / 3])
        self.whole.fit(rows)
        self.centre.add_(self(some).mean(0))

    def forward(self, seen: Seen) -> Tensor:
        views = [self.whole(_normalised(seen.whole)), COLOUR_GAIN * seen.colours]
        if self.has_parts:
            grid = round((seen.tokens.shape[1] - 1) ** 0.5)
            parts, middle = seen.tokens[:, 1:].unflatten(1, (grid, grid)), slice(grid // 4, grid - grid // 4)
            views += [_normalised(each.mean((1, 2))) for each in (parts, parts[:, middle, middle])]
        return torch.cat(views, 1) - self.centre


class PhotoEncoder(nn.Module):
    def __init__(self, inputs: int, hidden: int, width: int) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(inputs, hidden), nn.Linear(hidden, width)
        self.skip = nn.Linear(inputs, width, bias=False)

    def forward(self, summaries: Tensor, drop: float = 0) -> Tensor:
        x = dropout(summaries, drop)
        return F.normalize(self.skip(x) + self.down(dropout(F.gelu(self.up(x)), 2 * drop / (1 + drop))))


def _normalised(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])
