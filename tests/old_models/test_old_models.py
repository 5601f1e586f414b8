"""A model that a release has saved opens in every later one. Never change these folders: add a migration."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tuli
from tuli.captioners import CAPTIONERS
from tuli.painters import PAINTERS

HERE = Path(__file__).parent
FOLDERS = sorted(HERE.glob("format-*/*"))


def test_every_kind_is_kept():
    parts = [json.loads((folder / "config.json").read_text())["parts"] for folder in FOLDERS]
    assert {each.get("captioner") for each in parts} >= set(CAPTIONERS)
    assert {each["painter"] for each in parts} == set(PAINTERS)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_it_still_gives_what_it_gave(folder):
    model, photo = tuli.load(folder), HERE / "flower.png"
    expected = json.loads((folder / "expected.json").read_bytes())
    for language, (text, confidence) in expected["captions"].items():
        assert model.caption(photo, language=language) == (text, pytest.approx(confidence, abs=0.01))
    assert model.search("a red flower", photo)[0].score == pytest.approx(expected["score"], abs=0.01)
    drawn = np.asarray(model.draw("a red flower", seed=1)[0], int)
    assert np.abs(drawn - np.asarray(Image.open(folder / "expected.png"))).max() <= 2
