"""A table of word vectors that starts from pretrained ones."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tuli.data.word_vectors import read_word_vectors
from tuli.files import PathLike
from tuli.progress import say
from tuli.text.vocabulary import Vocabulary
from tuli.text.words import fold


def pretrained_table(path: PathLike, vocabulary: Vocabulary) -> Tensor:
    """(vocabulary, the file's width), with a mean square of 1. Words that the file lacks start at random."""
    folded = [fold(token) for token in vocabulary.tokens]
    found = read_word_vectors(Path(path), set(folded))
    rows = [number for number, word in enumerate(folded) if word in found]
    vectors = torch.from_numpy(np.stack([found[folded[number]] for number in rows]))
    table = torch.randn(len(vocabulary), vectors.shape[1])
    table[rows] = vectors / vectors.square().mean().sqrt().clamp(min=1e-12)
    say(f"{path} has vectors for {len(rows):,} of {len(vocabulary):,} words.")
    return table
