"""From a code to a picture."""

from collections.abc import Callable
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.layers.devices import channels_last

SIDE, STYLE, NOISE = 64, 256, 32


class Layer(nn.Module):
    """A convolution whose channels the code scales and shifts."""

    def __init__(self, before: int, after: int, doubling: bool) -> None:
        super().__init__()
        self.convolution = (
            nn.ConvTranspose2d(before, after, 4, 2, 1, bias=False)
            if doubling
            else nn.Conv2d(before, after, 3, padding=1, bias=False)
        )
        self.norm, self.modulation = nn.BatchNorm2d(after, affine=False), nn.Linear(STYLE, 2 * after)
        nn.init.zeros_(self.modulation.weight)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        gain, shift = self.modulation(style)[..., None, None].chunk(2, 1)
        return F.leaky_relu(torch.addcmul(shift, self.norm(self.convolution(x)), 1 + gain), 0.2)


class Decoder(nn.Module):
    def __init__(self, code: int, width: int) -> None:
        """`width` is the number of channels at 32 pixels."""
        super().__init__()
        widths = [4 * width, 3 * width, 2 * width, width]  # at 4, 8, 16 and 32 pixels
        self.style, self.start = nn.Linear(code + NOISE, STYLE), nn.Linear(code + NOISE, 16 * widths[0])
        self.layers = nn.ModuleList([*(Layer(*pair, True) for pair in pairwise(widths)), Layer(width, width, False)])
        self.colour = nn.Conv2d(width, 12, 3, padding=1)
        channels_last(self)

    def forward(self, codes: Tensor, noise: Callable[..., Tensor] | None = None) -> Tensor:
        """(batch, code) -> (batch, 3, 64, 64) from -1 to 1."""
        drawn = noise(NOISE) if noise else torch.randn(len(codes), NOISE, device=codes.device)
        inputs = torch.cat([codes, 0.5 * drawn], 1)
        style = F.leaky_relu(self.style(inputs), 0.2)
        x = F.leaky_relu(self.start(inputs), 0.2).view(len(codes), 4, 4, -1).permute(0, 3, 1, 2)
        for layer in self.layers:
            x = layer(x, style)
        return F.pixel_shuffle(self.colour(x), 2).tanh()
