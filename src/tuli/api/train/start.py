"""Deciding whether a run starts, carries on or is already done."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from tuli import team
from tuli.api.train.plan import Plan
from tuli.api.train.recipe import Recipe
from tuli.api.train.run import Run, has_begun
from tuli.api.train.wishes import Wishes
from tuli.data import Data, read_corpus
from tuli.data.corpus import Corpus
from tuli.data.summary import summarise
from tuli.errors import TuliError
from tuli.model import Model, load
from tuli.model.destination import Destination
from tuli.model.folder import RUN, holds_model
from tuli.model.kinds import name_of
from tuli.progress import say
from tuli.training.budget import Budget


def start(
    data: Data,
    folder: Path,
    wishes: Wishes,
    own: Mapping[str, Any],
    *,
    began: float,
    device: torch.device,
    resume: bool,
    overwrite: bool,
) -> Model:
    destination = Destination(folder)
    with destination.held() if team.leads() else nullcontext():
        state, recorded = team.agreed(_look(destination, resume, overwrite) if team.leads() else None)
        plan, corpus = recorded and Plan(**recorded), None
        if plan:
            try:
                resumed = wishes.carrying_on(Wishes(**plan.wishes))
                plan.require_same_data(corpus := _read(data, resumed))
                wishes = resumed
            except TuliError:
                if not (state == "finished" and overwrite):
                    raise
                state, corpus = "new", None  # it is some other run's model
                if team.leads():
                    destination.require_free(overwrite)
        if state == "finished":
            say(f"{folder} has finished its training, so there is nothing to resume.")
            if not holds_model(folder):
                raise SystemExit(0)  # this machine is not the one that has it
            return load(folder, device=str(device), **own)
        budget = Budget(wishes.minutes, wishes.steps, began)
        recipe = Recipe.of(wishes, own) if state == "new" else None
        corpus = corpus or _read(data, wishes)
        if recipe and not corpus.split("train"):
            raise TuliError("No photo is in the training split. Check the split's files, or --split.")
        if recipe:
            kinds: dict[str, Any] = {role: name_of(role, recipe.classes.get(role)) for role in ("captioner", "painter")}
            wishes = replace(wishes, seed=wishes.seed or 0, **kinds)
            if team.leads():
                plan = Plan.make(wishes, recipe, corpus, budget, device)
                destination.discard()
                plan.write(destination.scratch / RUN)
            plan = Plan(**team.agreed(vars(plan) if team.leads() else None))
            plan.require_same_data(corpus)  # as the other machines have
        try:
            return Run(wishes, plan, corpus, budget, destination, device)(recipe, own)
        except TuliError:
            if team.leads() and not has_begun(destination):
                destination.discard()
            raise
        except OSError as error:
            raise TuliError(f"{error}. What was saved is whole: mend that, then carry on with --resume.") from error


def _read(data: Data, wishes: Wishes) -> Corpus:
    say(summarise(corpus := read_corpus(data, **wishes.reading)))
    return corpus


def _look(destination: Destination, resume: bool, overwrite: bool) -> tuple[str, dict[str, Any] | None]:
    """Whether the run is "new", "begun" or "finished", and the plan that is to be kept to."""
    folder = destination.folder
    if resume and (plan := Plan.read(destination.scratch / RUN)):
        return "begun" if has_begun(destination) else "new", vars(plan)
    if resume and holds_model(folder) and (plan := Plan.read(folder / RUN)):
        return "finished", vars(plan)
    if not overwrite and has_begun(destination) and (destination.scratch / RUN).exists():
        raise TuliError(f"{folder} holds an unfinished run. Carry on with --resume, or start again with --overwrite.")
    destination.require_free(overwrite)
    if resume:
        say(f"{folder} has no run to resume, so this one starts from the beginning.")
    return "new", None
