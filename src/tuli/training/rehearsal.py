"""How long a whole schedule would take, judged from a few steps of a copy."""

import copy
import math
from dataclasses import replace

from tuli import clock
from tuli.training.learner import Learner
from tuli.training.part import Material, Part, Sample

PHOTOS, STEPS = 64, 2


def rehearse(part: Part, material: Material) -> float:
    """Seconds."""
    features = material.extractor.features(material.train.features.photos[:PHOTOS])
    few = replace(material, train=Sample(material.train.examples[:PHOTOS], features))
    seconds = 0.0
    for real, stage in zip(part.stages(material), copy.deepcopy(part).stages(few), strict=True):
        if math.isfinite(real.enough):
            learner = Learner(stage, material.device)
            learner.learn(0, 1)
            began = clock.now()
            for step in range(STEPS):
                learner.learn(1 + step, 1)
            seconds += real.enough * (clock.now() - began) / STEPS
    return seconds
