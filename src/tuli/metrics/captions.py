"""BLEU, ROUGE-L and CIDEr-D as the COCO caption scorer defines them, and sacrebleu's chrF. All are times 100."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from itertools import chain, count
from typing import Self

import numpy as np

from tuli.metrics.ngrams import Grams, Layout, count_grams
from tuli.text.words import words

Words = Sequence[str]
ORDERS = 4
ROUGE_BETA = 1.2
CIDER_SIGMA = 6


class Comparison:
    """One candidate for each photo beside that photo's references, of which it has one or more."""

    def __init__(self, candidates: Sequence[Words], references: Sequence[Sequence[Words]]) -> None:
        self._photos = list(zip(candidates, references, strict=True))
        self._sentences = [sentence for candidate, own in self._photos for sentence in (candidate, *own)]
        self._lengths = np.array([len(sentence) for sentence in self._sentences])
        self._layout = Layout([len(own) for own in references])

    @classmethod
    def of_texts(cls, candidates: Sequence[str], references: Sequence[Sequence[str]]) -> Self:
        return cls([words(text) for text in candidates], [[words(text) for text in own] for own in references])

    def scores(self) -> dict[str, float]:
        return {name: float(value[0]) for name, value in self.weighted(np.ones((1, len(self._photos)))).items()}

    def weighted(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Each score for each row of weights (rows, photos), which say how often a photo counts."""
        means = {"rouge_l": self.rouge_l, "cider": self.cider}
        return {
            **{f"bleu{n}": score for n, score in enumerate(bleu(weights @ self.bleu_counts).T, 1)},
            **{name: weights @ each / weights.sum(1) for name, each in means.items()},
            "chrf": chrf(weights @ self.chrf_counts),
        }

    def signature(self, split: str) -> str:
        """All that a score depends on besides the captions, to cite with it."""
        fewest, most = self._layout.references.min(), self._layout.references.max()
        references = most if fewest == most else f"{fewest}-{most}"
        return f"words:unicode-nfc-lower-nopunct|refs:{references}|split:{split}|photos:{len(self._photos)}|{signed()}"

    @cached_property
    def bleu_counts(self) -> np.ndarray:
        """(photos, 2 + 2 * ORDERS): the length, the closest reference's, the n-grams that match, and all n-grams."""
        layout, lengths = self._layout, self._lengths
        own = lengths[layout.candidates]
        closest = layout.best(-abs(lengths - lengths[layout.candidate] + 0.25))  # of two as close, the shorter
        matches = [
            np.bincount(layout.photo[each.sentence[each.runs]], np.maximum.reduceat(each.shared, each.runs), len(own))
            for each in self._grams
        ]
        return np.column_stack([own, lengths[closest], *matches, *(np.maximum(own - n, 0) for n in range(ORDERS))])

    @cached_property
    def rouge_l(self) -> np.ndarray:
        """Of each photo."""
        return np.array([_rouge_l(candidate, own) for candidate, own in self._photos])

    @cached_property
    def cider(self) -> np.ndarray:
        """Of each photo. An n-gram weighs more the fewer of these photos' references have it."""
        layout, sentences = self._layout, len(self._sentences)
        cosines = np.zeros(sentences)
        for grams in self._grams:
            in_references = np.logical_or.reduceat(layout.is_reference[grams.sentence], grams.runs)
            photos_with = np.maximum(np.bincount(grams.gram[grams.runs], in_references), 1)
            weights = np.log(len(self._photos) / photos_with)[grams.gram] ** 2 * grams.times
            norms = np.sqrt(np.bincount(grams.sentence, weights * grams.times, sentences))
            both = norms * norms[layout.candidate]
            cosines += np.bincount(grams.sentence, weights * grams.shared, sentences) / np.where(both, both, 1)
        pairs = np.maximum(self._lengths - 1, 0)  # the COCO scorer measures length in 2-grams
        penalties = np.exp(-((pairs - pairs[layout.candidate]) ** 2) / (2 * CIDER_SIGMA**2))
        return 1000 * np.bincount(layout.photo, cosines * penalties) / layout.references / ORDERS

    @cached_property
    def chrf_counts(self) -> np.ndarray:
        """(photos, 3 * 6): for each order, the candidate's n-grams, its best reference's, and those that match."""
        layout, texts = self._layout, ["".join(sentence) for sentence in self._sentences]
        lengths, letters = (
            np.array([len(text) for text in texts]),
            np.frombuffer("".join(texts).encode("utf-32-le"), "<u4"),
        )
        # Photos share no symbol, so that the n-grams come nearly sorted.
        symbols = letters + np.repeat(layout.photo, lengths) * (int(letters.max(initial=0)) + 1)
        columns = []
        for n, grams in enumerate(count_grams(symbols, lengths, layout, 6)):
            totals = np.maximum(lengths - n, 0)
            matches = np.bincount(grams.sentence, grams.shared, len(texts))
            columns += [totals[layout.candidate] * (totals > 0), totals, matches]
        counts = np.column_stack(columns)
        return counts[layout.best(chrf(counts))]

    @cached_property
    def _grams(self) -> list[Grams]:
        numbers: dict[str, int] = defaultdict(count().__next__)
        symbols = np.fromiter(map(numbers.__getitem__, chain.from_iterable(self._sentences)), np.int64)
        return list(count_grams(symbols, self._lengths, self._layout, ORDERS))


def signed() -> str:
    return f"tuli:{version('tuli')}"


def bleu(counts: np.ndarray) -> np.ndarray:
    """(rows, ORDERS) from rows of `bleu_counts`. The constants are the COCO scorer's, and sacrebleu lacks them."""
    length, closest, matches, totals = np.split(counts, [1, 2, 2 + ORDERS], axis=1)
    precisions = ((matches + 1e-15) / (totals + 1e-9)).cumprod(1) ** (1 / np.arange(1, ORDERS + 1))
    return 100 * precisions * np.exp(np.minimum(1 - (closest + 1e-9) / (length + 1e-15), 0))


def chrf(counts: np.ndarray) -> np.ndarray:
    """(rows,) from rows of `chrf_counts`. sacrebleu's own counting would take longer than all else together."""
    from sacrebleu.metrics import CHRF

    return np.array(list(map(CHRF()._compute_f_score, counts.tolist())))


def _rouge_l(candidate: Words, references: Sequence[Words]) -> float:
    places: dict[str, int] = {}
    for place, word in enumerate(candidate):
        places[word] = places.get(word, 0) | 1 << place
    everywhere, longest, recall = (1 << len(candidate)) - 1, 0, 0.0
    for reference in references:
        # The longest common subsequence by Hyyrö's bit-parallel method: a bit is cleared for each of its words.
        row = everywhere
        for found in filter(None, map(places.get, reference)):
            row = (row + (row & found)) | (row & ~found)
        if common := len(candidate) - (row & everywhere).bit_count():
            longest, recall = max(longest, common), max(recall, common / len(reference))
    if not longest:
        return 0
    precision = longest / len(candidate)
    return 100 * (1 + ROUGE_BETA**2) * precision * recall / (recall + ROUGE_BETA**2 * precision)
