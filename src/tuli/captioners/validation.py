"""How well a captioner predicts each next word of captions that it has not learnt."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tuli.layers.losses import word_loss
from tuli.training.batches import FEWEST_TO_CHOOSE_BY


class Predicted(NamedTuple):
    photos: np.ndarray  # (rows,)
    logits: Tensor  # (rows, length, vocabulary)
    targets: Tensor  # (rows, length), of which 0 does not count


def surprise_by_photo(predictions: Iterable[Predicted], photos: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each photo's nats, and how many tokens they cover."""
    totals = torch.zeros(photos, 2, device=device)
    for owners, logits, targets in predictions:
        nats = F.cross_entropy(logits.flatten(0, 1).float(), targets.flatten(), ignore_index=0, reduction="none")
        sums = torch.stack([nats.view_as(targets).sum(1), (targets > 0).sum(1)], 1)
        totals.index_add_(0, torch.from_numpy(owners).to(device), sums)
    return totals[:, 0], totals[:, 1]


def next_word_figures(predictions: Iterable[Predicted], photos: int) -> dict[str, float]:
    nats = right = count = 0.0
    for _, logits, targets in predictions:
        known = (targets > 0).sum().item()
        nats += known * word_loss(logits.flatten(0, 1), targets.flatten(), 0).item()
        right += ((logits.gather(2, targets[..., None])[..., 0] == logits.amax(2)) & (targets > 0)).sum().item()
        count += known
    if not count:
        return {}
    # Accuracy, unlike the loss, keeps rising for as long as the captions improve.
    accuracy = "score" if photos >= FEWEST_TO_CHOOSE_BY else "accuracy"
    return {"loss": nats / count, "perplexity": math.exp(min(nats / count, 50)), accuracy: right / count}
