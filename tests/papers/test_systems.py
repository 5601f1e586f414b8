import gzip
import re
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import DistilBertForMaskedLM

import tuli
from tuli import TuliError
from tuli.api.draw import draw
from tuli.api.garden import grow_garden
from tuli.data.photo import find_photos
from tuli.data.word_vectors import read_word_vectors
from tuli.painters.stackgan import with_bert
from tuli.training.course import Course
from tuli.vision.backbone import VGG, Backbone
from tuli.vision.features import Extractor
from tuli.vision.plain import IMAGENET, timm_network

VECTORS = "the 0.5 1 -1\nRed 1 2 3\nred 9 9 9\nflower bed 7 7 7\nflower 4e0 5 6\nলাল 0 0 1\n"


@pytest.mark.slow
def test_vgg_gives_fc7_and_its_last_map(garden):
    (photo,), backbone = find_photos([garden])[:1], replace(Backbone.named(VGG), resolution=112)
    seen, network = Extractor(backbone, torch.device("cpu")).features([photo])[:], timm_network(backbone.folder)
    pixels = (np.asarray(photo.open().resize((112, 112))) / 255 - IMAGENET["mean"]) / IMAGENET["std"]
    x = torch.from_numpy(pixels).float().permute(2, 0, 1)[None]
    assert (seen.whole.shape, seen.tokens.shape) == ((1, 4096), (1, 1 + 7 * 7, 512))
    close = {"rtol": 1e-2, "atol": 1e-2}
    torch.testing.assert_close(seen.whole, network.forward_head(network.forward_features(x), pre_logits=True), **close)
    torch.testing.assert_close(seen.tokens[:, 1:], network.features[:-1](x).flatten(2).mT, **close)


def test_bert_is_tuned_from_its_top_and_chosen_by_the_script(tiny_model, networks, tmp_path, monkeypatch):
    text = tiny_model("stackgan-bert").painter.text
    before = DistilBertForMaskedLM.from_pretrained(networks / "bert").base_model
    layers = zip(text.layers, before.transformer.layer, strict=True)
    assert [torch.equal(ours.ffn.lin1.weight, theirs.ffn.lin1.weight) for ours, theirs in layers] == [True, False]

    assert tiny_model("stackgan-bert").painter.settings.bert == "bert"  # and not its path

    monkeypatch.setattr(with_bert, "fetch", lambda name, files: networks / "bert")
    options = tiny.options("stackgan-bert", networks, steps=1, size=64, settings={"painter.bert": ""})
    for language, data in grow_garden(tmp_path, 4).items():
        name = tuli.train(data, tmp_path / language, **options).painter.settings.bert
        assert ("multilingual" in name) == (language == "bn")


@pytest.mark.slow
def test_a_real_bert_is_loaded_whole():
    folder = with_bert.fetch(with_bert.BERTS["budget"][0], files=with_bert.FILES)
    text = with_bert.BertText(*with_bert.describe(folder)).eval()
    text.load_pretrained(folder)
    tokens = torch.tensor([text.tokenizer.encode("Paris is the capital of [MASK].").ids])
    guesses = text.head(text.bert(tokens).last_hidden_state[0, -3], text.bert.get_input_embeddings().weight)
    assert text.tokenizer.id_to_token(guesses.argmax()) == "france"


def test_the_papers_preset_has_its_sizes_and_says_how_long_it_will_take(
    garden, networks, tmp_path, monkeypatch, capsys
):
    found = {}

    def stop(course, stages, *_):
        found.update(course.parts, budget=course.budget, stages=[stage for _, stage in stages])
        raise KeyboardInterrupt

    monkeypatch.setattr(Course, "run", stop)
    narrow = {"painter.width": 2, "painter.critic_width": 2, "captioner.width": 8}
    settings = {"captioner.preset": "paper", "painter.preset": "Paper"} | narrow
    with pytest.raises(KeyboardInterrupt):
        tuli.train(
            garden,
            tmp_path,
            captioner="show-tell",
            painter="canvasgan",
            backbone=networks / "backbone",
            settings=settings,
        )
    assert re.search(r"whole schedule will take about \d", capsys.readouterr().err)
    captioner, painter = found["captioner"].settings, found["painter"].settings
    assert (captioner.word_width, captioner.flips, captioner.batch, found["budget"].left) == (4096, True, 128, np.inf)
    assert (painter.batch, painter.rate, painter.text_width, painter.timesteps, painter.width) == (64, 2e-4, 256, 4, 2)
    assert [found["stages"][-1].rate(epoch / 600) for epoch in (0, 99, 101, 599)] == [1, 1, 1 / 2, 1 / 32]


@pytest.mark.parametrize("painter", ["canvasgan", "stackgan"])
def test_a_projected_critic_is_owned_up_to(painter, garden, networks, tmp_path):
    model = tuli.train(
        garden, tmp_path, **tiny.options(painter, networks, steps=1, settings={"painter.critic": "projected"})
    )
    assert "not the paper&#39;s system" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "not the paper's system" in str(tuli.evaluate(model, garden))


def test_explain_shows_the_steps_and_the_stages(tiny_model, tmp_path):
    for painter, shown in (("canvasgan", "Step 4"), ("stackgan", "stage II")):
        (picture,) = draw(tiny_model(painter), ["a <b>red flower"], tmp_path, seed=1, explain=tmp_path / painter)
        page = (tmp_path / painter / f"{picture.stem}-1.html").read_text(encoding="utf-8")
        assert (shown in page, "<b>" in page) == (True, False)
    with pytest.raises(TuliError, match="no steps to show"):
        list(draw(tiny_model("gan-int-cls"), ["red"], tmp_path / "none", explain=tmp_path / "none"))
    assert not (tmp_path / "none").exists()


def test_word_vectors_start_the_tables(garden, networks, tmp_path):
    (vectors := tmp_path / "glove.txt").write_text(VECTORS, "utf-8")
    still = {"captioner.rate": 0}
    model = tuli.train(
        garden, tmp_path / "model", **tiny.options("canvasgan", networks, steps=1, word_vectors=vectors, settings=still)
    )
    for part, table in ((model.captioner, model.captioner.words), (model.painter, model.painter.text.words)):
        red, flower = table.weight[part.vocabulary.encode(["red", "flower"])]
        assert torch.cat([red, flower]).div(red[0]).tolist() == pytest.approx([1, 2, 3, 4, 5, 6], rel=0.02)
    with pytest.raises(TuliError, match="show-tell"):
        tuli.train(garden, tmp_path / "other", word_vectors=vectors)


@given(
    header=st.sampled_from(["", "6 3\n", "My vectors\n\n"]),
    gap=st.sampled_from([" ", "\t"]),
    end=st.sampled_from(["\n", " \n", "\r\n", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    name=st.sampled_from(["vectors.vec", "vectors.txt.gz"]),
)
def test_word_vectors_are_read_however_they_were_saved(tmp_path_factory, header, gap, end, encoding, name):
    path, content = tmp_path_factory.getbasetemp() / name, (header + VECTORS.replace(" ", gap)).replace("\n", end)
    path.write_bytes((gzip.compress if name.endswith(".gz") else bytes)(content.encode(encoding)))
    found = {word: each.tolist() for word, each in read_word_vectors(path, {"the", "red", "flower", "লাল"}).items()}
    assert found == {"the": [0.5, 1, -1], "red": [1, 2, 3], "flower": [4, 5, 6], "লাল": [0, 0, 1]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"2 300\nred " + np.arange(300, dtype=np.float32).tobytes(), "must be text"),
        (b"blue 1 2\nred 1\n", "vectors.txt:2"),
        (b"blue 1 2\nred 1 nan\n", "vectors.txt:2"),
        (b"rouge 1 2\n", "their language"),
    ],
)
def test_bad_word_vectors_get_a_message(tmp_path, content, message):
    (tmp_path / "vectors.txt").write_bytes(content)
    with pytest.raises(TuliError, match=message):
        read_word_vectors(tmp_path / "vectors.txt", {"red"})


@pytest.mark.slow
def test_birds_are_cropped_to_their_boxes_and_drawn(shared_set, networks, tmp_path):
    birds = shared_set("samples") / "cub"
    photos = [example.photo for example in tuli.check(birds).corpus.examples]
    assert sum(photo.open().size != replace(photo, box=None).open().size for photo in photos) > len(photos) / 2
    model = tuli.train(birds, tmp_path, **tiny.options("stackgan-bert", networks, steps=1, size=256))
    assert model.draw("a small bird with a white belly")[0].size == (256, 256)
