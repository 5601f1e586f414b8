"""Counting n-grams for a whole corpus at once, which BLEU, CIDEr and chrF all rest on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np


class Layout:
    """Where each sentence stands when they are laid end to end: a photo's candidate, then its references."""

    def __init__(self, references: Sequence[int]) -> None:
        """Takes each photo's number of references."""
        self.references = np.array(references)
        self.photo = np.repeat(np.arange(len(references)), self.references + 1)  # of each sentence
        self.candidates = _starts(self.photo)
        self.candidate = self.candidates[self.photo]  # that each sentence is compared with
        self.is_reference = self.candidate != np.arange(len(self.photo))

    def best(self, merits: np.ndarray) -> np.ndarray:
        """Each photo's reference with the highest merit, the first among equals."""
        return np.lexsort((-np.where(self.is_reference, merits, -np.inf), self.photo))[self.candidates]


class Grams(NamedTuple):
    """A row for each different n-gram of each sentence, sorted by n-gram and then by sentence."""

    gram: np.ndarray
    sentence: np.ndarray
    times: np.ndarray  # how often the sentence has it
    shared: np.ndarray  # how many of those the photo's candidate has too; 0 in a candidate's own row
    runs: np.ndarray  # the rows at which another n-gram or another photo begins


def count_grams(symbols: np.ndarray, lengths: np.ndarray, layout: Layout, longest: int) -> Iterator[Grams]:
    """The 1-grams, then the 2-grams and so on, of sentences of whole numbers that are laid end to end."""
    sentence, place = np.repeat(np.arange(len(lengths)), lengths), np.arange(len(symbols))
    gram, ends, radix = np.zeros_like(place), lengths.cumsum(), int(symbols.max(initial=0)) + 1
    for _ in range(longest):
        # An n-gram is the number of its first n - 1 symbols, and one symbol more.
        keys = gram * radix + symbols[place]
        order = keys.argsort(kind="stable")
        sentence, place, gram = sentence[order], place[order] + 1, _changes(keys[order]).cumsum()
        yield _tally(gram, sentence, layout)
        goes_on = place < ends[sentence]
        sentence, place, gram = sentence[goes_on], place[goes_on], gram[goes_on]


def _tally(gram: np.ndarray, sentence: np.ndarray, layout: Layout) -> Grams:
    rows = _starts(gram, sentence)
    gram, sentence, times = gram[rows], sentence[rows], np.diff(rows, append=len(gram))
    runs, is_reference = _starts(gram, layout.photo[sentence]), layout.is_reference[sentence]
    in_candidate = np.repeat(np.where(is_reference[runs], 0, times[runs]), np.diff(runs, append=len(gram)))
    return Grams(gram, sentence, times, np.minimum(times, in_candidate) * is_reference, runs)


def _changes(*columns: np.ndarray) -> np.ndarray:
    changes = np.ones(len(columns[0]), bool)
    changes[1:] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return changes


def _starts(*columns: np.ndarray) -> np.ndarray:
    return np.flatnonzero(_changes(*columns))
