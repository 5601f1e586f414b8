"""The page that `train` leaves in a model's folder."""

from pathlib import Path

import torch

from tuli.files import as_bytes, write_bytes
from tuli.model import Model
from tuli.model.sketches import Sketches
from tuli.model.trial import Trial
from tuli.report.findings import Findings, machine
from tuli.report.pages import render
from tuli.training.part import Material

PICTURES = 24


@torch.no_grad()
def write_training_report(model: Model, material: Material, trials: list[Trial], run: Path, page: Path) -> Findings:
    findings = Findings(model.folder.absolute().name, model, run, trials)
    if model.painter:
        prompts, pictures = zip(*model.painter.preview(material, PICTURES), strict=True)
        findings.sketches.append(Sketches.of(list(prompts), list(pictures), material.train.features.photos))
    write_bytes(page, as_bytes(training_page(findings)))
    return findings


def training_page(findings: Findings) -> str:
    return render("report.html", models=[findings], evaluation=None, split="validation", machine=machine())
