"""Captions packed end to end, so that a photo is read once for all of its captions and little is padded."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

ROW_TOKENS = 80  # attention grows with the square of this


class Packed(NamedTuple):
    """Each (rows, length). A target of 0 is padding or an unknown word, and is not learnt."""

    tokens: Tensor
    positions: Tensor
    targets: Tensor
    captions: Tensor  # the number of each token's caption, counted over all photos


class PackedRows:
    """Rows of whole captions. All of a row's captions belong to one photo, which may have several rows."""

    def __init__(self, captions: Sequence[Sequence[list[int]]]) -> None:
        photos, lengths = [], list[int]()
        tokens, positions, targets, numbers = [0], [0], [0], [-1]  # the first entry pads
        for photo, own in enumerate(captions):
            sizes = [len(caption) - 1 for caption in own]
            full = sum(sizes) / max(round(sum(sizes) / ROW_TOKENS), 1)
            for number, (caption, size) in enumerate(zip(own, sizes, strict=True)):
                if number == 0 or lengths[-1] + size / 2 > full:
                    photos.append(photo)
                    lengths.append(0)
                lengths[-1] += size
                tokens += caption[:-1]
                positions += range(size)
                targets += caption[1:]
                numbers += [numbers[-1] + 1] * size
        self.photos, self.lengths = np.array(photos, dtype=np.int64), np.array(lengths, dtype=np.int64)
        self._starts = 1 + self.lengths.cumsum() - self.lengths
        self._columns = np.array([tokens, positions, targets, numbers], dtype=np.int32)

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, rows: np.ndarray, device: torch.device) -> Packed:
        # Few distinct shapes, since the CPU's kernels are compiled and kept for each.
        along = np.arange(-(-self.lengths[rows].max() // 4) * 4)
        index = np.where(along < self.lengths[rows, None], self._starts[rows, None] + along, 0)
        return Packed(*torch.from_numpy(self._columns[:, index]).to(device, torch.int64))
