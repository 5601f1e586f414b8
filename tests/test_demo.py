from pathlib import Path
from statistics import mode

import numpy as np
import pytest

import tuli
from tuli.api.garden import BANGLA, COLOURS, Flower, grow_garden, plant

pytestmark = pytest.mark.slow


def main_colour(picture):
    """The flower colour that most pixels are near to."""
    distances = np.linalg.norm(np.asarray(picture, float).reshape(-1, 1, 3) - list(COLOURS.values()), axis=2)
    return list(COLOURS)[np.bincount(distances.argmin(1)[distances.min(1) < 70], minlength=1).argmax()]


def test_colours_come_out_right_in_all_three_directions_and_both_languages(tmp_path):
    small = {"captioner.width": 128, "painter.batch": 8}
    model = tuli.train(grow_garden(tmp_path / "garden", 144), tmp_path / "model", steps=200, settings=small)
    truth = plant(tmp_path / "new", 12, seed=1)
    for language, name in (("en", str), ("bn", BANGLA.get)):
        for caption, flower in zip(model.caption(truth, language=language), truth.values(), strict=True):
            assert [colour for colour in COLOURS if name(colour) in caption.text] == [flower.colour]
        for colour in COLOURS:
            found = model.search(name(colour), tmp_path / "new", k=1)
            assert truth[Path(found[0].path)].colour == colour
        prompts = [Flower(colour, "round", "large").captions(language)[0] for colour in COLOURS]
        assert [mode(map(main_colour, model.draw(prompt, 7, seed=0))) for prompt in prompts] == list(COLOURS)


def test_the_demo_says_where_to_look_and_replaces_nothing(tmp_path, monkeypatch):
    from tuli.api import demo

    monkeypatch.setattr(demo, "PHOTOS", 36)
    monkeypatch.setattr(demo, "train", lambda data, folder, **_: tuli.train(data, folder, steps=2))
    result = tuli.demo(tmp_path)
    assert str(tmp_path / "model" / "report.html") in str(result)
    assert sorted(result.drawn) == sorted((tmp_path / "drawn").iterdir())
    with pytest.raises(tuli.TuliError, match="already holds"):
        tuli.demo(tmp_path)
