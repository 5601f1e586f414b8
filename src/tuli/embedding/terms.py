"""Text as a bag of terms: its words, their stems, and each pair of neighbours."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.errors import TuliError
from tuli.text.vocabulary import Vocabulary
from tuli.text.words import words
from tuli.training.batches import Ragged

STEM = 4  # characters; lets "running" learn from "runs", and কুকুরটি from কুকুর
LONGEST_PROMPT = 20_000  # characters


def terms(text: str) -> list[str]:
    found = words(text)
    return [*found, *(f"{word[:STEM]}…" for word in found if len(word) >= STEM), *map(" ".join, pairwise(found))]


def learn_terms(captions: Iterable[str]) -> Vocabulary:
    """Every word counts, however rare, since it may be just what someone searches for. Stems and pairs must recur."""
    counts = Counter(term for caption in captions for term in terms(caption))
    whole = Counter({term: count for term, count in counts.items() if " " not in term and "…" not in term})
    others = Counter({term: count for term, count in counts.items() if term not in whole and count >= 5})
    return Vocabulary(term for term, _ in whole.most_common(50_000) + others.most_common(8_000))


def unknown_words(text: str, vocabulary: Vocabulary) -> list[str]:
    return [word for word in dict.fromkeys(words(text)) if word not in vocabulary]


def require_known_word(text: str, vocabulary: Vocabulary) -> None:
    if len(text) > LONGEST_PROMPT:
        raise TuliError(f"The text has {len(text):,} characters; the limit is {LONGEST_PROMPT:,}.")
    if not any(word in vocabulary for word in words(text)):
        some = [term for term in vocabulary.tokens[1:200] if [term] == words(term)][5:13] or vocabulary.tokens[1:6]
        raise TuliError(
            f'The model knows no word of "{text}". It knows only the words of its own captions, '
            f"such as: {', '.join(some)}."
        )


class Bags(Ragged):
    """The known terms of some texts."""

    def __init__(self, texts: Sequence[str], vocabulary: Vocabulary) -> None:
        super().__init__([[number for number in vocabulary.encode(terms(text)) if number] for text in texts])


class TextEncoder(nn.Module):
    """The sum of its terms' vectors. With this little text, that learns faster and no worse than a sequence model."""

    def __init__(self, terms: int, width: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.randn(terms, width) * 0.01)

    def forward(self, bags: Bags, index: np.ndarray | None = None, drop: float = 0) -> Tensor:
        """(texts, width), each of length 1. `drop` is the share of terms that are left out at random."""
        taken = bags.take(np.arange(len(bags.lengths)) if index is None else index)
        ids, lengths = (torch.from_numpy(each).to(self.vectors.device) for each in taken)
        kept = (torch.rand(len(ids), device=ids.device) >= drop).float() if drop else None
        return F.normalize(
            F.embedding_bag(ids, self.vectors, lengths.cumsum(0) - lengths, mode="sum", per_sample_weights=kept)
        )
