"""BERT as a text encoder, and its fine-tuning by masked language modelling (Algorithm 1)."""

from collections.abc import Callable, Iterator, Sequence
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
KINDS = ("bert", "distilbert")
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


def _with_head(description: dict[str, Any]) -> Any:
    import transformers

    name = {"bert": "Bert", "distilbert": "DistilBert"}[description["model_type"]]
    return getattr(transformers, f"{name}ForMaskedLM")(
        getattr(transformers, f"{name}Config")(**numbers_in(description))
    )


def pretrained(folder: Path, description: dict[str, Any]) -> Any:
    network = _with_head(description)
    weights = load_file(folder / "model.safetensors")
    # The first checkpoints have TensorFlow's names.
    renamed = {name.replace(".gamma", ".weight").replace(".beta", ".bias"): value for name, value in weights.items()}
    missing = network.load_state_dict(renamed, strict=False).missing_keys
    if lacking := [name for name in missing if not any(tied in name for tied in ("decoder", "vocab_projector"))]:
        raise TuliError(f"{folder} is not a BERT for masked language modelling: it has no {lacking[0]}.")
    return network


class BertText(nn.Module):
    def __init__(self, description: dict[str, Any], pieces: Sequence[str]) -> None:
        super().__init__()
        self.bert = _with_head(description).base_model
        self.centre = nn.Buffer(torch.zeros(self.bert.config.hidden_size))
        numbers = {piece: number for number, piece in enumerate(pieces[: description["vocab_size"]])}
        self.tokenizer = BertWordPieceTokenizer(numbers, lowercase=description["lowercase"])
        self.tokenizer.enable_truncation(min(LONGEST, description["max_position_embeddings"]))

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

    def __init__(self, text: BertText, folder: Callable[[], Path], material: Material, settings: Any) -> None:
        """`folder()` gives the pretrained files, from which the head for masked pieces is taken."""
        self.text, self.folder, self.material, self.settings = text, folder, material, settings
        self.tuned = text.bert if settings.bert_layers >= len(text.layers) else text.layers[-settings.bert_layers :]
        self.network = nn.ModuleList([self.tuned])
        self.network.centre = text.centre
        self.enough = max(settings.text_epochs * len(material.train) / self.settings.bert_batch, 20)

    def prepare(self) -> Turns:
        self.text.bert.requires_grad_(False).eval()
        self.tuned.requires_grad_(True)
        whole = pretrained(self.folder(), self.settings.network).requires_grad_(False).eval()
        if hasattr(whole, "cls"):
            self.head = whole.cls
        else:
            self.head = nn.Sequential(whole.vocab_transform, nn.GELU(), whole.vocab_layer_norm, whole.vocab_projector)
        self.head.to(self.material.device)
        self.captions = self.text.split([caption.text for caption in self.material.train.captions])
        lengths = self.captions.lengths
        self.batches = Batches(lengths, round(self.settings.bert_batch * lengths.mean()), self.material.seed)
        return [[AdamW(self.tuned.parameters(), self.settings.bert_rate, fused=True)]]

    def losses(self, step: int) -> Iterator[Terms]:
        tokens, written = self.text.padded(self.captions, self.batches.share(step)[0])
        inner = written & written.roll(-1, 1) & written.roll(1, 1)
        inner[:, [0, -1]] = False  # neither [CLS] nor [SEP]
        tokenizer = self.text.tokenizer
        inputs, asked = masked(tokens, inner, tokenizer.token_to_id("[MASK]"), tokenizer.get_vocab_size())
        states = self.text.bert(inputs, attention_mask=written).last_hidden_state
        yield {"loss": F.cross_entropy(self.head(states[asked]).float(), tokens[asked])}

    def settle(self) -> None:
        self.text.eval()
        self.text.centre.copy_(self.text.means(self.captions, evenly(len(self.captions.lengths), 64)).mean(0))
