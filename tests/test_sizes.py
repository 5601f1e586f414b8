"""The sizes of networks and pictures follow the budget, and crops show what whole pictures do."""

from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
import torch.nn.functional as F

import tuli
from tuli.captioners.transformer import TransformerCaptioner
from tuli.data import read_corpus
from tuli.layers.crops import cropped
from tuli.painters.flow import FlowPainter
from tuli.painters.flow.decoder import CELLS
from tuli.training.part import Material, Sample


@pytest.fixture(scope="module")
def material(tiny_model, garden):
    extractor, examples = tiny_model("default").extractor, read_corpus(garden).split("train")
    sample = Sample(examples, extractor.features([each.photo for each in examples]))
    return Material(sample, sample, extractor)


@pytest.mark.parametrize(
    ("budget", "chosen", "size"),
    [
        ({"effort": 10_000}, {}, 64),
        ({"effort": 10**6}, {}, 128),  # all that the garden's photos have
        ({"steps": 100}, {}, 64),
        ({"effort": 10_000}, {"size": 256}, 256),
    ],
)
def test_the_size_is_the_largest_that_the_budget_and_the_photos_allow(material, budget, chosen, size):
    assert FlowPainter.create(replace(material, **budget), **chosen).settings.size == size


def test_a_short_budget_gets_a_narrow_captioner_unless_the_user_chooses(material):
    short = replace(material, effort=0)
    made = (
        TransformerCaptioner.create(each, **chosen)
        for each, chosen in ((short, {}), (material, {}), (short, {"width": 64}))
    )
    assert [each.settings.width for each in made] == [128, 256, 64]


@pytest.fixture(params=[128, 256])
def stage(material, request):
    stage = FlowPainter.create(material, size=request.param, width=4).stages(material)[1]
    stage.prepare()
    return stage


CORNERS = np.array([[0, 0], [3, 7], [16, 1]])


@torch.no_grad()
def test_a_close_up_is_a_crop_of_the_whole_picture(stage):
    for detail in stage.decoder.details:
        detail.grain.zero_()
        detail.colour.weight.normal_(std=0.1)
    canvas, zoom = stage.decoder.sketch(stage.codes[:3]), stage.zooms[-1]
    whole = cropped(stage.decoder.refine(canvas, zoom).tanh(), CORNERS * 2 * zoom, 64)
    close, _ = stage._close_up(canvas, CORNERS, zoom)
    torch.testing.assert_close(close[..., 12:-12, 12:-12], whole[..., 12:-12, 12:-12], atol=1e-4, rtol=0)
    assert (close - whole).abs().mean() < 0.01


def test_real_close_ups_show_the_same_place_mirrored_or_not(stage):
    numbers = np.array([0, 1, len(stage.sharp) + 2])
    for zoom in stage.zooms[1:]:
        wanted = cropped(stage.real(numbers), 2 * CORNERS, CELLS * 2 // zoom)
        assert (F.avg_pool2d(stage._real_close_up(numbers, CORNERS, zoom), zoom) - wanted).abs().mean() < 0.03


def test_a_small_painter_can_go_on_to_a_larger_size(garden, networks, tmp_path):
    small = tuli.train(garden, tmp_path / "small", **tiny.options("default", networks, steps=1, size=64))
    large = tuli.train(garden, tmp_path / "large", from_model=small.folder, steps=1, size=128)
    assert [each.draw("red")[0].size for each in (small, large)] == [(64, 64), (128, 128)]
