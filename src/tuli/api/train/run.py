"""One training run, from its plan to the saved model."""

import math
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import nn

from tuli import team
from tuli.api.train.plan import Plan
from tuli.api.train.recipe import Recipe
from tuli.api.train.wishes import Wishes
from tuli.data.corpus import SPLITS, Corpus
from tuli.layers.devices import speed
from tuli.model import Model
from tuli.model.confidence import Confidence
from tuli.model.destination import CHECKPOINTS, Destination
from tuli.model.folder import REPORT, RUN, build, write
from tuli.model.kinds import Kind, name_of
from tuli.model.trial import Trial, try_captioner
from tuli.progress import duration, say
from tuli.report.training import write_training_report
from tuli.text.vocabulary import Vocabulary
from tuli.training.budget import DEFAULT_MINUTES, Budget
from tuli.training.checkpoints import Checkpoints
from tuli.training.course import PARTS, Course
from tuli.training.log import Log
from tuli.training.loop import reseed
from tuli.training.part import USUAL_EFFORT, Material, Part, Sample
from tuli.training.rehearsal import rehearse
from tuli.vision.features import Extractor

REPORT_SECONDS = 2.5
KINDS = "kinds"  # the checkpoint of each part's kind, settings and vocabulary. With it, a run has begun.


def has_begun(destination: Destination) -> bool:
    return (destination.scratch / CHECKPOINTS / f"{KINDS}.safetensors").exists()


@dataclass
class Run:
    wishes: Wishes
    plan: Plan
    corpus: Corpus
    budget: Budget
    destination: Destination
    device: torch.device

    def __call__(self, recipe: Recipe | None, own: Mapping[str, Kind]) -> Model:
        """With no recipe, it carries on from its checkpoints."""
        material, checkpoints = self._material(recipe), Checkpoints(self.destination.scratch / CHECKPOINTS)
        with closing(Log(self.destination.scratch / RUN)) as log, torch.random.fork_rng(devices=[]):
            course = Course(nn.ModuleDict(), self.budget, self.device, material.seed, log, checkpoints)
            if recipe:
                self._begin(recipe, material, course)
            # A new run reads its parts back too, so that every process starts from the leader's.
            kinds, saved = checkpoints.read(KINDS), checkpoints.read(PARTS)
            assert kinds and saved
            parts: dict[str, Any] = {
                role: build(role, each["kind"], own, each["settings"], Vocabulary(each["tokens"])).to(self.device)
                for role, each in kinds.facts.items()
            }
            course.parts = nn.ModuleDict(parts)
            course.parts.load_state_dict(saved.tensors)
            stages = [(role, stage) for role, part in parts.items() for stage in part.stages(material)]
            reserve = min(3 + 0.015 * saved.facts["left"], 12)  # seconds for the confidence, the report and saving
            course.run(stages, reserve, None if recipe else saved.facts)
        course.parts.eval().requires_grad_(False)
        model = Model(self.destination.folder, self.plan.languages(self.corpus), material.backbone, **parts)
        if team.leads():
            self._finish(model, material)
        model.confidence, model.training = (
            Confidence(team.agreed(model.confidence.weights)),
            team.agreed(model.training),
        )
        return model

    def _material(self, recipe: Recipe | None) -> Material:
        wishes, budget, splits = self.wishes, self.budget, self.plan.examples(self.corpus)
        extractor = Extractor(self.plan.chosen_backbone(wishes), self.device)
        processes = f" in {team.size} processes" if team.size > 1 else ""
        say(f"Training on the {self.device.type.upper()}{processes}, with features from {extractor.backbone}.")
        is_limited = recipe and budget.is_open and not recipe.follows_a_paper
        if is_limited:
            say(f"This takes as long as the features need, and at most {DEFAULT_MINUTES} minutes more. See --minutes.")
        extractor.features_together([example.photo for split in splits for example in split])
        if is_limited:
            budget.set(budget.spent, 60 * DEFAULT_MINUTES)
        train, validation = (Sample(each, extractor.features([one.photo for one in each])) for each in splits)
        if self.device.type == "cuda":
            train.features.hold(torch.cuda.mem_get_info(self.device)[0] // 4)
        effort = 0.75 * speed(self.device) * max(budget.left, 0) if math.isfinite(budget.left) else USUAL_EFFORT
        hidden = tuple(self.plan.hidden_words)
        return Material(
            train,
            validation,
            extractor,
            wishes.seed or 0,
            hidden,
            wishes.word_vectors,
            team.agreed(effort),
            budget.steps,
        )

    def _begin(self, recipe: Recipe, material: Material, course: Course) -> None:
        reseed(material.seed)
        parts: dict[str, Part] = {role: part.to(self.device) for role, part in recipe.parts(material).items()}
        if self.budget.is_open and recipe.follows_a_paper:
            seconds = sum(rehearse(part, material) for part in parts.values())
            say(f"The paper's whole schedule will take about {duration(seconds)} here. See --minutes and --resume.")
        course.parts = nn.ModuleDict(parts)
        course.save_parts()
        described = {
            role: {
                "kind": name_of(role, type(part)),
                "settings": asdict(part.settings),
                "tokens": part.vocabulary.tokens,
            }
            for role, part in parts.items()
        }
        course.checkpoints.write(KINDS, {}, **described)

    def _finish(self, model: Model, material: Material) -> None:
        folder, scratch = self.destination.folder, self.destination.scratch
        trials = _trials(model, material.validation, self.budget.left - REPORT_SECONDS)
        model.confidence = Confidence.fit(trials)
        model.training = {
            "minutes": self.budget.minutes,
            "steps": self.budget.steps,
            "seed": material.seed,
            "device": self.device.type,
            "photos": {name: len(self.plan.splits[name]) for name in SPLITS},
            "captions": len(material.train.captions),
            "seconds": round(self.budget.spent, 1),
            "hidden_words": len(material.hidden_words),
            "from_another_model": self.wishes.start is not None,
        }
        findings = write_training_report(model, material, trials, scratch / RUN, scratch / REPORT)
        model.training["scores"] = findings.scores
        lines = [*(f"{verdict.part}: {verdict.headline}." for verdict in findings.verdicts), *findings.remarks]
        write(model, scratch)
        self.destination.install()
        say("\n".join(lines))
        say(f"Trained in {duration(self.budget.spent)}. The model is in {folder}; {folder / REPORT} shows how it does.")
        say(f"{RUN}/ and {REPORT} hold your photos, captions and paths. `tuli export` makes a copy to share.")


def _trials(model: Model, validation: Sample, seconds: float) -> list[Trial]:
    if not model.captioner:
        return []
    share = seconds / len(model.languages)
    trials = (
        try_captioner(model.captioner, model.embedding, validation, each, each, share) for each in model.languages
    )
    return [trial for trial in trials if trial]
