"""The page that `train` leaves in a model's folder."""

from pathlib import Path

from tuli.model import Model
from tuli.training.part import Material


def write_training_report(model: Model, material: Material, run: Path, page: Path, seconds: float) -> None:
    page.write_text("<!doctype html><title>tuli</title>", encoding="utf-8")
