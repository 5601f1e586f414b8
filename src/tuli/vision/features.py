"""Each photo's one pass through a backbone, and the cache of what comes out."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from tuli import clock
from tuli.data.photo import Photo, PhotoError
from tuli.files import cores
from tuli.vision import vit
from tuli.vision.backbone import Backbone
from tuli.vision.colours import COLOURS, colours
from tuli.vision.int8 import Int8Vit
from tuli.vision.parallel import each_photo, in_batches
from tuli.vision.plain import PlainBackbone
from tuli.vision.store import Rows, Store
from tuli.vision.winograd import hasten

BATCH = 32
TITLE = "Looking at photos"
Record = tuple[np.ndarray, np.ndarray, np.ndarray]  # the fields of `Seen`, for one photo


class Seen(NamedTuple):
    """What a model gets to know of some photos."""

    tokens: Tensor  # (photos, 1 + grid², width): the whole photo, then its parts row by row
    colours: Tensor  # (photos, COLOURS)
    dense: Tensor  # (photos, dense width), which is 0 for most backbones

    @property
    def whole(self) -> Tensor:
        """The backbone's last word on each photo."""
        return self.dense if self.dense.shape[1] else self.tokens[:, 0]

    def take(self, index: Any) -> Seen:
        return Seen(*(each[index] for each in self))


class Features:
    """The features of some photos, read from the cache a batch at a time."""

    def __init__(self, rows: Rows, device: torch.device) -> None:
        self.photos, self._rows, self._device = rows.photos, rows, device
        self._held: list[Tensor] = []

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> Seen:
        return Seen(*(each.float() for each in ([each[index] for each in self._held] or self._read(index))))

    def hold(self, most_bytes: int) -> None:
        """Keeps them all on the device if they fit, since a GPU would otherwise wait for the disk."""
        if 0 < len(self) * self._rows[:1].nbytes <= most_bytes:
            batches = (self._read(slice(start, start + 1024)) for start in range(0, len(self), 1024))
            self._held = list(map(torch.cat, zip(*batches, strict=True)))

    def batches(self, size: int = 256) -> Iterator[Seen]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def _read(self, index: slice | Sequence[int] | np.ndarray) -> list[Tensor]:
        values = self._rows[index]
        return [torch.from_numpy(values[field]).to(self._device) for field in Seen._fields]


class Extractor:
    """Runs a backbone in the fastest way that a device offers."""

    def __init__(self, backbone: Backbone, device: torch.device) -> None:
        self.backbone, self.device = backbone, device
        self.fast = device.type == "cpu" and vit.supports(backbone.folder)
        precision = "int8" if self.fast else "float32"
        self.key = f"{backbone.identity}-{backbone.resolution}px-{precision}-grid{backbone.grid}"
        shapes = (1 + backbone.grid**2, backbone.width), (COLOURS,), (backbone.dense_width,)
        self.store = Store(self.key, [(name, "<f2", shape) for name, shape in zip(Seen._fields, shapes, strict=True)])

    def features(self, photos: Sequence[Photo], *, skip_unreadable: bool = False, quiet: bool = False) -> Features:
        rows = self.store.rows(photos, self.compute, None if quiet else TITLE, skip_unreadable=skip_unreadable)
        return Features(rows, self.device)

    def features_together(self, photos: Sequence[Photo]) -> Features:
        """Every process of the team does a share, and gets all."""
        return Features(self.store.rows_together(photos, self.compute, TITLE), self.device)

    def seconds_for(self, photos: Sequence[Photo]) -> float:
        """How long `features` would take, judged from a few of the photos that are not cached."""
        missing = self.store.lacking(photos, verify=False)
        if not missing:
            return 0
        few = cores() if self.fast else BATCH // 4
        list(self.compute(missing[:few]))  # loading and warming up
        sample = missing[:: -(-len(missing) // (4 * few))]
        began = clock.now()
        list(self.compute(sample))
        return (clock.now() - began) * len(missing) / len(sample)

    def compute(self, photos: list[Photo]) -> Iterator[Record | PhotoError]:
        """Past the cache."""
        if not self.fast:
            return in_batches(self._look_at_batch, each_photo(self._open, photos), BATCH)
        network = self._network

        def look(photo: Photo) -> Record:
            pixels, histogram = self._open(photo)
            return self._pool(network(pixels)), histogram, np.empty(0)

        return each_photo(look, photos)

    @cached_property
    def _network(self) -> Callable[[Any], Any]:
        return _load(self.backbone.folder, self.backbone.identity, self.fast, self.device)

    def _look_at_batch(self, opened: list[tuple[np.ndarray, np.ndarray]]) -> list[Record]:
        pixels, histograms = zip(*opened, strict=True)
        tokens, dense = self._network(torch.from_numpy(np.stack(pixels)).to(self.device))
        return list(zip(map(self._pool, tokens.cpu().numpy()), histograms, dense.cpu().numpy(), strict=True))

    def _open(self, photo: Photo) -> tuple[np.ndarray, np.ndarray]:
        # Squeezed rather than cropped: a caption may speak of anything in the frame.
        side = self.backbone.resolution
        image = photo.open(side).resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3)
        return np.asarray(image), colours(image)

    def _pool(self, tokens: np.ndarray) -> np.ndarray:
        if len(tokens) == 1 + self.backbone.grid**2:
            return tokens
        along = _averages(round((len(tokens) - 1) ** 0.5), self.backbone.grid)
        patches = tokens[1:].reshape(along.shape[1], along.shape[1], -1)
        # einsum stays on this thread, where a matrix product would start a second pool of them.
        pooled = np.einsum("bx,axd->abd", along, np.einsum("ay,yxd->axd", along, patches))
        return np.concatenate([tokens[:1], pooled.reshape(-1, tokens.shape[1])])


@lru_cache(maxsize=2)
def _load(folder: Path, identity: str, fast: bool, device: torch.device) -> Callable[[Any], Any]:
    if fast:
        return Int8Vit(folder, identity)
    plain = PlainBackbone(folder).to(device)
    if plain.is_vgg and device.type == "cpu":
        hasten(plain.network.features)
    return plain


@cache
def _averages(across: int, grid: int) -> np.ndarray:
    """(grid, across): the weight of each patch of a row in each cell."""
    return F.adaptive_avg_pool1d(torch.eye(across), grid).T.numpy().copy()
