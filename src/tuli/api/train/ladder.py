"""Fitting the pass over the photos into the budget."""

import math
from collections.abc import Sequence

import torch

from tuli import team
from tuli.data.photo import Photo
from tuli.errors import TuliError
from tuli.progress import counted, say
from tuli.training.budget import Budget
from tuli.vision.backbone import CHEAPEST, DEFAULT, DINOV2, VGG, Backbone
from tuli.vision.features import Extractor
from tuli.vision.hub import fetch

# Best first. Each takes about three quarters of the time of the one before.
SIDES = {
    DEFAULT: (224, 192, 160, 128),
    DINOV2: (224, 196, 168, 140, 112),
    CHEAPEST: (128, 96, 64),
    VGG: (224, 192, 160, 128, 96),
}
MOST_FOR_FEATURES = 0.75  # of the budget, when even the cheapest overruns its usual share
LEAST_TRAINING_SECONDS = 6


def choose_backbone(
    wanted: Backbone | str | None, photos: Sequence[Photo], budget: Budget, share: float, device: torch.device
) -> Backbone:
    """The best backbone whose features take at most `share` of the time that is left. Cached ones take none."""
    if budget.minutes is None:
        return wanted if isinstance(wanted, Backbone) else Backbone.named(wanted or _usual())
    if isinstance(wanted, Backbone):
        rungs = [(wanted.name, wanted.resolution)]
    else:
        models = [wanted] if wanted else [_usual(), CHEAPEST]
        rungs = [(model, side) for model in models for side in SIDES.get(model, [0])]
    costs: dict[Backbone, float] = {}
    for number, (model, side) in enumerate(rungs):
        backbone = wanted if isinstance(wanted, Backbone) else Backbone.named(model)
        backbone = backbone if side in (0, backbone.resolution) else backbone.at(side)
        costs[backbone] = Extractor(backbone, device).seconds_for(photos) / team.size
        if costs[backbone] <= min(share * budget.left, budget.left - LEAST_TRAINING_SECONDS):
            # One rung of resolution is worth less than the time that a cached one leaves for training.
            lower = [backbone.at(s) for m, s in rungs[number + 1 : number + 2] if m == model]
            cached = [each for each in lower if not Extractor(each, device).store.lacking(photos, verify=False)]
            return cached[0] if cached and costs[backbone] > 0.1 * budget.left else backbone
    cheapest = min(costs, key=costs.__getitem__)
    needed = max(costs[cheapest] / MOST_FOR_FEATURES, costs[cheapest] + LEAST_TRAINING_SECONDS)
    if needed > budget.left:
        least = math.ceil(1.2 * (budget.spent + needed) / 6) / 10
        raise TuliError(
            f"--minutes {budget.minutes:g} is too little for {counted(len(photos), 'photo')} on this machine. "
            f"The least that would do is --minutes {least:g}."
        )
    return cheapest


def _usual() -> str:
    """CLIP, unless a firewall or a mirror offers DINOv2 alone."""
    try:
        fetch(DEFAULT)
    except TuliError as error:
        try:
            fetch(DINOV2)
        except TuliError:
            raise error from None
        say(f"Could not get {DEFAULT}. {DINOV2} takes its place, and gives weaker captions and search.")
        return DINOV2
    return DEFAULT
