"""The table of caption scores."""

from collections import Counter

import numpy as np
import torch

from tuli.api.evaluate.contest import Contest
from tuli.captioners.base import Captioner
from tuli.data.corpus import Text
from tuli.metrics.baselines import best_single_caption, nearest_photos
from tuli.metrics.captions import Comparison
from tuli.metrics.intervals import Estimate
from tuli.metrics.table import Column, Table
from tuli.model import Model
from tuli.model.trial import BATCH, try_captioner
from tuli.text.words import words
from tuli.training.part import Sample


def score_captioners(contest: Contest) -> Table | None:
    able = [
        (findings, spoken, captioner)
        for findings, spoken in contest.entrants
        if (captioner := findings.model.captioner)
    ]
    if not able:
        return None
    table, resampling = Table("captions", contest.language), contest.resampling
    training = {tuple(words(text)) for example in contest.train for text in example.texts(contest.language)}

    def scores(texts: list[str], comparison: Comparison) -> dict[str, Estimate]:
        wordings = [tuple(words(text)) for text in texts]
        counts = Counter(wordings)
        found = {name: Estimate(draws) for name, draws in comparison.weighted(resampling.weights).items()}
        found["distinct"] = resampling.mean(np.array([100 / counts[wording] for wording in wordings]))
        if training:
            found["copied"] = resampling.mean(np.array([100 * (wording in training) for wording in wordings]))
        return found

    for findings, spoken, captioner in able:
        sample = contest.seen_by(findings.model)
        trial = try_captioner(captioner, findings.model.embedding, sample, contest.language, spoken)
        assert trial
        findings.trials.append(trial)
        perplexity = {"perplexity": _perplexity(captioner, sample, contest, spoken)}
        table.scored.append(Column(findings.name, "model", scores(trial.texts, trial.comparison) | perplexity))
        table.signature = trial.comparison.signature("test")
    if contest.train:
        for name, texts in _baselines(able[0][0].model, contest).items():
            table.scored.append(Column(name, "baseline", scores(texts, Comparison.of_texts(texts, contest.references))))
    return table


def _perplexity(captioner: Captioner, sample: Sample, contest: Contest, spoken: str) -> Estimate:
    captions = [[Text(text, spoken) for text in own] for own in contest.references]
    batches = (slice(start, start + BATCH) for start in range(0, len(captions), BATCH))
    surprises = [torch.stack(captioner.surprise(sample.features[batch], captions[batch])) for batch in batches]
    return Estimate(np.exp(contest.resampling.ratio(*torch.cat(surprises, 1).cpu().numpy()).draws))


def _baselines(model: Model, contest: Contest) -> dict[str, list[str]]:
    captions = [example.texts(contest.language) for example in contest.train]
    training = model.extractor.features([example.photo for example in contest.train])
    nearest = nearest_photos(contest.seen_by(model).features, training)
    return {
        "nearest photo's caption": [captions[number][0] for number in nearest],
        "best single caption": [best_single_caption(captions)] * len(contest.test),
    }
