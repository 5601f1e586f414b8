"""Captions that take no training: a model that does not beat them has learnt little from the photos."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F

from tuli.metrics.captions import ORDERS, Comparison, Words
from tuli.text.words import words
from tuli.vision.features import Features

SHORTLIST = 30
PHOTOS_TO_CHOOSE_BY = 1000


def nearest_photos(photos: Features, training: Features) -> list[int]:
    """For each photo, the training photo that the backbone finds most like it as a whole."""
    ours, theirs = (torch.cat([F.normalize(seen.whole) for seen in each.batches()]) for each in (photos, training))
    return torch.cat([(rows @ theirs.T).argmax(1) for rows in ours.split(256)]).tolist()


def best_single_caption(training: Sequence[Sequence[str]]) -> str:
    """The training caption with the best CIDEr-D when it is given to every training photo, found by a shortlist."""
    split = {text: words(text) for own in training for text in own}
    references = [[split[text] for text in own] for own in training[:: len(training) // PHOTOS_TO_CHOOSE_BY + 1]]
    photos_with = Counter(gram for own in references for gram in {g for each in own for g in _grams(each)})

    def promise(text: str) -> float:
        """CIDEr-D as it would be if all references were of one length and no n-gram came twice in any."""
        matched, norms = [0.0] * ORDERS, [1e-9] * ORDERS
        for gram in dict.fromkeys(_grams(split[text])):
            weight = math.log(len(references) / max(photos_with[gram], 1)) ** 2
            matched[len(gram) - 1] += weight * max(photos_with[gram] - 1, 0)
            norms[len(gram) - 1] += weight
        return sum(each / math.sqrt(norm) for each, norm in zip(matched, norms, strict=True))

    shortlist = sorted(split, key=promise, reverse=True)[:SHORTLIST]
    return max(shortlist, key=lambda text: Comparison([split[text]] * len(references), references).cider.mean())


def _grams(sentence: Words) -> Iterator[tuple[str, ...]]:
    return (tuple(sentence[at : at + n]) for n in range(1, ORDERS + 1) for at in range(len(sentence) - n + 1))
