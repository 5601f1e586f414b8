"""Batched beam search, for any model that predicts the next token."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

# Takes the last token of each beam and the beam that it continues, both (photos * beams,).
# Gives log-probabilities (photos * beams, vocabulary).
Advance = Callable[[Tensor, Tensor], Tensor]


class Sentence(NamedTuple):
    tokens: list[int]  # without the start and end
    log_probability: float  # with the end

    @property
    def mean_log_probability(self) -> float:
        return self.log_probability / (len(self.tokens) + 1)


def beam_search(
    advance: Advance, starts: Tensor, *, end: int, banned: Sequence[int], beams: int, longest: int, no_repeats_of: int
) -> list[list[Sentence]]:
    """For each photo, up to `beams` sentences of 1 to `longest` tokens in which no run of `no_repeats_of` recurs."""
    photos, device = len(starts), starts.device
    tokens = starts.repeat_interleave(beams)[:, None]
    source = torch.arange(photos * beams, device=device)
    first_beams = source[::beams, None]
    scores = torch.full((photos, beams), -math.inf, device=device)
    scores[:, 0] = 0
    ended = torch.zeros(photos * beams, dtype=torch.bool, device=device)
    for length in range(longest + 1):
        predicted = advance(tokens[:, -1], source)
        ending = torch.where(ended, 0, predicted[:, end] if length else -math.inf)
        predicted[:, banned] = -math.inf
        _forbid_repeats(predicted, tokens, no_repeats_of)
        predicted.masked_fill_((ended | (length == longest))[:, None], -math.inf)
        predicted[:, end] = ending
        scores, picked = (scores.view(-1, 1) + predicted).view(photos, -1).topk(beams)
        source, token = (first_beams + picked // predicted.shape[1]).flatten(), (picked % predicted.shape[1]).flatten()
        tokens, ended = torch.cat([tokens[source], token[:, None]], 1), (token == end) | scores.flatten().isinf()
        if ended.all():
            break
    rows = tokens[:, 1:].unflatten(0, (photos, beams)).tolist()
    return [
        [Sentence(row[: row.index(end)], score) for row, score in zip(*photo, strict=True) if score > -math.inf]
        for photo in zip(rows, scores.tolist(), strict=True)
    ]


def _forbid_repeats(predicted: Tensor, tokens: Tensor, run: int) -> None:
    if tokens.shape[1] >= run:
        runs = tokens.unfold(1, run, 1)  # (beams, places, run)
        beam, place = (runs[..., :-1] == tokens[:, None, 1 - run :]).all(2).nonzero(as_tuple=True)
        predicted[beam, runs[beam, place, -1]] = -math.inf
