"""All that a report shows of one model."""

import platform
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from tuli.data.corpus import with_language
from tuli.data.photo import Photo
from tuli.files import cores
from tuli.metrics.judge import JUDGE
from tuli.metrics.measures import MEASURES
from tuli.model import Model
from tuli.model.kinds import TABLES, choosable, name_of
from tuli.model.sketches import Sketches
from tuli.model.trial import Trial
from tuli.report import verdicts
from tuli.report.plots import Plot, learning_curves
from tuli.report.verdicts import History, Verdict
from tuli.training.log import read_history

SHOWN = 6  # of the best captions, and of the worst
LIBRARIES = ("tuli", "torch", "onnxruntime", "timm", "numpy", "pillow")


class Captioned(NamedTuple):
    photo: Photo
    text: str
    confidence: float
    cider: float
    references: list[str]


@dataclass
class Findings:
    name: str
    model: Model
    run: Path  # absent from a model that was shared
    trials: list[Trial] = field(default_factory=list)
    sketches: list[Sketches] = field(default_factory=list)

    @cached_property
    def stages(self) -> dict[str, History]:
        stages = defaultdict(list)
        for line in read_history(self.run):
            stages[line["stage"]].append(line)
        return dict(stages)

    @cached_property
    def last_stages(self) -> dict[str, History]:
        """By part."""
        return defaultdict(list, {lines[-1]["part"]: lines for lines in self.stages.values() if "part" in lines[-1]})

    @cached_property
    def verdicts(self) -> list[Verdict]:
        last = self.last_stages
        found = [verdicts.on_captions(self.heading(trial), last["captioner"], trial) for trial in self.trials]
        if self.model.captioner and self.stages and not found:
            found.append(verdicts.on_captions("Captions", [], None))
        found += [verdicts.on_pictures(last["painter"], sketches) for sketches in self.sketches[:1]]
        return found + [verdicts.on_search(last["embedding"])] * bool(self.stages)

    @cached_property
    def remarks(self) -> list[str]:
        """What a reader of its scores must be told."""
        remarks = [remark for part in self.model.parts.values() for remark in part.remarks()]
        if self.model.painter and JUDGE.rpartition("/")[2].partition(".")[0] in self.model.backbone.name:
            remarks.append("Its backbone is the network that judges pictures, so the judge took part in its training.")
        for stage, lines in self.stages.items():
            remarks += [
                f"{stage} diverged at step {line['step']}: {line['diverged']}. It went back to step {line['back_to']}."
                for line in lines
                if "diverged" in line
            ]
        return remarks

    @property
    def scores(self) -> list[dict[str, Any]]:
        """The headline figures on the validation photos."""
        found: list[tuple[str, str, float, float]] = [
            (
                "captioner",
                f"{self.heading(trial)}: {MEASURES[name].title}",
                trial.comparison.scores()[name],
                len(trial.texts),
            )
            for trial in self.trials
            for name in ("cider", "bleu4")
        ]
        if search := verdicts.kept_figures(self.last_stages["embedding"]):
            found.append(("embedding", "Search: right photo first, %", 100 * search["recall_at_1"], search["photos"]))
        enough = [each for each in found if each[3] >= verdicts.FEWEST_TO_JUDGE_BY]
        return [dict(zip(("part", "measure", "value", "photos"), each, strict=True)) for each in enough]

    @cached_property
    def plots(self) -> list[Plot]:
        return [plot for stage, lines in self.stages.items() for plot in learning_curves(stage, lines)]

    @property
    def previews(self) -> Iterator[tuple[list[int], list[tuple[str, list[Image.Image]]]]]:
        """For each stage that has them: the steps, and each prompt with its picture at each step."""
        for lines in self.stages.values():
            if shown := [line for line in lines if "previews" in line]:
                rows = zip(*(line["previews"] for line in shown), strict=True)
                pictures = [(row[0]["prompt"], [self._preview(each["file"]) for each in row]) for row in rows]
                yield [line["step"] for line in shown], pictures

    def heading(self, trial: Trial) -> str:
        return with_language("Captions", trial.language)

    def captioned(self, trial: Trial) -> list[Captioned]:
        photos, confidences = (
            (each.photo for each in trial.examples),
            self.model.confidence(trial.signals, trial.language),
        )
        return list(
            map(Captioned, photos, trial.texts, confidences, trial.comparison.cider, trial.references, strict=True)
        )

    def extremes(self, trial: Trial) -> dict[str, list[Captioned]]:
        ranked = sorted(self.captioned(trial), key=lambda each: -each.cider)
        return {
            "best": ranked[: min(SHOWN, -(-len(ranked) // 2))],
            "worst": ranked[::-1][: min(SHOWN, len(ranked) // 2)],
        }

    def likest(self, sketches: Sketches) -> list[int]:
        """The pictures that come nearest to being copies."""
        return np.argsort(sketches.neighbours.closeness)[:8].tolist()

    @cached_property
    def settings(self) -> dict[str, Any]:
        settings = {f"backbone.{key}": value for key, value in self.model.backbone.as_dict().items()}
        settings["languages"] = ", ".join(self.model.languages)
        for role in TABLES:
            part = getattr(self.model, role)
            settings[role] = name_of(role, part and type(part))
            settings |= {
                f"{role}.{key}": getattr(part.settings, key) for key in (choosable(type(part)) if part else ())
            }
        for key, value in (self.model.training | {"scores": None}).items():
            settings |= {f"{key}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {key: value}
        return {k: round(v, 6) if isinstance(v, float) else v for k, v in settings.items() if v is not None}

    def _preview(self, name: str) -> Image.Image:
        # By its bare name, since the record may have come from a stranger.
        with Image.open(self.run / "previews" / Path(name).name) as picture:
            return picture.convert("RGB")


def machine() -> dict[str, str]:
    """What is making the page."""
    return {
        "machine": f"{platform.system()} on {platform.machine()}, {cores()} cores",
        "python": platform.python_version(),
        **{name: version(name) for name in LIBRARIES},
    }
