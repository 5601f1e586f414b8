"""The model card, as Hugging Face shows it."""

import re
import shlex

from tuli.data.corpus import UNNAMED_LANGUAGE
from tuli.model import Model
from tuli.model.folder import RUN
from tuli.report.findings import Findings
from tuli.report.pages import render
from tuli.vision.backbone import CHEAPEST, DEFAULT, DINOV2, VGG

# As their own cards give them.
LICENCES = dict.fromkeys((DEFAULT, DINOV2, CHEAPEST), "Apache-2.0") | {VGG: "BSD-3-Clause"}


def card(model: Model, name: str, has_onnx: bool) -> str:
    named = [each for each in model.languages if each != UNNAMED_LANGUAGE]
    return render(
        "card.md",
        name=name,
        folder=shlex.quote(re.sub(r"[\x00-\x1f`]", "", name)),
        model=model,
        findings=Findings(name, model, model.folder / RUN),
        languages=named,
        codes=[each.lower() for each in named if re.fullmatch("[A-Za-z]{2,3}", each)],
        licence=LICENCES.get(model.backbone.name),
        bert=model.painter and getattr(model.painter.settings, "bert", None),
        has_onnx=has_onnx,
    )
