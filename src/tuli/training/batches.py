"""Which examples a step learns from."""

import numpy as np

from tuli import team

# With fewer validation photos than this, their figures are too noisy to choose weights by.
FEWEST_TO_CHOOSE_BY = 100
MOST_TO_VALIDATE_ON = 500


class Batches:
    """Every item once an epoch, in an order that depends on the seed and the step alone."""

    def __init__(self, costs: np.ndarray, budget: int, seed: int) -> None:
        """A batch holds items of like cost, which pad little, up to about `budget` in all."""
        self.costs, self.seed = costs, seed
        self.per_epoch = max(min(round(costs.sum() / budget), len(costs)), 1)
        self._epoch, self._batches = -1, list[np.ndarray]()

    def __getitem__(self, step: int) -> np.ndarray:
        epoch, number = divmod(step, self.per_epoch)
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, self.epoch(epoch)
        return self._batches[number % len(self._batches)]

    def share(self, step: int) -> tuple[np.ndarray, bool]:
        """This process's part of a step's batch, and whether it counts: one with no part of its own takes another's."""
        own = team.share(self[step])
        return (own, True) if len(own) else (self[step][:1], False)

    def epoch(self, number: int) -> list[np.ndarray]:
        random = np.random.default_rng([self.seed, number])
        order = np.argsort(self.costs * random.uniform(1, 1.08, len(self.costs)))
        targets = np.arange(1, self.per_epoch) * self.costs.sum() / self.per_epoch
        batches = np.split(order, np.searchsorted(self.costs[order].cumsum(), targets, side="right"))
        return [batches[index] for index in random.permutation(len(batches)) if len(batches[index])]


def weight_in_team(count: float) -> float:
    """The factor on a mean over `count` items that makes the team's mean gradient that of all its items."""
    return count * team.size / max(team.total(count), 1)


def evenly(count: int, most: int = MOST_TO_VALIDATE_ON) -> np.ndarray:
    """Up to `most` indices, spread over `count` items."""
    return np.arange(min(count, most)) * count // max(min(count, most), 1)


class Ragged:
    """Lists of integers of any lengths, stored end to end."""

    def __init__(self, lists: list[list[int]] | list[range]) -> None:
        self.lengths = np.array([len(each) for each in lists], dtype=np.int64)
        self.starts = self.lengths.cumsum() - self.lengths
        self.values = np.fromiter((value for each in lists for value in each), np.int64, self.lengths.sum())

    def take(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those lists end to end, and the length of each."""
        lengths = self.lengths[index]
        shifts = np.repeat(self.starts[index] - (lengths.cumsum() - lengths), lengths)
        return self.values[shifts + np.arange(lengths.sum())], lengths

    def padded(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those lists as rows that are filled up with 0, and the length of each."""
        values, lengths = self.take(index)
        rows = np.zeros((len(lengths), lengths.max()), np.int64)
        rows[np.arange(rows.shape[1]) < lengths[:, None]] = values
        return rows, lengths
