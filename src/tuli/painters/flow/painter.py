"""The default painter's settings and its two stages."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim import Adam

from tuli.embedding.terms import Bags, learn_terms
from tuli.layers.critic import Critic, Views, shifted
from tuli.layers.losses import spectrum_loss
from tuli.painters.base import Noise, Painter
from tuli.painters.flow.codes import Coder
from tuli.painters.flow.decoder import SIDE, Decoder
from tuli.painters.flow.flow import Flow
from tuli.painters.stage import PaintingStage
from tuli.text.vocabulary import Vocabulary
from tuli.training.batches import evenly
from tuli.training.muon import muon_and_adam
from tuli.training.part import LEARNT, Material
from tuli.training.stage import Stage, Terms, Turns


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
    whole_width: int = field(default=0, metadata=LEARNT)

    @property
    def code_sizes(self) -> tuple[int, int, int]:
        return self.content_code, self.colour_code, self.layout_code


class FlowPainter(Painter):
    Settings = FlowSettings

    def __init__(self, settings: FlowSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.code = sum(settings.code_sizes)
        self.coder = Coder(settings.whole_width, settings.code_sizes)
        self.flow = Flow(len(vocabulary), self.code, settings.flow_width, settings.flow_layers)
        self.decoder = Decoder(self.code, settings.width)

    @classmethod
    def create(cls, material: Material, **chosen: Any) -> Self:
        settings = FlowSettings(whole_width=material.backbone.whole_width, **chosen)
        painter = cls(settings, learn_terms(caption.text for caption in material.train.captions))
        painter.coder.fit(material.train.features, material.squares(SIDE))
        return painter

    def stages(self, material: Material) -> list[Stage]:
        codes = self.coder(material.train.features, material.squares(SIDE))
        return [LearnFlow(self, material, codes), LearnDecoder(self, material, codes)]

    def read(self, prompt: str) -> Tensor:
        return self.flow.text(Bags([prompt], self.vocabulary))[0]

    def paint(self, texts: Tensor, noise: Noise, guidance: float | None) -> Tensor:
        codes = self.flow.sample(noise(self.code), texts, self.settings.guidance if guidance is None else guidance)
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


class LearnDecoder(PaintingStage):
    title = "Learning to draw"
    share = 1.85

    def __init__(self, painter: FlowPainter, material: Material, codes: Tensor) -> None:
        super().__init__(painter, material, SIDE)
        self.codes, self.network = codes, painter.decoder
        self.enough = 1500 + 5 * len(codes)

    def prepare(self) -> Turns:
        self.views = Views(self.real(evenly(len(self.codes), 256)))
        self.critic = Critic(self.codes.shape[1]).to(self.material.device)
        self.aides = [self.critic]
        pairs = (self.critic, self.settings.critic_rate), (self.network, self.settings.rate)
        return [[Adam(network.parameters(), rate, (0.0, 0.99), fused=True)] for network, rate in pairs]

    def losses(self, step: int) -> Iterator[Terms]:
        batch = torch.randint(len(self.codes), (self.settings.batch,)).numpy()
        codes, real = self._noisy_codes(batch), self.real(batch)
        drawn = self.network(codes)
        drawn_views, real_views = map(self.views, shifted(drawn, real))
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

    def _noisy_codes(self, batch: np.ndarray) -> Tensor:
        codes = self.codes[batch]
        return codes + self.settings.code_noise * torch.randn_like(codes)
