"""A table of word vectors that starts from pretrained ones."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn

from tuli.data.word_vectors import read_word_vectors
from tuli.files import PathLike
from tuli.progress import say
from tuli.text.vocabulary import Vocabulary
from tuli.text.words import fold


def with_word_vectors[N: nn.Module](make: Callable[..., N], path: PathLike | None, vocabulary: Vocabulary) -> N:
    """`make(word_width=…)` gives a network with one table of words, which then starts from the file's vectors."""
    if not path:
        return make()
    folded = [fold(token) for token in vocabulary.tokens]
    found = read_word_vectors(Path(path), set(folded))
    rows = [number for number, word in enumerate(folded) if word in found]
    say(f"{path} has vectors for {len(rows):,} of {len(vocabulary):,} words.")
    vectors = torch.from_numpy(np.stack([found[folded[number]] for number in rows]))
    network = make(word_width=vectors.shape[1])
    (table,) = (layer for layer in network.modules() if isinstance(layer, nn.Embedding))
    # To a mean square of 1, as the rows that stay random have.
    table.weight.data[rows] = vectors / vectors.square().mean().sqrt().clamp(min=1e-12)
    return network
