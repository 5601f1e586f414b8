"""How often the right photo or caption is among the first that are found."""

import numpy as np

RANKS = (1, 5, 10)


def recall(fit: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(queries, RANKS): whether a right answer comes that early. Both take the shape (queries, answers).

    A tie counts as the chance of winning it by lot.
    """
    best = np.where(right, fit, -np.inf).max(1, keepdims=True)
    ahead, level = ((compared & ~right).sum(1, keepdims=True) for compared in (fit > best, fit == best))
    return np.clip((np.array(RANKS) - ahead) / (level + 1), 0, 1)
