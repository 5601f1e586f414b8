"""The default painter's settings and its two stages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from PIL.Image import Image
from torch import Tensor
from torch.optim import Adam

from tuli.embedding.terms import Bags, learn_terms
from tuli.layers.critic import Critic, Views
from tuli.layers.losses import spectrum_loss
from tuli.painters.base import Noise, Painter
from tuli.painters.flow.codes import make_codes
from tuli.painters.flow.decoder import Decoder
from tuli.painters.flow.flow import Flow
from tuli.text.vocabulary import Vocabulary
from tuli.training.batches import evenly
from tuli.training.muon import muon_and_adam
from tuli.training.part import Material
from tuli.training.stage import Stage, Terms, Turns
from tuli.vision.squares import squares


@dataclass
class FlowSettings:
    size: int = 64
    content_code: int = 32
    colour_code: int = 16
    layout_code: int = 48
    code_noise: float = 0.15
    flow_width: int = 256
    flow_layers: int = 3
    flow_rate: float = 3e-3
    guidance: float = 2.0
    width: int = 48
    batch: int = 16
    rate: float = 2e-3
    critic_rate: float = 2e-3
    pixel_weight: float = 8.0
    feature_weight: float = 4.0
    spectrum_weight: float = 2.0

    @property
    def code_sizes(self) -> tuple[int, int, int]:
        return self.content_code, self.colour_code, self.layout_code


class FlowPainter(Painter):
    Settings = FlowSettings

    def __init__(self, settings: FlowSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.code = sum(settings.code_sizes)
        self.flow = Flow(len(vocabulary), self.code, settings.flow_width, settings.flow_layers)
        self.decoder = Decoder(self.code, settings.width)

    @classmethod
    def create(cls, material: Material, **chosen: Any) -> Self:
        return cls(FlowSettings(**chosen), learn_terms(caption.text for caption in material.train.captions))

    def stages(self, material: Material) -> list[Stage]:
        pixels = squares(material.train.features.photos, self.settings.size)
        codes = make_codes(material.train.features, pixels, self.settings.code_sizes).to(material.device)
        return [LearnFlow(self, material, codes), LearnDecoder(self, material, codes, pixels)]

    def paint(self, prompts: Sequence[str], noise: Noise, guidance: float | None) -> Tensor:
        text = self.flow.text(Bags(prompts, self.vocabulary))
        codes = self.flow.sample(noise(self.code), text, self.settings.guidance if guidance is None else guidance)
        return self.decoder(codes, noise)


class LearnFlow(Stage):
    title = "Learning what to draw"
    share = 0.15
    BATCH = 512

    def __init__(self, painter: FlowPainter, material: Material, codes: Tensor) -> None:
        self.painter, self.material, self.codes, self.network = painter, material, codes, painter.flow
        self.enough = 300 + len(codes) // 4

    def prepare(self) -> Turns:
        self.bags = Bags([caption.text for caption in self.material.train.captions], self.painter.vocabulary)
        return [muon_and_adam(self.painter.flow, self.painter.flow.blocks, self.painter.settings.flow_rate, 0.05)]

    def losses(self, step: int) -> Iterator[Terms]:
        train, batch = self.material.train, torch.randint(len(self.codes), (self.BATCH,)).numpy()
        text = self.painter.flow.text(self.bags, train.pick_captions(batch % len(train)), drop=0.2)
        yield {"loss": self.painter.flow.loss(self.codes[batch], text)}


class LearnDecoder(Stage):
    title = "Learning to draw"
    share = 1.85
    averaged = 0.05
    SHIFT = 4  # pixels

    def __init__(self, painter: FlowPainter, material: Material, codes: Tensor, pixels: Any) -> None:
        self.painter, self.material, self.codes, self.pixels = painter, material, codes, pixels
        self.network, self.settings = painter.decoder, painter.settings
        self.enough = 1500 + 5 * len(codes)

    def prepare(self) -> Turns:
        self.views = Views(self._real(evenly(len(self.codes), 256)))
        self.critic = Critic(self.painter.code).to(self.material.device)
        pairs = (self.critic, self.settings.critic_rate), (self.network, self.settings.rate)
        return [[Adam(network.parameters(), rate, (0.0, 0.99), fused=True)] for network, rate in pairs]

    def rate(self, done: float) -> float:
        return min(1, 0.1 + 2 * (1 - done))

    def losses(self, step: int) -> Iterator[Terms]:
        batch = torch.randint(len(self.codes), (self.settings.batch,)).numpy()
        codes, real = self._noisy_codes(batch), self._real(batch)
        drawn = self.network(codes)
        # Both move alike, so that the critic cannot learn where on its grid the decoder's flaws lie.
        left, top = torch.randint(-self.SHIFT, self.SHIFT + 1, (2,)).tolist()
        drawn_views, real_views = (self.views(F.pad(x, (left, -left, top, -top), "reflect")) for x in (drawn, real))
        yield {"critic": self.critic.own_loss(drawn_views, real_views, codes)}
        # The rebuilding terms are pooled: the code settles the layout, and the critic settles the detail.
        maps = zip(drawn_views[1:], real_views[1:], strict=True)
        features = torch.stack([F.adaptive_avg_pool2d(ours - theirs, 2).float().abs().mean() for ours, theirs in maps])
        yield {
            "adversarial": self.critic.painter_loss(drawn_views, codes),
            "pixels": self.settings.pixel_weight * F.avg_pool2d(drawn - real, 4).abs().mean(),
            "features": self.settings.feature_weight * features.sum(),
            "spectrum": self.settings.spectrum_weight * spectrum_loss(drawn, real),
        }

    def settle(self) -> None:
        batches = [self._noisy_codes(batch) for batch in torch.randint(len(self.codes), (4, 64)).numpy()]
        torch.optim.swa_utils.update_bn(batches, self.network)

    def preview(self) -> list[tuple[str, Image]]:
        return self.painter.preview(self.material)

    def _noisy_codes(self, batch: np.ndarray) -> Tensor:
        codes = self.codes[batch]
        return codes + self.settings.code_noise * torch.randn_like(codes)

    def _real(self, batch: np.ndarray) -> Tensor:
        mirrored, photos = np.divmod(batch, len(self.pixels))
        pixels = self.pixels[photos]
        pixels[mirrored == 1] = pixels[mirrored == 1, :, ::-1]
        return torch.from_numpy(pixels).to(self.material.device).permute(0, 3, 1, 2) / 127.5 - 1
