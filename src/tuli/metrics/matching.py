"""R-precision (Xu and others, 2018): whether a picture fits its own prompt better than 99 others."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from tuli.metrics.recall import recall
from tuli.text.words import words

RIVALS = 99
COMMONEST_WORDS = 1000
RIDGE = 1.0


class Matcher:
    """A ridge regression from the judge's features to words, fitted on real photos. No model has a part in it."""

    def __init__(self, features: np.ndarray, texts: Sequence[str]) -> None:
        """Each text holds all the captions of one photo."""
        photos_with = Counter(word for text in texts for word in dict.fromkeys(words(text)))
        common = photos_with.most_common(COMMONEST_WORDS)
        self._columns = {word: column for column, (word, _) in enumerate(common)}
        self._rarity = np.log((1 + len(texts)) / np.array([photos for _, photos in common]))
        self._mean_features, self._mean_bag = features.mean(0), (bags := self._bags(texts)).mean(0)
        x = _unit(features - self._mean_features)
        self._weights = np.linalg.solve(x.T @ x + RIDGE * np.eye(x.shape[1]), x.T @ (bags - self._mean_bag))

    def __call__(self, features: np.ndarray, prompts: Sequence[str]) -> np.ndarray:
        """For each picture, whether its own prompt comes first. A rival of the same words is as right."""
        said = _unit(self._bags(prompts) - self._mean_bag)
        seen, own = (features - self._mean_features) @ self._weights, np.arange(len(prompts))
        shifts = [0, *np.random.default_rng(0).permutation(own[1:])[:RIVALS]]
        rivals = (own[:, None] + shifts) % len(prompts)
        wording = np.unique([" ".join(words(prompt)) for prompt in prompts], return_inverse=True)[1]
        fit = np.column_stack([(seen * said[column]).sum(1) for column in rivals.T])
        return recall(fit, wording[rivals] == wording[:, None])[:, 0]

    def _bags(self, texts: Sequence[str]) -> np.ndarray:
        bags = np.zeros((len(texts), len(self._columns)))
        for bag, text in zip(bags, texts, strict=True):
            np.add.at(bag, [self._columns[word] for word in words(text) if word in self._columns], 1)
        return _unit(bags * self._rarity)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
