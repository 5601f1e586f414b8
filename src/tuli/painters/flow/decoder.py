"""From a code to a picture."""

from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.layers.crops import SIDE
from tuli.layers.devices import channels_last
from tuli.painters.base import FreshNoise, Noise

STYLE, NOISE = 256, 32
CELLS = SIDE // 2  # the side of a sketch's maps


class Canvas(NamedTuple):
    maps: Tensor  # at half the side of the pixels
    pixels: Tensor  # before their tanh
    style: Tensor


class Modulation(nn.Linear):
    """The code scales and shifts each channel."""

    def __init__(self, channels: int) -> None:
        super().__init__(STYLE, 2 * channels)
        nn.init.zeros_(self.weight)

    def activate(self, x: Tensor, style: Tensor) -> Tensor:
        gain, shift = self(style)[..., None, None].chunk(2, 1)
        return F.leaky_relu(torch.addcmul(shift, x, 1 + gain), 0.2)


class Layer(nn.Module):
    def __init__(self, before: int, after: int, doubling: bool) -> None:
        super().__init__()
        self.convolution = (
            nn.ConvTranspose2d(before, after, 4, 2, 1, bias=False)
            if doubling
            else nn.Conv2d(before, after, 3, padding=1, bias=False)
        )
        self.norm, self.modulation = nn.BatchNorm2d(after, affine=False), Modulation(after)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        return self.modulation.activate(self.norm(self.convolution(x)), style)


class Detail(nn.Module):
    """Doubles a canvas and adds to it. It learns on crops, so it has no statistics that a crop would skew."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.from_maps, self.from_pixels = nn.Conv2d(before, after, 1), nn.Conv2d(3, after, 3, padding=1)
        self.grain = nn.Parameter(0.1 * torch.randn(after, 1, 1))
        self.convolution, self.modulation = nn.Conv2d(after, after, 3, padding=1), Modulation(after)
        self.colour = nn.Conv2d(after, 12, 3, padding=1, bias=False)
        nn.init.zeros_(self.colour.weight)

    def forward(self, canvas: Canvas, noise: Noise) -> Canvas:
        x = _doubled(self.from_maps(canvas.maps)) + self.from_pixels(canvas.pixels)
        x = F.leaky_relu(torch.addcmul(x, self.grain.to(x.dtype), noise(1, *x.shape[2:]).to(x.dtype)), 0.2)
        x = self.modulation.activate(self.convolution(x), canvas.style)
        return Canvas(x, _doubled(canvas.pixels) + F.pixel_shuffle(self.colour(x), 2) / 2, canvas.style)


class Decoder(nn.Module):
    def __init__(self, code: int, width: int, size: int) -> None:
        """`width` is the number of channels at 32 pixels."""
        super().__init__()
        widths = [4 * width, 3 * width, 2 * width, width]  # at 4, 8, 16 and 32 pixels
        self.style, self.start = nn.Linear(code + NOISE, STYLE), nn.Linear(code + NOISE, 16 * widths[0])
        self.layers = nn.ModuleList([*(Layer(*pair, True) for pair in pairwise(widths)), Layer(width, width, False)])
        self.colour = nn.Conv2d(width, 12, 3, padding=1)
        finer = [width, -(-width * 3 // 4), -(-width // 2)][: (size // SIDE).bit_length()]
        self.details = nn.ModuleList(Detail(*pair) for pair in pairwise(finer))
        channels_last(self)

    def forward(self, codes: Tensor, noise: Noise) -> Tensor:
        """(batch, code) -> (batch, 3, size, size) from -1 to 1."""
        return self.refine(self.sketch(codes, noise), 2 ** len(self.details), noise).tanh()

    def sketch(self, codes: Tensor, noise: Noise | None = None) -> Canvas:
        """At 64 pixels."""
        inputs = torch.cat([codes, 0.5 * (noise or FreshNoise(len(codes), codes.device))(NOISE)], 1)
        style = F.leaky_relu(self.style(inputs), 0.2)
        x = F.leaky_relu(self.start(inputs), 0.2).view(len(codes), 4, 4, -1).permute(0, 3, 1, 2)
        for layer in self.layers:
            x = layer(x, style)
        return Canvas(x, F.pixel_shuffle(self.colour(x), 2), style)

    def refine(self, canvas: Canvas, zoom: int, noise: Noise | None = None) -> Tensor:
        """The pixels of a sketch, or of a crop of one, at `zoom` times the side."""
        for detail in list(self.details)[: zoom.bit_length() - 1]:
            canvas = detail(canvas, noise or FreshNoise(len(canvas.maps), canvas.maps.device))
        return canvas.pixels


def _doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2, mode="bilinear")
