"""Layers of the papers' generators and discriminators."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.layers.devices import channels_last
from tuli.painters.base import Noise

# The factor on a text that no KL term holds down. At full strength it drowns the noise, and each text gets one picture.
HUSHED = 0.15


class Augmentation(nn.Module):
    """StackGAN's conditioning augmentation: the text sets a Gaussian, from which the condition is drawn."""

    def __init__(self, text: int, condition: int) -> None:
        super().__init__()
        self.moments = nn.Linear(text, 2 * condition)

    def forward(self, sentences: Tensor, noise: Noise) -> tuple[Tensor, Tensor]:
        """The conditions, and their divergence from N(0, I)."""
        mean, log_variance = self.moments(sentences).float().chunk(2, 1)
        return mean + (log_variance / 2).exp() * noise(mean.shape[1]), divergence(mean, log_variance)


def divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL(N(mean, variance) ‖ N(0, I)), as a mean over the dimensions."""
    return (mean.square() + log_variance.exp() - 1 - log_variance).mean() / 2


class Enlarge(nn.ConvTranspose2d):
    """Nearest-neighbour doubling and then a 3x3 convolution, done as one transposed convolution at 4/9 the cost."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__(before, after, 3, bias=False)
        pairs = torch.tensor([[1.0, 0, 0], [1, 1, 0], [0, 1, 1], [0, 0, 1]])  # the taps that fall on the same pixel
        self.widen = nn.Buffer(torch.kron(pairs, pairs), persistent=False)

    def forward(self, x: Tensor) -> Tensor:  # type: ignore[override]
        kernel = self.widen @ self.weight.permute(0, 2, 3, 1).flatten(1, 2)
        return F.conv_transpose2d(x, kernel.unflatten(1, (4, 4)).permute(0, 3, 1, 2), stride=2, padding=1)


def halving(before: int, after: int) -> nn.Conv2d:
    return nn.Conv2d(before, after, 4, 2, 1, bias=False)


def convolution(before: int, after: int, kernel: int = 3) -> nn.Conv2d:
    return nn.Conv2d(before, after, kernel, padding=kernel // 2, bias=False)


def normed(layer: nn.Module, slope: float | None = 0) -> nn.Sequential:
    """A convolution, batch normalisation, and a ReLU with that leak unless it is None."""
    activation = [] if slope is None else [nn.LeakyReLU(slope, inplace=True) if slope else nn.ReLU(inplace=True)]
    return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), *activation)  # type: ignore[arg-type]


class Residual(nn.Module):
    def __init__(self, *layers: nn.Module, slope: float = 0) -> None:
        super().__init__()
        self.branch, self.slope = nn.Sequential(*layers), slope

    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu(x + self.branch(x), self.slope)


class Seed(nn.Module):
    """From a vector to the first map, of 4x4."""

    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(inputs, 16 * channels, bias=False), nn.BatchNorm2d(channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.linear(x).view(len(x), 4, 4, -1).permute(0, 3, 1, 2)).relu()


def joined(maps: Tensor, vectors: Tensor) -> Tensor:
    """Each vector tiled over its map, as further channels."""
    tiled = vectors.to(maps.dtype)[:, None, None].expand(-1, *maps.shape[2:], -1)
    return torch.cat([maps.permute(0, 2, 3, 1), tiled], 3).permute(0, 3, 1, 2)


def initialise(network: nn.Module) -> None:
    """DCGAN's starting weights."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.normal_(layer.weight, std=0.02)
    channels_last(network)
