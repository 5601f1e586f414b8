"""One training run, from the corpus to the saved model."""

from contextlib import closing
from pathlib import Path
from typing import Any

import torch

from tuli.api.plan import choose_backbone
from tuli.api.recipe import Recipe
from tuli.data.corpus import SPLITS, Corpus
from tuli.model import Model
from tuli.model.confidence import Confidence
from tuli.model.destination import building
from tuli.model.folder import REPORT, RUN, write
from tuli.model.split_record import write_split
from tuli.model.trial import Trial, try_captioner
from tuli.progress import duration, say
from tuli.report.training import write_training_report
from tuli.training.batches import evenly
from tuli.training.budget import DEFAULT_MINUTES, Budget
from tuli.training.log import Log
from tuli.training.loop import run_stages
from tuli.training.part import Material, Sample
from tuli.vision.features import Extractor

MOST_VALIDATION_PHOTOS = 500
REPORT_SECONDS = 2.5


def run(recipe: Recipe, corpus: Corpus, budget: Budget, folder: Path, overwrite: bool) -> Model:
    with building(folder, overwrite) as scratch, torch.random.fork_rng(devices=[]):
        material = _material(recipe, corpus, budget)
        torch.manual_seed(recipe.seed)
        parts: dict[str, Any] = {
            role: cls.create(material, **recipe.settings[role]).to(recipe.device)
            for role, cls in recipe.classes.items()
        }
        stages = [(role, stage) for role, part in parts.items() for stage in part.stages(material)]
        reserve = min(3 + 0.015 * budget.left, 12)  # seconds for the confidence, the report and saving
        with closing(Log(scratch / RUN)) as log:
            run_stages(stages, budget, reserve, recipe.device, log)

        for part in parts.values():
            part.eval().requires_grad_(False)
        languages = list(dict.fromkeys(caption.language for caption in material.train.captions))
        model = Model(folder, sorted(languages, key=corpus.languages.index), material.backbone, **parts)
        trials = _trials(model, material.validation, budget.left - REPORT_SECONDS)
        model.confidence = Confidence.fit(trials)
        model.training = {
            "minutes": budget.minutes,
            "steps": budget.steps,
            "seed": recipe.seed,
            "device": recipe.device.type,
            "photos": {name: len(corpus.split(name)) for name in SPLITS},
            "captions": len(material.train.captions),
            "seconds": round(budget.spent, 1),
        }
        write(model, scratch)
        write_split(scratch / RUN, corpus)
        verdicts = write_training_report(model, material, trials, scratch / RUN, scratch / REPORT)
    for verdict in verdicts:
        say(f"{verdict.part}: {verdict.headline}.")
    say(f"Trained in {duration(budget.spent)}. The model is in {folder}; {folder / REPORT} shows how it does.")
    say(f"Before you share the folder, remove {RUN}/ and {REPORT}: they hold your photos, captions and paths.")
    return model


def _trials(model: Model, validation: Sample, seconds: float) -> list[Trial]:
    if not model.captioner:
        return []
    share = seconds / len(model.languages)
    trials = (
        try_captioner(model.captioner, model.embedding, validation, each, each, share) for each in model.languages
    )
    return [trial for trial in trials if trial]


def _material(recipe: Recipe, corpus: Corpus, budget: Budget) -> Material:
    train, validation = corpus.split("train"), corpus.split("validation")
    # Their features cost as much as training photos' do, so a short run takes only as many as it can use.
    most = min(MOST_VALIDATION_PHOTOS, max(len(train) // 20, 120))
    validation = [validation[index] for index in evenly(len(validation), most)]
    photos = [example.photo for example in train + validation]
    backbone = choose_backbone(recipe.backbone, photos, budget, recipe.feature_share, recipe.device)
    say(f"Training on the {recipe.device.type.upper()}, with features from {backbone}.")
    if budget.minutes is None and budget.steps is None:
        say(f"This takes as long as the features need, and at most {DEFAULT_MINUTES} minutes more. See --minutes.")
    extractor = Extractor(backbone, recipe.device)
    extractor.features(photos)
    budget.features_are_ready()
    samples = (Sample(each, extractor.features([example.photo for example in each])) for each in (train, validation))
    return Material(next(samples), next(samples), backbone, recipe.device, recipe.seed, recipe.hidden_words)
