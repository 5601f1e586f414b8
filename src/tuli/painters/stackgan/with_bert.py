"""StackGAN on the sentence vectors of a fine-tuned BERT."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import regex
import torch
from torch import Tensor

from tuli.painters.gan.painter import Lessons
from tuli.painters.gan.text import learn_words
from tuli.painters.stackgan.bert import FILES, TOKENS_AT_ONCE, BertText, TuneBert, describe
from tuli.painters.stackgan.generators import StackSettings
from tuli.painters.stackgan.painter import StackGan
from tuli.progress import track
from tuli.text.vocabulary import Vocabulary
from tuli.training.batches import Batches
from tuli.training.part import LEARNT, PAPER, Material, Part
from tuli.training.stage import Stage
from tuli.vision.hub import fetch

# The English one, and the one for captions that it cannot spell: it drops accents and Bangla's vowel signs.
BERTS = {
    PAPER: ("google-bert/bert-base-uncased", "google-bert/bert-base-multilingual-cased"),
    "budget": ("distilbert/distilbert-base-uncased", "distilbert/distilbert-base-multilingual-cased"),
}
_BEYOND_ENGLISH = regex.compile(r"[[\p{L}\p{M}]--[a-zA-Z]]", regex.V1)
ENCODING_SHARE = 0.12  # of the budget
GFLOP_A_PIECE = 0.085  # in DistilBERT


@dataclass
class BertSettings(StackSettings):
    bert: str = ""  # a name on Hugging Face, or a folder; by default chosen by the captions' script
    bert_layers: int = 2  # how many are tuned, from the top
    bert_batch: int = 32
    bert_rate: float = 1e-4
    captions: int = 1_000_000  # at most this many are encoded and drawn from
    network: dict[str, Any] = field(default_factory=dict, metadata=LEARNT)


class StackGanBert(StackGan):
    """Its vocabulary is BERT's word pieces in their order, and then the captions' other words."""

    Settings = BertSettings
    takes_word_vectors = False
    text: BertText
    _lessons: Lessons | None = None

    def make_text(self) -> BertText:
        return BertText(self.settings.network, self.vocabulary.tokens[1:])

    @classmethod
    def create(cls, material: Material, **chosen: Any) -> Self:
        texts, preset = [caption.text for caption in material.train.captions], chosen.get("preset", "budget")
        is_foreign = np.mean([bool(_BEYOND_ENGLISH.search(text)) for text in texts]) > 0.05
        chosen = cls.fitted(material, chosen) | {"bert": chosen.get("bert") or BERTS[preset][int(is_foreign)]}
        folder = fetch(chosen["bert"], files=FILES)
        chosen["bert"] = folder.resolve().name if folder == Path(chosen["bert"]) else chosen["bert"]  # never a path
        network, pieces = describe(folder)
        chosen["text_width"] = network.get("hidden_size") or network["dim"]
        if preset == PAPER:
            chosen = {"bert_layers": 12, "bert_rate": 5e-5} | chosen
        vocabulary = Vocabulary([*pieces, *learn_words(material).tokens])
        painter = cls(BertSettings(**chosen, network=network), vocabulary)
        painter.text.load_pretrained(folder)
        if preset != PAPER and "captions" not in chosen:
            cost = GFLOP_A_PIECE * painter.text.split(texts[:: 1 + len(texts) // 500]).lengths.mean()
            painter.settings.captions = max(round(ENCODING_SHARE * material.effort / cost), 64)
        return painter

    @classmethod
    def create_like(cls, old: Part, material: Material, **chosen: Any) -> Self:
        vocabulary = Vocabulary([*old.vocabulary.tokens, *learn_words(material).tokens])
        return cls(BertSettings(**chosen, network=old.settings.network), vocabulary)

    def stages(self, material: Material) -> list[Stage]:
        self._lessons = None
        return super().stages(material)

    def text_stage(self, material: Material) -> Stage:
        return TuneBert(self.text, material, self.settings)

    def lessons(self, material: Material) -> Lessons:
        self._lessons = self._lessons or self._encoded(material)  # both stages learn from the same
        return self._lessons

    def read(self, prompt: str) -> Tensor:
        return self.text(self.text.split([prompt]), np.arange(1))[0]

    def _encoded(self, material: Material) -> Lessons:
        """Every photo's first caption, then every photo's second, and so on while they may be afforded."""
        counts = np.array([len(example.captions) for example in material.train.examples])
        owners = np.arange(len(counts)).repeat(counts)
        turns = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        chance = np.random.default_rng(material.seed).random(len(owners))
        kept = np.sort((turns + chance).argsort()[: self.settings.captions])
        texts = self.text.split([material.train.captions[number].text for number in kept])
        vectors = torch.empty(len(kept), 1, self.settings.text_width, dtype=torch.half, device=self.device)
        batches = Batches(texts.lengths, TOKENS_AT_ONCE, seed=0).epoch(0)
        for batch in track(batches, "Encoding captions", len(batches)):
            vectors[batch] = self.text(texts, batch).half()
        counts = np.bincount(owners[kept], minlength=len(counts))
        firsts = counts.cumsum() - counts

        def pick(photos: np.ndarray) -> Tensor:
            return vectors[firsts[photos] + torch.randint(2**31, photos.shape).numpy() % counts[photos]].float()

        return Lessons(counts.nonzero()[0], pick)
