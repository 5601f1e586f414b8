"""All stages of a run in turn: sharing out the time, saving, and carrying on from what was saved."""

import signal
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from tuli import clock, team
from tuli.progress import say, task
from tuli.training.budget import Budget
from tuli.training.checkpoints import Checkpoints, Saved
from tuli.training.interrupts import HeldInterrupts
from tuli.training.learner import Learner
from tuli.training.log import Log
from tuli.training.loop import Loop, Position, reseed
from tuli.training.stage import Stage

SECONDS_BETWEEN_SAVES = 45
# Every weight as the current stage found it; and that stage's own state, if it has got far enough to be saved.
PARTS, STAGE = "parts", "stage"


@dataclass
class Course:
    parts: nn.Module
    budget: Budget
    device: torch.device
    seed: int
    log: Log
    checkpoints: Checkpoints
    number: int = 0  # of the current stage

    def save_parts(self) -> None:
        self._save(PARTS, Saved(self.parts.state_dict(), {}))

    def run(self, stages: Sequence[tuple[str, Stage]], reserve: float, resumed: dict[str, Any] | None = None) -> None:
        """Time that a stage does not need goes to the later ones, less `reserve` seconds.

        `resumed` holds the facts of the PARTS checkpoint, whose weights are in place.
        """
        midway = None
        if resumed:
            self.number, midway = resumed["stage"], self.checkpoints.read(STAGE)
            midway = midway if midway and midway.facts["stage"] == self.number else None
            self._carry_on(midway.facts if midway else resumed)
        for role, stage in stages[self.number :]:
            reseed(self.seed, self.number)
            learner = Learner(stage, self.device)  # before the time is shared out, so that its setup does not starve it
            share = stage.share / sum(later.share for _, later in stages[self.number :])
            position = Position(self.budget.steps, max(share * (self.budget.left - reserve), 0))
            loop = Loop(learner, position, (self.seed, self.number), self.log)
            if midway:
                loop.restore(midway)
                self._carry_on(midway.facts)
                say(f"{stage.title}: carrying on from step {loop.at.step:,}.")
            self._train(loop, role)
            midway = None

    def _train(self, loop: Loop, role: str) -> None:
        saved_at = clock.now()
        with HeldInterrupts() as interrupts, task(loop.stage.title) as show:
            while loop.at.done < 1:
                loop.advance()
                show(loop.at.done)
                is_due, must_stop = team.highest([clock.now() - saved_at > SECONDS_BETWEEN_SAVES, interrupts.caught])
                if (is_due or must_stop) and (saved := loop.saved()):
                    self._save(STAGE, saved)
                    saved_at = clock.now()
                if must_stop:
                    team.total(0)  # the leader has finished writing
                    interrupts.caught = signal.Signals(round(must_stop))
                    say(f"Stopped at step {loop.at.step:,}, and saved. The same command with --resume carries on.")
                    raise KeyboardInterrupt
            loop.finish(role)
            self.number += 1
            self.save_parts()

    def _save(self, name: str, saved: Saved) -> None:
        facts = {"stage": self.number, "spent": self.budget.spent, "left": self.budget.left, "log": self.log.secure()}
        self.checkpoints.write(name, saved.tensors, **saved.facts, **facts)

    def _carry_on(self, facts: dict[str, Any]) -> None:
        self.budget.set(facts["spent"], facts["left"])
        self.log.cut_to(facts["log"])
