"""Training further with --from."""

import shutil

import pytest
import tiny
import torch

import tuli
from tuli import TuliError
from tuli.api.garden import grow_garden
from tuli.data.photo import find_photos

STILL = {"embedding.rate": 0, "embedding.text_rate": 0, "captioner.rate": 0}


@pytest.fixture(scope="module")
def more(tmp_path_factory):
    return grow_garden(tmp_path_factory.mktemp("more"), 12)


def test_it_starts_from_all_that_was_learnt_and_adds_a_language(model, garden, more, tmp_path):
    data = {"bn": more["bn"], "en": garden}
    grown = tuli.train(data, tmp_path, from_model=model.folder, steps=1, painter="none", settings=STILL)
    assert (grown.languages, grown.backbone) == (["bn", "en"], model.backbone)
    old = model.captioner.vocabulary.tokens
    assert grown.captioner.vocabulary.tokens[: len(old)] == old
    assert "লাল" in grown.captioner.vocabulary
    assert torch.equal(grown.captioner.decoder.words[: len(old)], model.captioner.decoder.words)
    assert grown.caption(garden / "photos" / "0001.jpg", language="en").text
    starts = grown.captioner.decoder.words[grown.captioner.vocabulary.encode(["<und:>", "<en:>"])]
    assert torch.equal(*starts)
    grown.embedding.trust, photo = model.embedding.trust, model.extractor.features(find_photos([garden])[:1])[:]
    for vectors in (lambda each: each.of_texts(["red flower"]), lambda each: each.of_photos(photo)[:, :-1]):
        assert torch.equal(vectors(grown.embedding), vectors(model.embedding))


@pytest.mark.parametrize("painter", tiny.KINDS)
def test_every_kind_can_be_trained_further(painter, tiny_model, more, tmp_path):
    old = tiny_model(painter)
    tuli.train(more["bn"], tmp_path, from_model=old.folder, steps=1)
    new = tuli.load(tmp_path)
    assert [type(part) for part in new.parts.values()] == [type(part) for part in old.parts.values()]
    assert new.draw("লাল red")[0].size == old.draw("red")[0].size


def test_scores_leave_out_what_the_earlier_model_has_seen(tiny_model, garden, more, tmp_path):
    old = tiny_model("default")
    new = tuli.train(more["en"], tmp_path, from_model=old.folder, steps=1, painter="none", split="100/0/0")
    assert tuli.evaluate(new, garden, split="0/0/100").photos <= old.training["photos"]["test"]


def test_hidden_words_stay_hidden_and_a_model_can_replace_itself(garden, networks, tmp_path):
    tuli.train(garden, tmp_path, hide_words=["red"], **tiny.options("canvasgan", networks, steps=1))
    assert "red" not in tuli.train(garden, tmp_path, from_model=tmp_path, steps=1, overwrite=True).captioner.vocabulary
    with pytest.raises(TuliError, match="Give --hide-words"):
        tuli.train(garden, tmp_path / "new", from_model=tuli.export(tmp_path, tmp_path / "shared"), steps=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"captioner.width": 128}}, "captioner.width"),
        ({"hide_words": ["red"]}, 'learnt to write "red"'),
        ({"backbone": "timm/resnet18.a1_in1k"}, "Leave out --backbone"),
    ],
)
def test_what_cannot_be_changed_is_named(tiny_model, garden, tmp_path, options, message):
    source = shutil.copytree(tiny_model("default").folder, tmp_path / "old")
    with pytest.raises(TuliError, match=message):
        tuli.train(garden, tmp_path / "new", from_model=source, steps=1, **options)
    assert not (tmp_path / "new").exists()
