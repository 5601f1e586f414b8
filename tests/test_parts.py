"""What must hold for every captioner and painter in the tables."""

import numpy as np
import pytest
import tiny
import torch
from PIL import Image

import tuli
from tuli.captioners import CAPTIONERS
from tuli.data.corpus import Text
from tuli.data.photo import find_photos
from tuli.painters import PAINTERS
from tuli.training.learner import Learner


def test_every_row_of_the_tables_has_a_tiny_model():
    assert (set(tiny.KINDS), set(tiny.KINDS.values())) == (set(PAINTERS), {*CAPTIONERS, "none"})


@pytest.mark.parametrize("painter", tiny.KINDS)
def test_a_model_survives_saving(tiny_model, garden, painter):
    trained = tiny_model(painter)
    assert tiny.outputs(tuli.load(trained.folder), garden) == tiny.outputs(trained, garden)


@pytest.mark.parametrize("painter", tiny.KINDS)
def test_every_weight_gets_a_gradient(garden, networks, tmp_path, monkeypatch, painter):
    reached, aides, learn = set(), [], Learner.learn

    def noting(learner, *arguments):
        terms = learn(learner, *arguments)
        reached.update(weight for turn in learner.weights for weight in turn if weight.grad.any())
        aides.extend(learner.stage.aides)
        return terms

    monkeypatch.setattr(Learner, "learn", noting)
    whole = {"painter.bert_layers": 2} if painter == "stackgan-bert" else {}
    model = tuli.train(garden, tmp_path, **tiny.options(painter, networks, steps=2, settings=whole))
    networks = [*model.parts.values(), *aides]
    assert [name for each in networks for name, weight in each.named_parameters() if weight not in reached] == []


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


@pytest.mark.parametrize("painter", tiny.KINDS)
def test_a_blend_runs_from_one_prompts_picture_to_the_others(tiny_model, painter):
    model, prompts = tiny_model(painter), ["a red flower", "thin blue petals"]
    first, _, last = model.blend(*prompts, 3, seed=2)
    assert [first, last] == [Image.fromarray(np.asarray(model.draw(prompt, seed=2)[0])) for prompt in prompts]


@pytest.mark.parametrize("painter", tiny.KINDS)
def test_a_picture_depends_on_its_prompt_and_seed_alone(tiny_model, painter):
    model = tiny_model(painter)
    pictures = model.draw(["a red flower", "a small blue flower", "a red flower"], n=4, seed=7)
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
