"""What CLIP knows of the captions' words, as one more vector for each term.

A few thousand photos show most words only a few times. CLIP's text network has seen them all, so it is asked about
each word and about some whole captions, and the terms' vectors are fitted to its answers. The model then has no
more need of it.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from tuli.embedding.clip_text import GFLOP_A_TOKEN, ClipText
from tuli.embedding.terms import Bags
from tuli.progress import say
from tuli.text.vocabulary import Vocabulary
from tuli.text.words import words
from tuli.training.part import Material
from tuli.vision.hub import BOTH_TOWERS
from tuli.vision.plain import is_clip

SHARE = 0.1  # of the effort, at most
MOST_CAPTIONS = 15_000
LEAST_READABLE = 0.7  # the share of a caption's words that must be single pieces to CLIP; English has nearly all
COMMON = 0.003  # a word with this share of the text counts half
RIDGE, ITERATIONS = 0.3, 12


class Borrowed(NamedTuple):
    terms: Tensor  # (terms, width)
    projection: Tensor  # from a photo's class token to that width


def borrow(material: Material, vocabulary: Vocabulary, width: int, earlier: Tensor | None = None) -> Borrowed | None:
    """Nothing, unless the backbone is CLIP and the captions are in a language that it reads.

    With an `earlier` projection, the terms lie in its space.
    """
    if not is_clip(material.backbone.config):
        return None
    if not (material.backbone.folder / BOTH_TOWERS).exists():
        say("This copy of CLIP has no text network, so search learns its new words from your photos alone.")
        return None
    clip = ClipText(material.backbone.folder, material.device)
    texts = list(dict.fromkeys(caption.text for caption in material.train.captions))
    texts = [texts[at] for at in np.random.default_rng(material.seed).permutation(len(texts))[: 4 * MOST_CAPTIONS]]
    split = list(map(words, texts))
    known = [word for word in dict.fromkeys(word for each in split for word in each) if word in vocabulary]
    pieces = dict(zip(known, clip.split(known), strict=True))
    whole = {word for word in known if len(pieces[word]) == 3}
    readable = [n for n, each in enumerate(split) if sum(w in whole for w in each) > LEAST_READABLE * len(each)]
    if len(readable) < 0.05 * len(texts):
        return None
    counts = Counter(word for n in readable for word in split[n] if word in pieces)
    captions = [texts[n] for n in readable[:MOST_CAPTIONS]]
    asked = [*(pieces[word] for word, _ in counts.most_common()), *clip.split(captions)]
    affordable = (GFLOP_A_TOKEN * np.cumsum(list(map(len, asked))) <= SHARE * material.effort_at(100)).sum()
    if affordable < min(len(counts), 200):
        return None
    answers, heard = clip(asked[:affordable]).cpu(), counts.most_common(affordable)
    of_words, of_captions = (each - each.mean(0) for each in (answers[: len(heard)], answers[len(heard) :]))
    total = counts.total()
    of_words = of_words * torch.tensor([1 / (1 + count / total / COMMON) for _, count in heard])[:, None]
    terms = torch.zeros(len(vocabulary), answers.shape[1])
    terms[vocabulary.encode(word for word, _ in heard)] = of_words
    if len(of_captions) >= 20:
        terms = _fitted(terms, Bags(captions[: len(of_captions)], vocabulary), of_captions)
    spread, projection = torch.cat([of_words, of_captions]), clip.photo_projection.cpu()
    if earlier is None:
        axes = torch.linalg.eigh(spread.T @ spread).eigenvectors[:, -width:]
    else:
        axes = torch.linalg.lstsq(projection.double(), earlier.cpu().double()).solution.float()
    return Borrowed(terms @ axes, projection @ axes)


def _fitted(start: Tensor, bags: Bags, wanted: Tensor) -> Tensor:
    """The vectors near `start` whose sums come nearest to `wanted`: ridge regression by conjugate gradients."""
    ids, lengths = torch.from_numpy(bags.values), torch.from_numpy(bags.lengths)
    owners, scale = torch.repeat_interleave(lengths), lengths.clamp(min=1).rsqrt()
    order, counts = ids.argsort(stable=True), torch.bincount(ids, minlength=len(start))

    def by_text(vectors: Tensor) -> Tensor:
        return scale[:, None] * F.embedding_bag(ids, vectors, lengths.cumsum(0) - lengths, mode="sum")

    def by_term(vectors: Tensor) -> Tensor:
        return F.embedding_bag(owners[order], scale[:, None] * vectors, counts.cumsum(0) - counts, mode="sum")

    sums = by_text(start)
    vectors = start * (sums * wanted).sum() / sums.square().sum().clamp(min=1e-9)
    residual, diagonal = by_term(wanted - by_text(vectors)), counts[:, None] / lengths.float().mean() + RIDGE
    direction, size = residual / diagonal, (residual.square() / diagonal).sum(0)
    for _ in range(ITERATIONS):
        effect = by_term(by_text(direction)) + RIDGE * direction
        step = size / (direction * effect).sum(0).clamp(min=1e-20)
        vectors, residual = vectors + step * direction, residual - step * effect
        before, size = size, (residual.square() / diagonal).sum(0)
        direction = residual / diagonal + size / before.clamp(min=1e-20) * direction
    return vectors
