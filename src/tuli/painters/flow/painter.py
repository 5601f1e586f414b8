"""The default painter's settings, and the stage that trains its flow."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from tuli.embedding.terms import Bags, learn_terms
from tuli.layers.crops import SIDE
from tuli.painters.base import Noise, Painter
from tuli.painters.flow.codes import Coder
from tuli.painters.flow.decoder import Decoder
from tuli.painters.flow.flow import Flow
from tuli.painters.flow.learn_decoder import LearnDecoder
from tuli.text.vocabulary import Vocabulary
from tuli.training.batches import evenly
from tuli.training.muon import muon_and_adam
from tuli.training.part import LEARNT, Material
from tuli.training.stage import Stage, Terms, Turns

GFLOP_A_STEP = 30
# The least effort that does justice to a size: about 8 and 16 minutes on two cores.
EFFORT_FOR = {128: 60_000, 256: 120_000}
AMPLE, WIDTHS = 80_000, (48, 64, 96, 160)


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
    sizes = (64, 128, 256)

    def __init__(self, settings: FlowSettings, vocabulary: Vocabulary) -> None:
        super().__init__(settings, vocabulary)
        self.code = sum(settings.code_sizes)
        self.coder = Coder(settings.whole_width, settings.code_sizes)
        self.flow = Flow(len(vocabulary), self.code, settings.flow_width, settings.flow_layers)
        self.decoder = Decoder(self.code, settings.width, settings.size)

    @classmethod
    def create(cls, material: Material, **chosen: Any) -> Self:
        effort, doublings = material.effort_at(GFLOP_A_STEP), material.doublings
        usual = {"width": WIDTHS[doublings + (effort > AMPLE)], "batch": 16 * 2**doublings}
        usual["size"] = chosen.get("size") or _largest_size(material, effort)
        settings = FlowSettings(whole_width=material.backbone.whole_width, **usual | chosen)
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


def _largest_size(material: Material, effort: float) -> int:
    """Detail can be learnt only from photos that have it."""
    if not (affordable := [size for size, least in EFFORT_FOR.items() if effort >= least]):
        return SIDE
    photos = material.train.features.photos
    usual = np.median([min(photos[n].open(max(affordable)).size) for n in evenly(len(photos), 15)])
    return max((size for size in affordable if usual >= 0.85 * size), default=SIDE)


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
