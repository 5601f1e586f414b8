"""3x3 convolutions in a quarter of the multiplications, by Winograd's F(4x4, 3x3) (Lavin and Gray, 2016).

VGG is little else, and PyTorch has no such kernel for a CPU.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

TILE, REACH = 4, 6  # the side of a tile of outputs, and of the inputs that it depends on


def _transforms() -> list[Tensor]:
    """Of inputs, kernels and products. Toom and Cook's method: multiply two polynomials at a few points."""
    points = torch.tensor([0, 1, -1, 2, -0.5], dtype=torch.double)

    def values(terms: int) -> Tensor:  # the last row is the point at infinity
        return torch.cat([torch.vander(points, terms, increasing=True), torch.eye(terms)[-1:]])

    along_one_side = values(REACH).inverse().T.contiguous(), values(3), values(TILE).T.contiguous()
    return [torch.kron(each, each).float() for each in along_one_side]


def hasten(layers: nn.Sequential) -> None:
    """Swaps the convolutions that gain by it. In narrow ones, the transforms cost more than they save."""
    for number, layer in enumerate(layers):
        if isinstance(layer, nn.Conv2d) and layer.in_channels >= 128:
            layers[number] = Winograd(layer)


class Winograd(nn.Module):
    """A frozen convolution with a stride and padding of 1."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.spread, widen, self.gather = _transforms()
        self.kernels = torch.einsum("pk,oik->pio", widen, convolution.weight.flatten(2)).contiguous()
        self.bias = convolution.get_parameter("bias")

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[2:]
        padded = F.pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1 + -width % TILE, 1, 1 + -height % TILE))
        tiles = padded.unfold(1, REACH, TILE).unfold(2, REACH, TILE).permute(4, 5, 0, 1, 2, 3)
        spread = (self.spread @ tiles.reshape(REACH**2, -1)).view(REACH**2, -1, x.shape[1])
        out = (self.gather @ (spread @ self.kernels).flatten(1)).view(TILE, TILE, *tiles.shape[2:5], -1)
        out = out.permute(2, 3, 0, 4, 1, 5).flatten(3, 4).flatten(1, 2).add_(self.bias)
        return out[:, :height, :width].permute(0, 3, 1, 2)
