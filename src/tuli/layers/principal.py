"""Principal components."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Principal(nn.Module):
    """The first principal components, half whitened: the large ones still lead, and the small ones are not lost."""

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.mean, self.axes = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.zeros(width, count))

    def fit(self, rows: Tensor) -> None:
        self.mean.copy_(rows.mean(0))
        rows, count = rows - self.mean, self.axes.shape[1]
        axes = torch.svd_lowrank(rows, min(count, *rows.shape), niter=4)[2]
        axes = F.pad(axes, (0, count - axes.shape[1]))  # a few photos have only a few
        variances = (rows @ axes).square().mean(0)
        scale = variances.clamp(min=1e-6) ** 0.25 * variances.sqrt().mean().sqrt().clamp(min=0.1)
        self.axes.copy_(axes * (variances > 1e-6) / scale)

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) @ self.axes
