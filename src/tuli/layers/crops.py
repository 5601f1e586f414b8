"""Squares cut from pictures, for critics that see only 64 pixels."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

SIDE = 64


def zooms_for(size: int) -> list[int]:
    """A crop of 64 pixels has no more detail when magnified, but it shows flaws that are otherwise too fine to see."""
    return [1, 2, 4] if size == 4 * SIDE else [1, 2]


def random_corners(count: int, whole: int, side: int) -> np.ndarray:
    """Crops are often pushed against an edge, which few of them would otherwise show."""
    beyond = whole // 16
    return torch.randint(-beyond, whole - side + beyond + 1, (count, 2)).numpy().clip(0, whole - side)


def cropped(maps: Tensor, corners: np.ndarray, side: int) -> Tensor:
    """A square of each, from its own (top, left)."""
    rows = zip(maps.permute(0, 2, 3, 1), corners.tolist(), strict=True)
    return torch.stack([each[y : y + side, x : x + side] for each, (y, x) in rows]).permute(0, 3, 1, 2)


def scaled(crops: Tensor) -> Tensor:
    if crops.shape[2] == SIDE:
        return crops
    shrinks = crops.shape[2] > SIDE  # which a CPU cannot do in bfloat16
    return F.interpolate(crops.float(), SIDE, mode="bicubic" if shrinks else "bilinear", antialias=shrinks)
