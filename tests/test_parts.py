"""What must hold for every captioner and painter in the tables."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import tuli
from tuli.captioners import CAPTIONERS
from tuli.data.corpus import Text
from tuli.data.photo import find_photos
from tuli.painters import PAINTERS

KINDS = [{"captioner": name, "painter": "none"} for name in CAPTIONERS]
KINDS += [{"captioner": "none", "painter": name} for name in PAINTERS]


def outputs(model, garden):
    return (
        model.search("red flower", garden),
        model.captioner and model.caption(garden / "photos" / "0001.jpg"),
        model.painter and model.draw("red flower", seed=1)[0].tobytes(),
    )


def weights(folder):
    return {
        (file.parent.name, key): value
        for file in folder.glob("*/*.safetensors")
        for key, value in load_file(file).items()
    }


@pytest.mark.parametrize("kinds", KINDS, ids=str)
def test_training_is_repeatable_reaches_every_weight_and_survives_saving(garden, tmp_path, kinds):
    trained = tuli.train(garden, tmp_path / "a", steps=3, seed=5, device="cpu", **kinds)
    assert outputs(tuli.load(tmp_path / "a", device="cpu"), garden) == outputs(trained, garden)

    tuli.train(garden, tmp_path / "again", steps=3, seed=5, device="cpu", **kinds)
    tuli.train(garden, tmp_path / "shorter", steps=1, seed=5, device="cpu", **kinds)
    first, again, shorter = (weights(tmp_path / name) for name in ("a", "again", "shorter"))
    assert all(torch.equal(first[key], again[key]) for key in first)
    for role in json.loads((tmp_path / "a" / "config.json").read_text())["parts"]:
        for name, _ in getattr(trained, role).named_parameters():
            assert not torch.equal(first[role, name], shorter[role, name]), f"{role}.{name} is not trained"


@pytest.fixture(scope="module")
def seen(model, garden):
    return model.extractor.features(find_photos([garden])[:5])


def test_decoding_with_the_cache_agrees_with_reading_a_whole_caption(model, seen):
    drafts = [own[-1] for own in model.captioner.caption(seen[:], "und", beam=3)]
    nats, tokens = model.captioner.surprise(seen[:], [[Text(draft.text)] for draft in drafts])
    assert [draft.log_probability for draft in drafts] == pytest.approx((-nats / tokens).tolist(), abs=1e-4)


def test_captions_that_share_a_row_do_not_see_each_other(model, seen):
    captions = [Text("A small red flower."), Text("This large flower has thin petals."), Text("Blue.")] * 12
    together, _ = model.captioner.surprise(seen[:1], [captions])
    apart, _ = model.captioner.surprise(seen[[0] * len(captions)], [[caption] for caption in captions])
    assert together.item() == pytest.approx(apart.sum().item(), rel=1e-4)


def test_a_picture_depends_on_its_prompt_and_seed_alone(model):
    pictures = model.draw(["a red flower", "a blue flower", "a red flower"], n=4, seed=7)
    assert len({picture.tobytes() for picture in pictures}) == 12
    for picture in pictures[::5]:
        (alone,) = model.draw(picture.info["prompt"], seed=picture.info["seed"])
        assert np.array_equal(alone, picture)


def test_guidance_turns_a_code_and_does_not_lengthen_it(model):
    flow, noise = model.painter.flow, torch.randn(4, model.painter.code)
    text = torch.nn.functional.normalize(torch.randn(4, flow.text.vectors.shape[1]))
    plain, guided = (flow.sample(noise, text, guidance) for guidance in (1, 5))
    assert not torch.allclose(plain, guided)
    assert torch.allclose(plain.norm(dim=1), guided.norm(dim=1))
