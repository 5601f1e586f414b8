"""Choosing among a captioner's drafts, with the search embedding as a second opinion."""

import math
from typing import NamedTuple

import numpy as np

from tuli.captioners.base import Captioner
from tuli.embedding import Embedding
from tuli.text.words import words
from tuli.vision.features import Seen

NATS_FOR_FIT = 50  # what a cosine of 1 between caption and photo is worth
FARTHEST_BEHIND = 3  # nats; the embedding is blind to grammar, so it may not overrule a captioner that is sure


class Chosen(NamedTuple):
    texts: list[str]
    signals: np.ndarray  # (photos, signals): what speaks for each text. Its mean log-probability comes first.


def choose_captions(captioner: Captioner, embedding: Embedding, seen: Seen, language: str, beam: int) -> Chosen:
    texts, signals = [], []
    for drafts, photo in zip(captioner.caption(seen, language, beam), embedding.of_photos(seen), strict=True):
        least = max(draft.merit for draft in drafts) - FARTHEST_BEHIND
        drafts = [draft for draft in drafts if draft.merit >= least]
        fits = (embedding.of_texts([draft.text for draft in drafts])[:, :-1] @ photo[:-1]).tolist()  # plain cosines
        draft, fit = max(zip(drafts, fits, strict=True), key=lambda pair: pair[0].merit + NATS_FOR_FIT * pair[1])
        texts.append(draft.text)
        signals.append((draft.log_probability, fit, math.log1p(len(words(draft.text)))))
    return Chosen(texts, np.array(signals))
