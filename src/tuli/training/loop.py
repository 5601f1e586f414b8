"""The one loop that trains every stage of every part."""

import copy
import math
from collections import defaultdict
from dataclasses import asdict, dataclass

import numpy as np
import torch

from tuli import clock, team
from tuli.errors import TuliError
from tuli.layers.devices import mixed_precision
from tuli.progress import say
from tuli.training.checkpoints import Saved, Tensors, under, within
from tuli.training.learner import Learner
from tuli.training.log import Log
from tuli.training.stage import COLLAPSED

LOSS_RECORDS, REVIEWS = 48, 6  # in the course of one stage
MOST_SETBACKS = 3


def reseed(*key: int) -> None:
    """All chance follows from the seed, the stage and the step, so a checkpoint needs no generator's state."""
    torch.manual_seed(int(np.random.SeedSequence(key).generate_state(1)[0]))


@dataclass
class Position:
    """How far a stage may go, and how far it has come."""

    steps: int | None
    seconds: float
    step: int = 0
    done: float = 0
    elapsed: float = 0
    review_seconds: float = 0
    best_score: float = -math.inf
    best_step: int = 0
    variety: float = 0  # the most so far
    setbacks: int = 0
    sound_step: int = 0  # of the last review, to which a setback leads
    sound_done: float = 0


class Loop:
    def __init__(self, learner: Learner, position: Position, key: tuple[int, ...], log: Log) -> None:
        self.learner, self.stage, self.at, self.key, self.log = learner, learner.stage, position, key, log
        self.began = clock.now()
        self.terms: dict[str, list[float]] = defaultdict(list)
        self.best_weights: Tensors = {}
        self._mark_sound()

    @property
    def seconds(self) -> float:
        return clock.now() - self.began

    def advance(self) -> None:
        at = self.at
        reseed(*self.key, at.step, at.setbacks, team.rank)
        terms = self.learner.learn(at.step, self.stage.rate(at.done) / 2**at.setbacks)
        values = torch.stack([term.float() for term in terms.values()]).tolist()
        at.step += 1
        progress, is_broken = team.highest([self._progress(), not math.isfinite(sum(values))])
        if is_broken:
            self._go_back("its loss is not a number")
            return
        for name, value in zip(terms, values, strict=True):
            self.terms[name].append(value)
        before, at.done = at.done, min(max(at.done, progress), 1)
        if int(at.done * LOSS_RECORDS) > int(before * LOSS_RECORDS):
            self._write(train={name: sum(values) / len(values) for name, values in self.terms.items()})
            self.terms.clear()
        if int(at.done * REVIEWS) > int(before * REVIEWS):
            self._review()

    def finish(self, part: str) -> None:
        at = self.at
        self.stage.network.load_state_dict(self.best_weights)
        self.learner.networks.eval().zero_grad()
        reason = "steps" if at.steps else "enough" if at.step >= self.stage.enough else "time"
        self._write(part=part, ended="diverged" if at.setbacks > MOST_SETBACKS else reason, kept_step=at.best_step)

    def saved(self) -> Saved | None:
        """Nothing, if the weights are beyond saving: the next step will notice that."""
        state, self.at.elapsed = self.learner.state(), self.seconds
        if not _is_finite(state):
            return None
        tensors = under("now", state) | under("best", self.best_weights) | under("sound", self._sound)
        return Saved(tensors, {"position": asdict(self.at)})

    def restore(self, saved: Saved) -> None:
        self.at, self.best_weights = Position(**saved.facts["position"]), within("best", saved.tensors)
        self.began = clock.now() - self.at.elapsed
        self.learner.restore(within("now", saved.tensors))
        self._sound = within("sound", saved.tensors)

    def _progress(self) -> float:
        if self.at.steps:
            return self.at.step / self.at.steps
        available = self.at.seconds - self.at.review_seconds  # the last review has to fit in too
        return max(self.at.step / self.stage.enough, self.seconds / max(available, 1e-9))

    def _review(self) -> None:
        """Tries the averaged weights, and keeps them unless earlier ones scored higher."""
        began, stage, at = self.seconds, self.stage, self.at
        with self.learner.average.applied(), torch.no_grad():
            stage.settle()
            stage.network.eval()
            with mixed_precision(self.learner.device):
                figures = team.agreed(stage.validate())
            pictures, weights = stage.preview(), copy.deepcopy(stage.network.state_dict())
        stage.network.train()
        if not (team.agreed(_is_finite(weights)) and math.isfinite(sum(figures.values()))):
            self._go_back("its weights or scores are not numbers")
            return
        if figures.get("variety", 1) < min(COLLAPSED, at.variety / 2) and at.variety > COLLAPSED:
            self._go_back("its pictures have collapsed into one")
            return
        if (score := figures.get("score", -math.inf)) >= at.best_score:
            at.best_score, at.best_step, self.best_weights = score, at.step, weights
        self.log.pictures(stage.title, at.step, self.seconds, pictures)
        if figures:
            self._write(validation=figures)
        at.variety = max(at.variety, figures.get("variety", 0))
        self._mark_sound()
        at.review_seconds = self.seconds - began

    def _mark_sound(self) -> None:
        self._sound = self.learner.state()
        self.at.sound_step, self.at.sound_done = self.at.step, self.at.done

    def _go_back(self, fault: str) -> None:
        at, step = self.at, self.at.sound_step
        at.setbacks += 1
        said = f"{self.stage.title} diverged at step {at.step}: {fault}."
        if at.setbacks > MOST_SETBACKS and not self.best_weights:
            raise TuliError(f"{said} No model was saved. Try another --seed, or a lower rate with --set.")
        self._write(diverged=fault, back_to=step)
        self.learner.restore(self._sound)
        self.terms.clear()
        at.step, at.done = step, at.sound_done
        if at.setbacks > MOST_SETBACKS:
            at.done = 1
            say(f"{said} It stops here, and keeps its weights of step {at.best_step}.")
        else:
            say(f"{said} Going back to step {step}, at half the rate.")

    def _write(self, **fields: object) -> None:
        self.log.write(self.stage.title, self.at.step, self.seconds, **fields)


def _is_finite(tensors: Tensors) -> bool:
    return all(value.isfinite().all() for value in tensors.values())
