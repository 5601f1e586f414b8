"""BERT as a text encoder, and its fine-tuning by masked language modelling (Algorithm 1)."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from tokenizers import BertWordPieceTokenizer
from torch import Tensor, nn
from torch.optim import AdamW

from tuli.errors import TuliError
from tuli.files import read_json
from tuli.training.batches import Batches, Ragged, evenly
from tuli.training.part import Material
from tuli.training.stage import Stage, Terms, Turns
from tuli.vision.plain import numbers_in

FILES = ("config.json", "model.safetensors", "vocab.txt", "tokenizer_config.json")
KINDS = {"bert": "Bert", "distilbert": "DistilBert"}
RENAMED = {
    r"\.gamma$": ".weight",  # the first checkpoints have TensorFlow's names
    r"\.beta$": ".bias",
    "^distilbert": "bert",
    "^(cls.predictions.transform.dense|vocab_transform)": "head.dense",
    "^(cls.predictions.transform.LayerNorm|vocab_layer_norm)": "head.norm",
    "^(cls.predictions|vocab_projector).bias": "head.bias",
}
LONGEST = 96  # word pieces; the rest of a text is not read
MASKED = 0.15
TOKENS_AT_ONCE = 1024


def describe(folder: Path) -> tuple[dict[str, Any], list[str]]:
    """All but the weights that is needed to build it again, and its word pieces."""
    config = read_json(folder / "config.json")
    if config.get("model_type") not in KINDS:
        raise TuliError(f"painter.bert must be a BERT or a DistilBERT, and {folder} is neither.")
    lowercase = read_json(folder / "tokenizer_config.json").get("do_lower_case", True)
    pieces = (folder / "vocab.txt").read_text(encoding="utf-8").removesuffix("\n").split("\n")
    return numbers_in(config) | {"model_type": config["model_type"], "lowercase": lowercase}, pieces


class Head(nn.Module):
    """Guesses masked pieces, by the same vectors that BERT reads them with."""

    def __init__(self, width: int, pieces: int) -> None:
        super().__init__()
        self.dense, self.norm = nn.Linear(width, width), nn.LayerNorm(width, eps=1e-12)
        self.bias = nn.Parameter(torch.zeros(pieces))

    def forward(self, states: Tensor, vectors: Tensor) -> Tensor:
        return F.linear(self.norm(F.gelu(self.dense(states))), vectors, self.bias)


class BertText(nn.Module):
    def __init__(self, description: dict[str, Any], pieces: Sequence[str]) -> None:
        super().__init__()
        import transformers

        kind = KINDS[description["model_type"]]
        config = getattr(transformers, f"{kind}Config")(**numbers_in(description))
        self.bert = getattr(transformers, f"{kind}ForMaskedLM")(config).base_model
        self.head = Head(config.hidden_size, config.vocab_size)
        self.centre = nn.Buffer(torch.zeros(config.hidden_size))
        numbers = {piece: number for number, piece in enumerate(pieces[: config.vocab_size])}
        self.tokenizer = BertWordPieceTokenizer(numbers, lowercase=description["lowercase"])
        self.tokenizer.enable_truncation(min(LONGEST, config.max_position_embeddings))

    def load_pretrained(self, folder: Path) -> None:
        weights = {}
        for name, value in load_file(folder / "model.safetensors").items():
            for theirs, ours in RENAMED.items():
                name = re.sub(theirs, ours, name)
            weights[name] = value
        if lacking := set(self.load_state_dict(weights, strict=False).missing_keys) - {"centre"}:
            raise TuliError(f"{folder} is not a BERT for masked language modelling: it has no {min(lacking)}.")

    @property
    def layers(self) -> nn.ModuleList:
        return (self.bert.encoder if hasattr(self.bert, "encoder") else self.bert.transformer).layer

    def split(self, texts: Sequence[str]) -> Ragged:
        return Ragged([each.ids for each in self.tokenizer.encode_batch(list(texts))])

    def padded(self, texts: Ragged, index: np.ndarray) -> tuple[Tensor, Tensor]:
        """The word pieces, and which of them are not padding."""
        tokens, lengths = (torch.from_numpy(each).to(self.centre.device) for each in texts.padded(index))
        return tokens, torch.arange(tokens.shape[1], device=tokens.device) < lengths[:, None]

    def means(self, texts: Ragged, index: np.ndarray) -> Tensor:
        """The mean of the last layer, (texts, width)."""
        tokens, written = self.padded(texts, index)
        states = self.bert(tokens, attention_mask=written).last_hidden_state.float()
        return (states * written[..., None]).sum(1) / written.sum(1, keepdim=True)

    def forward(self, texts: Ragged, index: np.ndarray) -> Tensor:
        """(texts, 1, width). All means lie close together, so they are centred and brought to a mean square of 1."""
        return F.rms_norm(self.means(texts, index) - self.centre, self.centre.shape)[:, None]


def masked(tokens: Tensor, maskable: Tensor, mask: int, pieces: int) -> tuple[Tensor, Tensor]:
    """BERT's own recipe: 15% of the pieces are to be guessed, and of those 80% are masked and 10% swapped."""
    draws = torch.rand(tokens.shape, device=tokens.device).masked_fill(~maskable, 1)
    asked = draws <= draws.min().clamp(min=MASKED)  # at least one
    swapped = torch.where(draws < 0.9 * MASKED, torch.randint_like(tokens, pieces), tokens)
    return torch.where(draws < 0.8 * MASKED, mask, swapped), asked


class TuneBert(Stage):
    title = "Tuning BERT"
    share = 0.2
    clip = 1.0

    def __init__(self, text: BertText, material: Material, settings: Any) -> None:
        self.text, self.material, self.settings = text, material, settings
        self.tuned = text.bert if settings.bert_layers >= len(text.layers) else text.layers[-settings.bert_layers :]
        self.network = nn.ModuleList([self.tuned, text.head])
        self.network.centre = text.centre
        self.enough = max(settings.text_epochs * len(material.train) / self.settings.bert_batch, 20)

    def prepare(self) -> Turns:
        self.text.bert.requires_grad_(False).eval()
        self.tuned.requires_grad_(True)
        self.captions = self.text.split([caption.text for caption in self.material.train.captions])
        lengths = self.captions.lengths
        self.batches = Batches(lengths, round(self.settings.bert_batch * lengths.mean()), self.material.seed)
        return [[AdamW(self.network.parameters(), self.settings.bert_rate, fused=True)]]

    def losses(self, step: int) -> Iterator[Terms]:
        tokens, written = self.text.padded(self.captions, self.batches.share(step)[0])
        inner = written & written.roll(-1, 1) & written.roll(1, 1)
        inner[:, [0, -1]] = False  # neither [CLS] nor [SEP]
        tokenizer = self.text.tokenizer
        inputs, asked = masked(tokens, inner, tokenizer.token_to_id("[MASK]"), tokenizer.get_vocab_size())
        states = self.text.bert(inputs, attention_mask=written).last_hidden_state
        guesses = self.text.head(states[asked], self.text.bert.get_input_embeddings().weight)
        yield {"loss": F.cross_entropy(guesses.float(), tokens[asked])}

    def settle(self) -> None:
        self.text.eval()
        self.text.centre.copy_(self.text.means(self.captions, evenly(len(self.captions.lengths), 64)).mean(0))
