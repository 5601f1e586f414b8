"""CLIP's text network. Only training runs it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor

from tuli.layers.devices import mixed_precision
from tuli.progress import track
from tuli.vision.hub import BOTH_TOWERS, IMAGE_TOWER, TOKENIZER

GFLOP_A_TOKEN = 0.076
HEAD_WIDTH, LAYERS, LONGEST, TOKENS_AT_ONCE = 64, 12, 77, 1024


class ClipText:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self._file, self._device = safe_open(folder / BOTH_TOWERS, "pt"), device
        self._tokenizer, self._weights = Tokenizer.from_file(str(folder / TOKENIZER)), dict[str, Tensor]()
        self._tokenizer.enable_truncation(LONGEST)

    @property
    def photo_projection(self) -> Tensor:
        """From the backbone's class token to the space that it shares with these texts."""
        return self._weight(f"{IMAGE_TOWER}proj")

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's pieces, between a start and an end."""
        return [each.ids for each in self._tokenizer.encode_batch(list(texts))]

    @torch.no_grad()
    def __call__(self, texts: Sequence[list[int]]) -> Tensor:
        """(texts, width), each of length 1."""
        alike = defaultdict(list)
        for number, tokens in enumerate(texts):
            alike[len(tokens)].append(number)
        batches = [batch for size, own in alike.items() for batch in torch.tensor(own).split(TOKENS_AT_ONCE // size)]
        vectors = torch.empty(len(texts), self.photo_projection.shape[1], device=self._device)
        for batch in track(batches, "Asking CLIP about words", len(batches)):
            with mixed_precision(self._device):
                vectors[batch] = self._read(torch.tensor([texts[n] for n in batch], device=self._device)).float()
        return F.normalize(vectors)

    def _read(self, tokens: Tensor) -> Tensor:
        x = self._weight("token_embedding.weight")[tokens] + self._weight("positional_embedding")[: tokens.shape[1]]
        for layer in (f"transformer.resblocks.{number}" for number in range(LAYERS)):
            joined = self._linear(self._norm(x, f"{layer}.ln_1"), f"{layer}.attn.in_proj_")
            query, key, value = joined.view(*tokens.shape, 3, -1, HEAD_WIDTH).permute(2, 0, 3, 1, 4)
            attended = F.scaled_dot_product_attention(query, key, value, is_causal=True).transpose(1, 2).flatten(2)
            x = x + self._linear(attended, f"{layer}.attn.out_proj.")
            hidden = self._linear(self._norm(x, f"{layer}.ln_2"), f"{layer}.mlp.c_fc.")
            x = x + self._linear(hidden * (1.702 * hidden).sigmoid(), f"{layer}.mlp.c_proj.")
        return self._norm(x[:, -1], "ln_final") @ self._weight("text_projection")

    def _linear(self, x: Tensor, prefix: str) -> Tensor:
        return F.linear(x, self._weight(f"{prefix}weight"), self._weight(f"{prefix}bias"))

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], self._weight(f"{name}.weight"), self._weight(f"{name}.bias"))

    def _weight(self, name: str) -> Tensor:
        if name not in self._weights:
            self._weights[name] = self._file.get_tensor(name).to(self._device)
        return self._weights[name]
