"""The one loop that trains every stage of every part."""

import copy
import math
import time
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim import Optimizer

from tuli.errors import TuliError
from tuli.layers.devices import mixed_precision
from tuli.progress import task
from tuli.training.average import Average
from tuli.training.budget import Allowance, Budget
from tuli.training.log import Log
from tuli.training.stage import Stage, Turns

LOSS_RECORDS, REVIEWS = 48, 6  # in the course of one stage


def run_stages(
    stages: Sequence[tuple[str, Stage]], budget: Budget, reserve: float, device: torch.device, log: Log
) -> None:
    """Trains each part's stages. Time that one does not need goes to the later ones, less `reserve` seconds."""
    for number, (part, stage) in enumerate(stages):
        share = stage.share / sum(later.share for _, later in stages[number:])
        with task(stage.title) as show:
            turns = stage.prepare()  # before the time is shared out, so that no stage is starved by its own setup
            loop = Loop(stage, turns, budget.allow(share, reserve), device, log)
            while loop.done < 1:
                loop.advance()
                show(loop.done)
            loop.finish(part)


class Loop:
    def __init__(self, stage: Stage, turns: Turns, allowance: Allowance, device: torch.device, log: Log) -> None:
        self.began = time.monotonic()
        self.stage, self.turns, self.allowance, self.device, self.log = stage, turns, allowance, device, log
        self.rates = [(group, group["lr"]) for turn in self.turns for each in turn for group in each.param_groups]
        self.average = Average(stage.network, stage.averaged)
        self.step, self.done = 0, 0.0
        self.terms: dict[str, list[Tensor]] = defaultdict(list)
        self.best_score, self.best_step, self.best_weights = -math.inf, 0, stage.network.state_dict()
        self.review_seconds = 0.0
        stage.network.train()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    def advance(self) -> None:
        for group, rate in self.rates:
            group["lr"] = rate * self.stage.rate(self.done)
        losses = self.stage.losses(self.step)
        for optimisers in self.turns:
            with mixed_precision(self.device):
                terms = next(losses)
            self._descend(torch.stack([term.float() for term in terms.values()]).sum(), optimisers)
            for name, term in terms.items():
                self.terms[name].append(term.detach())
        self.average.update(self.step)
        self.step += 1

        before, self.done = self.done, min(max(self.done, self._progress()), 1)
        if int(self.done * LOSS_RECORDS) > int(before * LOSS_RECORDS):
            self._record_losses()
        if int(self.done * REVIEWS) > int(before * REVIEWS):
            self._review()

    def finish(self, part: str) -> None:
        self.stage.network.load_state_dict(self.best_weights)
        self.stage.network.eval().zero_grad()
        reason = "steps" if self.allowance.steps else "enough" if self.step >= self.stage.enough else "time"
        self.log.write(self.stage.title, self.step, self.seconds, part=part, ended=reason, kept_step=self.best_step)

    def _progress(self) -> float:
        if self.allowance.steps:
            return self.step / self.allowance.steps
        # The last review has to fit in too.
        available = self.allowance.seconds - self.review_seconds
        return max(self.step / self.stage.enough, self.seconds / max(available, 1e-9))

    def _descend(self, loss: Tensor, optimisers: Sequence[Optimizer]) -> None:
        weights = [weight for each in optimisers for group in each.param_groups for weight in group["params"]]
        for optimiser in optimisers:
            optimiser.zero_grad()
        loss.backward(inputs=weights)
        if self.stage.clip:
            torch.nn.utils.clip_grad_norm_(weights, self.stage.clip, foreach=True)
        for optimiser in optimisers:
            optimiser.step()

    def _record_losses(self) -> None:
        means = {name: torch.stack(values).float().mean().item() for name, values in self.terms.items()}
        self.terms.clear()
        if not all(map(math.isfinite, means.values())):
            raise TuliError(f"{self.stage.title} diverged at step {self.step}. Try another --seed.")
        self.log.write(self.stage.title, self.step, self.seconds, train=means)

    def _review(self) -> None:
        """Tries the averaged weights, and keeps them unless earlier ones scored higher."""
        began, stage = self.seconds, self.stage
        with self.average.applied(), torch.no_grad():
            stage.settle()
            stage.network.eval()
            with mixed_precision(self.device):
                figures = stage.validate()
            self.log.pictures(stage.title, self.step, self.seconds, stage.preview())
            if (score := figures.get("score", -math.inf)) >= self.best_score:
                self.best_score, self.best_step = score, self.step
                self.best_weights = copy.deepcopy(stage.network.state_dict())
        stage.network.train()
        if figures:
            self.log.write(stage.title, self.step, self.seconds, validation=figures)
        self.review_seconds = self.seconds - began
