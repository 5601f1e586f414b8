"""FID, KID and the Inception score, from a judge's features (pictures, width)."""

from typing import NamedTuple

import numpy as np

FEWEST_PICTURES = 10
STEADY_PICTURES = 1000
ROWS = 2048  # of a kernel matrix, at a time


class Distance(NamedTuple):
    """With its slope in the weight of each drawn picture and each real photo, from which intervals follow."""

    value: float
    drawn: np.ndarray
    real: np.ndarray


def fid(drawn: np.ndarray, real: np.ndarray) -> Distance:
    """Heusel and others, 2017. With covariances AᵀA and BᵀB, the trace of the root is the nuclear norm of ABᵀ."""
    gap = drawn.mean(0) - real.mean(0)
    a, b = ((each - each.mean(0)) / np.sqrt(len(each) - 1) for each in (drawn, real))
    (qa, ra), (qb, rb) = np.linalg.qr(a), np.linalg.qr(b)  # so that the matrix is never larger than width²
    u, s, vt = np.linalg.svd(ra @ rb.T, full_matrices=False)
    return Distance(
        max(float(gap @ gap + (a**2).sum() + (b**2).sum() - 2 * s.sum()), 0),
        2 * drawn @ gap / len(a) + (a**2).sum(1) - (qa @ u) ** 2 @ s,
        -2 * real @ gap / len(b) + (b**2).sum(1) - (qb @ vt.T) ** 2 @ s,
    )


def kid(drawn: np.ndarray, real: np.ndarray) -> Distance:
    """Bińkowski and others, 2018, times 1000: the unbiased estimate from all pairs, with no random subsets."""

    def excess(own: np.ndarray, other: np.ndarray) -> np.ndarray:
        within = (_kernel_sums(own, own) - ((own**2).mean(1) + 1) ** 3) / (len(own) - 1)
        return 1000 * (within - _kernel_sums(own, other) / len(other)) / len(own)

    a, b = excess(drawn, real), excess(real, drawn)
    return Distance(float(a.sum() + b.sum()), 2 * a, 2 * b)


def inception_score(logits: np.ndarray) -> tuple[float, np.ndarray]:
    """Salimans and others, 2016, over all pictures at once; and its slope in each picture's weight."""
    logs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    divergences = (np.exp(logs) * (logs - np.logaddexp.reduce(logs) + np.log(len(logs)))).sum(1)
    score = float(np.exp(divergences.mean()))
    return score, score * divergences / len(logs)


def _kernel_sums(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    blocks = (own[start : start + ROWS] @ other.T / own.shape[1] + 1 for start in range(0, len(own), ROWS))
    return np.concatenate([(block * block * block).sum(1) for block in blocks])
