"""The decoder learns to rebuild photos from their codes, against one critic for each scale."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Adam

from tuli.layers.critic import Critic, Views, shifted
from tuli.layers.crops import SIDE, cropped, random_corners, scaled, zooms_for
from tuli.layers.losses import spectrum_loss
from tuli.painters.flow.decoder import CELLS, Canvas
from tuli.painters.stage import PaintingStage, as_pictures, mirrored
from tuli.training.batches import evenly
from tuli.training.part import Material
from tuli.training.stage import Terms, Turns
from tuli.vision.squares import squares

if TYPE_CHECKING:
    from tuli.painters.flow.painter import FlowPainter

MOST_SHARP_PHOTOS = 8192  # 1.6 GB of cache at 256 pixels
FAITHFULNESS = 4  # the weight on detail that strays from the sketch


class LearnDecoder(PaintingStage):
    """Every critic sees 64 pixels: the whole picture, or a crop that is magnified two or four times.

    A step therefore costs about the same at every size.
    """

    title = "Learning to draw"
    share = 1.85
    averaged = 0.12

    def __init__(self, painter: FlowPainter, material: Material, codes: Tensor) -> None:
        super().__init__(painter, material, SIDE)
        self.codes, self.decoder, self.network = codes, painter.decoder, painter.decoder
        self.enough = (1500 + 5 * len(codes)) * (1 + len(self.decoder.details))
        self.zooms = zooms_for(self.settings.size)
        closer = max(round(self.settings.batch * (0.3 if len(self.zooms) > 2 else 0.4)), 1)
        self.counts = [max(self.settings.batch - closer * len(self.zooms[1:]), 1), *[closer] * len(self.zooms[1:])]

    def prepare(self) -> Turns:
        photos = self.material.train.features.photos
        self.sharp = evenly(len(photos), MOST_SHARP_PHOTOS if self.decoder.details else len(photos))
        self.sharp_pixels = squares([photos[n] for n in self.sharp], self.settings.size, together=True)
        self.views = Views(self.real(evenly(len(self.codes), 256)))
        self.critics = [Critic(self.codes.shape[1]).to(self.material.device) for _ in self.zooms]
        self.aides = [nn.ModuleList(self.critics)]
        pairs = (self.aides[0], self.settings.critic_rate), (self.network, self.settings.rate)
        return [[Adam(network.parameters(), rate, (0.0, 0.99), fused=True)] for network, rate in pairs]

    def losses(self, step: int) -> Iterator[Terms]:
        settings, whole = self.settings, self.counts[0]
        sharp = torch.randint(2 * len(self.sharp), (sum(self.counts[1:]),)).numpy()
        of_sharp = self.sharp[sharp % len(self.sharp)] + len(self.pixels) * (sharp // len(self.sharp))
        batch = np.concatenate([torch.randint(len(self.codes), (whole,)).numpy(), of_sharp])
        codes, photos = self._noisy_codes(batch), self.real(batch)
        canvas = self.decoder.sketch(codes)
        sketches = canvas.pixels.tanh()
        # The rebuilding terms are pooled: the code settles the layout, and the critics settle the detail.
        terms = {"pixels": settings.pixel_weight * F.avg_pool2d(sketches - photos, 4).abs().mean()}
        drawn, real = [sketches[:whole]], [photos[:whole]]
        parts = zip(*(each[whole:].split(self.counts[1:]) for each in canvas), strict=True)
        for zoom, part, numbers in zip(self.zooms[1:], parts, np.split(sharp, len(self.zooms) - 1), strict=True):
            corners = random_corners(len(numbers), CELLS, CELLS // zoom)
            close, strayed = self._close_up(Canvas(*part), corners, zoom)
            drawn, real = [*drawn, close], [*real, self._real_close_up(numbers, corners, zoom)]
            terms["pixels"] = terms["pixels"] + FAITHFULNESS * strayed
        spectra = (
            map(spectrum_loss, drawn, real, strict=True) if self.decoder.details else [spectrum_loss(sketches, photos)]
        )
        terms["spectrum"] = settings.spectrum_weight * _mean(list(spectra))

        ours, theirs = (self._by_scale(each) for each in shifted(torch.cat(drawn), torch.cat(real)))
        scales = list(zip(self.critics, ours, theirs, codes.split(self.counts), strict=True))
        yield {"critic": _mean([critic.own_loss(fake, true, own, own) for critic, fake, true, own in scales])}
        gaps = [_feature_gap(*each) for each in zip(ours, theirs, self.zooms, strict=True)]
        adversarial = _mean([critic.painter_loss(views, own) for critic, views, _, own in scales])
        yield {"adversarial": adversarial, "features": settings.feature_weight * _mean(gaps)} | terms

    def settle(self) -> None:
        self.renew_statistics(lambda: self.decoder.sketch(self._noisy_codes(torch.randint(len(self.codes), (64,)))))

    def _close_up(self, canvas: Canvas, corners: np.ndarray, zoom: int) -> tuple[Tensor, Tensor | float]:
        """Only the crops are drawn in detail. Also gives how far they stray from their sketches."""
        if not self.decoder.details:
            return scaled(cropped(canvas.pixels, 2 * corners, SIDE // zoom).tanh()), 0
        cells = CELLS // zoom + 2  # with a margin, since the convolutions reach beyond the crop
        outer = (corners - 1).clip(0, CELLS - cells)
        sketch = canvas._replace(
            maps=cropped(canvas.maps, outer, cells), pixels=cropped(canvas.pixels, 2 * outer, 2 * cells)
        )
        pixels = self.decoder.refine(sketch, zoom)
        strayed = F.avg_pool2d(F.avg_pool2d(pixels, zoom).tanh() - sketch.pixels.tanh(), 2).abs().mean()
        return cropped(pixels, (corners - outer) * 2 * zoom, SIDE).tanh(), strayed

    def _real_close_up(self, numbers: np.ndarray, corners: np.ndarray, zoom: int) -> Tensor:
        size, pixels = self.settings.size, torch.from_numpy(mirrored(self.sharp_pixels, numbers))
        crops = cropped(pixels.permute(0, 3, 1, 2), corners * size // CELLS, size // zoom)
        return scaled(as_pictures(crops, self.material.device))

    def _by_scale(self, pictures: Tensor) -> list[tuple[Tensor, ...]]:
        return list(zip(*(view.split(self.counts) for view in self.views(pictures)), strict=True))

    def _noisy_codes(self, batch: np.ndarray | Tensor) -> Tensor:
        codes = self.codes[batch]
        return codes + self.settings.code_noise * torch.randn_like(codes)


def _feature_gap(drawn: tuple[Tensor, ...], real: tuple[Tensor, ...], zoom: int) -> Tensor:
    """The code says little of where things lie within the closest crops, so those are pooled whole and count half."""
    cells = 1 if zoom > 2 else 2
    pairs = zip(drawn[1:], real[1:], strict=True)
    return torch.stack([F.adaptive_avg_pool2d(a - b, cells).float().abs().mean() for a, b in pairs]).sum() * cells / 2


def _mean(terms: list[Tensor]) -> Tensor:
    return torch.stack(terms).mean()
