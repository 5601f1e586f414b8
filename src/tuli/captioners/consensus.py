"""Learning most from the captions that a photo's other captions bear out.

A captioner gives one caption, which should say what most people would, and not what one of them happened to.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from tuli.data.corpus import Example
from tuli.metrics.captions import Comparison
from tuli.text.words import words

PHOTOS_AT_ONCE = 6000  # enough to tell common words from rare ones; the n-grams of more would fill the memory
MOST_WITNESSES = 4
FLOOR = 10  # CIDEr-D points that every caption is granted


def emphasis(examples: Sequence[Example], strength: float) -> Tensor:
    """A weight for each caption in turn. Those of one photo and language have a mean of 1."""
    parts = -(-len(examples) // PHOTOS_AT_ONCE)
    edges = [len(examples) * part // parts for part in range(parts + 1)]
    return torch.cat([_emphasis(examples[start:end], strength) for start, end in pairwise(edges)])


def _emphasis(examples: Sequence[Example], strength: float) -> Tensor:
    captions = [(number, caption) for number, example in enumerate(examples) for caption in example.captions]
    groups = defaultdict(list)
    for place, (number, caption) in enumerate(captions):
        groups[number, caption.language].append(place)
    weights, shared = np.ones(len(captions), np.float32), [group for group in groups.values() if len(group) > 1]
    if shared and strength:
        split, sizes = [words(caption.text) for _, caption in captions], list(map(len, shared))
        places = [place for group in shared for place in group]
        others = [
            [split[group[(at + shift) % len(group)]] for shift in range(1, min(len(group), 1 + MOST_WITNESSES))]
            for group in shared
            for at in range(len(group))
        ]
        merits = (FLOOR + Comparison([split[place] for place in places], others).cider) ** strength
        owners = np.arange(len(shared)).repeat(sizes)
        weights[places] = merits / (np.bincount(owners, merits) / sizes)[owners]
    return torch.from_numpy(weights)
