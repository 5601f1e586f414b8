"""The network that judges pictures. Nothing in tuli is trained through it."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F

from tuli.data.photo import Photo, PhotoError
from tuli.metrics.captions import signed
from tuli.vision.hub import fetch, revision_of
from tuli.vision.parallel import each_photo, in_batches
from tuli.vision.plain import timm_network
from tuli.vision.squares import square
from tuli.vision.store import Store

JUDGE = "timm/inception_v3.tv_in1k"
SIDE, WIDTH, CLASSES = 299, 2048, 1000
BATCH = 8


class Judged(NamedTuple):
    features: np.ndarray  # (pictures, WIDTH)
    logits: np.ndarray  # (pictures, CLASSES)


class Judge:
    """Sees each picture as its centre square at `size` pixels, so that real photos are no sharper than drawn ones."""

    def __init__(self, size: int, device: torch.device) -> None:
        self.size, self._device, self._revision = size, device, revision_of(JUDGE)
        self._store = Store(f"judge-{self._revision}-{size}px", (np.float32, (WIDTH + CLASSES,)))

    def __call__(self, photos: Sequence[Photo], title: str, *, skip_unreadable: bool = False) -> Judged:
        values = self._store.rows(photos, self._compute, title, skip_unreadable=skip_unreadable)[:].astype(np.float64)
        return Judged(values[:, :WIDTH], values[:, WIDTH:])

    def signature(self, drawn: int, real: int) -> str:
        return f"judge:{JUDGE}@{self._revision[:7]}|size:{self.size}|samples:{drawn}|real:{real}|{signed()}"

    @cached_property
    def _network(self) -> Any:
        return timm_network(fetch(JUDGE)).to(self._device, memory_format=torch.channels_last)

    def _compute(self, photos: list[Photo]) -> Iterator[np.ndarray | PhotoError]:
        return in_batches(self._look, each_photo(partial(square, side=self.size), photos), BATCH)

    def _look(self, pixels: list[np.ndarray]) -> np.ndarray:
        x = torch.from_numpy(np.stack(pixels)).to(self._device).permute(0, 3, 1, 2) / 127.5 - 1
        features = self._network.forward_features(F.interpolate(x, SIDE, mode="bilinear")).mean((2, 3))
        return torch.cat([features, self._network.fc(features)], 1).cpu().numpy()
