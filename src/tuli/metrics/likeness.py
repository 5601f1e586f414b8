"""How alike pictures are, pixel by pixel: variety, and copies of training photos."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL.Image import Image
from torch import Tensor

SIDE = 32


class Neighbours(NamedTuple):
    nearest: np.ndarray  # for each picture, the number of a training photo
    closeness: np.ndarray  # the distance to that one, as a share of the distance to the third nearest

    @property
    def copies(self) -> np.ndarray:
        """Being near is not enough, since a flat picture is near to many photos."""
        return self.closeness < 0.5


def thumbnails(pixels: np.ndarray | Sequence[Image]) -> Tensor:
    """uint8 (pictures, side, side, 3) -> (pictures, 3, SIDE, SIDE), around 0."""
    batches = (torch.from_numpy(np.array(pixels[start : start + 64])) for start in range(0, len(pixels), 64))
    return torch.cat([F.adaptive_avg_pool2d(each.permute(0, 3, 1, 2).float(), SIDE) for each in batches]) / 127.5 - 1


def neighbours(pictures: Tensor, training: Iterable[Tensor]) -> Neighbours:
    """Takes the training photos' thumbnails in batches. A photo's mirror image counts as that photo."""
    both = torch.stack([pictures, pictures.flip(3)]).flatten(2)
    distances, numbers = torch.full((len(pictures), 3), torch.inf), torch.zeros(len(pictures), 3, dtype=torch.long)
    searched = 0
    for batch in training:
        new = torch.arange(searched, searched := searched + len(batch)).expand(len(pictures), -1)
        distances, kept = torch.cat([distances, torch.cdist(both, batch.flatten(1)).amin(0)], 1).topk(3, largest=False)
        numbers = torch.cat([numbers, new], 1).gather(1, kept)
    return Neighbours(numbers[:, 0].numpy(), (distances[:, 0] / distances[:, 2].clamp(min=1e-6)).numpy())


def spreads(first: Tensor, second: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """For each prompt, how far its first picture is from its second, and from the other prompts' second ones."""
    a, b = first.flatten(1), second.flatten(1)
    own, to_all = (a - b).norm(dim=1), torch.cat([torch.cdist(rows, b).sum(1) for rows in a.split(1024)])
    return own.numpy(), ((to_all - own) / (len(b) - 1)).numpy()
