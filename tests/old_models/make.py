"""Saves a tiny model of each kind, with its outputs, once for each new format: PYTHONPATH=tests python THIS-FILE."""

import json
import shutil
import tempfile
from pathlib import Path

import tiny

import tuli
from tuli.api.garden import grow_garden
from tuli.model.folder import FORMAT_VERSION
from tuli.vision.backbone import CHEAPEST

HERE = Path(__file__).parent

with tempfile.TemporaryDirectory() as scratch:
    networks, garden = tiny.make_networks(Path(scratch)), grow_garden(Path(scratch, "garden"), 36)
    for painter in tiny.KINDS:
        folder = HERE / f"format-{FORMAT_VERSION}" / painter
        options = tiny.options(painter, networks, steps=60, backbone=CHEAPEST)
        model = tuli.export(tuli.train(garden, Path(scratch, painter), **options), folder)
        # The backbone is on Hugging Face, and too large to keep here.
        shutil.rmtree(folder / "backbone")
        (folder / "README.md").unlink()
        config = json.loads((folder / "config.json").read_text()) | {"holds_backbone": False}
        (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")

        model, photo = tuli.load(folder), HERE / "flower.png"
        model.draw("a red flower", seed=1)[0].save(folder / "expected.png")
        captions = {each: model.caption(photo, language=each) for each in model.languages if model.captioner}
        expected = {"captions": captions, "score": model.search("a red flower", photo)[0].score}
        (folder / "expected.json").write_text(json.dumps(expected, ensure_ascii=False, indent=2) + "\n", "utf-8")
