"""A Transformer decoder in which each word attends, in one go, to the photo and to the words before it."""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.layers.dropout import dropout
from tuli.vision.colours import COLOURS
from tuli.vision.features import Seen

HEAD_WIDTH = 64


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.before_attention, self.before_mlp = nn.LayerNorm(width), nn.LayerNorm(width)
        self.photo_kv, self.qkv = nn.Linear(width, 2 * width, bias=False), nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)
        self.up, self.down = nn.Linear(width, 2 * width, bias=False), nn.Linear(2 * width, width, bias=False)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.down.weight)

    def read(self, photo: Tensor) -> Tensor:
        """The photo's keys and values, with which the cache starts: (2, rows, heads, places, HEAD_WIDTH)."""
        return _heads(self.photo_kv(photo), 2)

    def forward(self, x: Tensor, cache: Tensor, mask: Tensor, drop: float) -> tuple[Tensor, Tensor, Tensor]:
        """Gives the new state, the cache with these words added, and the attention weights."""
        query, new = _heads(self.qkv(self.before_attention(x)), 3).split([1, 2])
        cache = torch.cat([cache, new], 3)
        keys, values = cache.unbind()
        logits = (query[0] * HEAD_WIDTH**-0.5) @ keys.mT
        weights = (logits + mask).softmax(-1)
        x = x + dropout(self.out((weights @ values).transpose(1, 2).flatten(2)), drop)
        return x + dropout(self.down(F.gelu(self.up(self.before_mlp(x)))), drop), cache, weights


class Decoder(nn.Module):
    def __init__(self, vocabulary: int, longest: int, feature_width: int, grid: int, width: int, layers: int) -> None:
        super().__init__()
        self.words = nn.Parameter(torch.randn(vocabulary, width) * width**-0.5)
        self.positions = nn.Parameter(torch.randn(longest + 1, width) * 0.1)
        self.places = nn.Parameter(torch.randn(2 + grid**2, width) * 0.1)
        self.colours = nn.Linear(COLOURS, width)
        self.patches = nn.Linear(feature_width, width)
        self.blocks = nn.ModuleList(Block(width) for _ in range(layers))
        self.photo_norm, self.norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def read(self, seen: Seen, drop: float = 0) -> list[Tensor]:
        """Each block's cache, holding the photo alone: its colours, its whole, then its parts."""
        tokens = dropout(F.layer_norm(seen.tokens, seen.tokens.shape[-1:]), drop)
        photo = torch.cat([self.colours(dropout(seen.colours, drop))[:, None], self.patches(tokens)], 1)
        photo = self.photo_norm(F.gelu(photo) + self.places.to(photo.dtype))
        return [cast(Block, block).read(photo) for block in self.blocks]

    def forward(
        self, tokens: Tensor, positions: Tensor, caches: list[Tensor], drop: float = 0, hidden: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """(rows, length) -> states (rows, length, width), and the last block's attention. Extends `caches`.

        A row may hold several captions of its photo, one after another: `positions` starts again for each.
        For any other order, `hidden` (rows, length, all keys) marks what each token may not see.
        """
        known = positions.clamp(max=len(self.positions) - 1)
        x = (4 * F.embedding(tokens, self.words) + F.embedding(known, self.positions)).to(caches[0].dtype)
        mask = (_hidden(positions, caches[0].shape[3]) if hidden is None else hidden)[:, None].to(x.dtype) * -1e4
        for number, block in enumerate(self.blocks):
            x, caches[number], weights = block(x, caches[number], mask, drop)
        return self.norm(x), weights

    def logits(self, states: Tensor) -> Tensor:
        return F.linear(states, self.words)


def _heads(x: Tensor, parts: int) -> Tensor:
    return x.view(*x.shape[:2], parts, -1, HEAD_WIDTH).permute(2, 0, 3, 1, 4)


def _hidden(positions: Tensor, places: int) -> Tensor:
    """All but the photo and a token's own caption so far: (rows, length, places + length)."""
    index = torch.arange(positions.shape[1], device=positions.device)
    back = index[:, None] - index
    return F.pad((back < 0) | (back > positions[..., None]), (places, 0))
