"""How well a captioner predicts each next word of the validation captions."""

import math
from collections.abc import Iterable

from torch import Tensor

from tuli.layers.losses import word_loss
from tuli.training.batches import FEWEST_TO_CHOOSE_BY


def next_word_figures(predictions: Iterable[tuple[Tensor, Tensor]], photos: int) -> dict[str, float]:
    """From batches of logits (rows, length, vocabulary) and their targets, of which 0 does not count."""
    nats = right = count = 0.0
    for logits, targets in predictions:
        known = (targets > 0).sum().item()
        nats += known * word_loss(logits.flatten(0, 1), targets.flatten(), 0).item()
        right += ((logits.gather(2, targets[..., None])[..., 0] == logits.amax(2)) & (targets > 0)).sum().item()
        count += known
    if not count:
        return {}
    # Accuracy, unlike the loss, keeps rising for as long as the captions improve.
    accuracy = "score" if photos >= FEWEST_TO_CHOOSE_BY else "accuracy"
    return {"loss": nats / count, "perplexity": math.exp(min(nats / count, 50)), accuracy: right / count}
