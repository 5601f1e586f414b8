import importlib.util
import shutil
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
import tiny
import torch

import tuli
from tuli import TuliError
from tuli.api.export.graphs import GivenNoise
from tuli.painters.base import as_image
from tuli.vision import hub


@pytest.fixture(scope="module")
def shared(model, tmp_path_factory):
    return tuli.export(model, tmp_path_factory.mktemp("shared") / "flowers", onnx=True)


@pytest.fixture(scope="module")
def example(shared):
    spec = importlib.util.spec_from_file_location("example", shared / "onnx" / "example.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def test_the_copy_works_with_no_network_wherever_it_is_moved(model, shared, garden, tmp_path, monkeypatch):
    expected = tiny.outputs(model, garden)
    hub.fetch.cache_clear()
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    matches, *rest = tiny.outputs(tuli.load(shutil.copytree(shared, tmp_path / "moved")), garden)
    assert (dict(matches), *rest) == (pytest.approx(dict(expected[0])), *expected[1:])


def test_the_copy_holds_no_photo_path_or_whole_caption(shared, tiny_model, garden, tmp_path):
    with_folders = tuli.export(tiny_model("stackgan-bert"), tmp_path / "other")
    files = [path for folder in (shared, with_folders) for path in folder.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} <= {".json", ".safetensors", ".md", ".onnx", ".py", ".pyc"}
    secrets = [garden.parent.name, "0001.jpg", "flower with round petals", sys.prefix, tuli.__file__[:-12]]
    for path in (path for path in files if path.suffix != ".pyc"):
        content = path.read_bytes()
        assert [secret for secret in secrets if secret.encode() in content] == [], path


def test_the_card_says_what_the_model_is(model, shared):
    card = huggingface_hub.ModelCard.load(shared / "README.md")
    assert card.data.tags == ["image-to-text", "text-to-image", "image-retrieval"]
    for fact in (f"| Photos, train | {model.training['photos']['train']} |", "Apache-2.0", "keeps any names"):
        assert fact in card.text


def test_a_part_can_be_left_out(tiny_model, tmp_path):
    shared = tuli.load(tuli.export(tiny_model("canvasgan"), tmp_path, without=["painter"]))
    assert (list(shared.parts), (tmp_path / "painter").exists()) == (["embedding", "captioner"], False)
    assert tiny_model("canvasgan").painter


@pytest.mark.parametrize(
    ("options", "message"),
    [({"without": ["embedding"]}, "captioner or painter"), ({"onnx": True}, "--without captioner")],
)
def test_a_wrong_option_is_named_and_leaves_nothing(tiny_model, tmp_path, options, message):
    with pytest.raises(TuliError, match=message):
        tuli.export(tiny_model("canvasgan"), tmp_path / "shared", **options)
    assert list(tmp_path.iterdir()) == []


def test_training_over_a_copy_removes_its_parts_and_nothing_else(tiny_model, garden, networks, tmp_path):
    options = tiny.options("stackgan", networks, steps=1, size=64, overwrite=True)
    (tuli.export(tiny_model("default"), tmp_path) / "report.html").write_text("mine")
    with pytest.raises(TuliError, match="no record of writing"):
        tuli.train(garden, tmp_path, **options)
    (tmp_path / "report.html").rename(tmp_path / "mine.html")
    tuli.train(garden, tmp_path, **options)
    assert ((tmp_path / "captioner").exists(), (tmp_path / "mine.html").read_text()) == (False, "mine")


def test_a_folder_that_holds_anything_is_refused(model):
    with pytest.raises(TuliError, match="not empty"):
        tuli.export(model, model.folder)


def test_load_takes_a_repositorys_name_unless_it_is_a_path_here(shared, tmp_path, monkeypatch):
    asked = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        huggingface_hub, "snapshot_download", lambda name, revision, **_: asked.append((name, revision)) or shared
    )
    assert tuli.load("owner/flowers").folder == tuli.load("hf://owner/flowers@v2").folder == shared
    (tmp_path / "models").mkdir()
    with pytest.raises(TuliError, match="is not a model"):
        tuli.load("models/mistyped")
    assert asked == [("owner/flowers", None), ("owner/flowers", "v2")]


def test_onnx_captions_searches_and_draws_as_tuli_does(model, example, garden):
    photos = sorted(map(str, garden.glob("photos/*")))[:6]
    assert list(map(example.caption, photos)) == [caption.text for caption in model.caption(photos)]
    for path, score in model.search("Thin red petals", photos):
        assert example.fit("Thin red petals", example.look(path)) == pytest.approx(score, abs=1e-3)
    noise = torch.randn(example.facts()["painter"]["noise"])
    ours = as_image(model.painter.paint(model.painter.read("a blue flower")[None], GivenNoise(noise), None)[0])
    assert np.abs(np.asarray(ours, int) - np.asarray(example.draw("a blue flower", noise.numpy()))).max() <= 2


def test_the_example_needs_neither_torch_nor_tuli(model, shared, garden):
    code = "import runpy, sys; sys.modules.update(torch=None, tuli=None)\n"
    code += "runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    photo = garden / "photos" / "0002.jpg"
    printed = subprocess.check_output(
        [sys.executable, "-c", code, shared / "onnx" / "example.py", "caption", photo], text=True
    )
    assert printed == f"{model.caption(photo).text}\n"
