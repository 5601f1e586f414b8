"""Files from strangers run no code, write nowhere else, and are refused quickly past a limit."""

import json
import os
import shutil
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest
import tiny

import tuli
from tuli import TuliError
from tuli.api.garden import plant
from tuli.files import read_json, write_json

CAPPED = """
import resource, sys, tuli
resource.setrlimit(resource.RLIMIT_DATA, (600 * 2**20,) * 2)
for data in sys.argv[1:]:
    try:
        print(tuli.check(data))
    except tuli.TuliError as error:
        print(error)
"""


def edit(path, change):
    change(content := read_json(path))
    write_json(path, content)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_input_past_a_limit_is_refused_under_a_cap_on_memory(tmp_path):
    for name in ("pixels", "caption", "nesting"):
        (photo,) = plant(tmp_path / name, 1)
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    chunks = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in (header, b"IDAT")
    )
    (tmp_path / "pixels" / "0001.jpg").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    (tmp_path / "pixels" / "0001.txt").write_text("A flower")
    (tmp_path / "caption" / "0001.txt").write_text("word " * 1_000_000)
    photo.with_name("captions.json").write_text("[" * 1_000_000)
    with zipfile.ZipFile(tmp_path / "large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("0001.jpg", b"\0" * 1000)
        archive.infolist()[0].file_size = 4 * 10**9
    data = [tmp_path / name for name in ("pixels", "caption", "nesting", "large.zip")]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run([sys.executable, "-c", CAPPED, *data], capture_output=True, text=True, env=environment)
    assert result.stderr == ""
    for refusal in ("300,000,000 pixels", "10,000 characters", "nested too deeply", "100 times its size"):
        assert refusal in result.stdout


def test_a_prompt_past_its_limit_is_refused(model):
    with pytest.raises(TuliError, match="the limit is 20,000"):
        model.draw("red " * 10**6)


@pytest.mark.parametrize("change", [{"revision": "../../elsewhere"}, {"resolution": 10**6}, {"grid": "6/../.."}])
def test_a_models_backbone_cannot_name_a_file_or_a_huge_size(model, tmp_path, change):
    folder = shutil.copytree(model.folder, tmp_path / "model")
    edit(folder / "embedding" / "settings.json", lambda content: content["backbone"].update(change))
    with pytest.raises(TuliError, match="damaged"):
        tuli.load(folder)


def test_a_model_cannot_name_code_to_run(tiny_model, garden, tmp_path):
    folder = shutil.copytree(tiny_model("stackgan-bert").folder, tmp_path / "model")
    (folder / "theirs.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    named = {"auto_map": {"AutoModel": "theirs.Model"}, "_attn_implementation": "theirs/kernel"}
    edit(folder / "painter" / "settings.json", lambda content: content["settings"]["network"].update(named))
    assert tuli.load(folder).draw("red")
    edit(folder / "backbone" / "config.json", lambda content: content.update(architecture=f"local-dir:{folder}"))
    with pytest.raises(TuliError, match="does not have"):
        tuli.load(folder).search("red", garden)
    edit(folder / "config.json", lambda content: content["parts"].update(painter="theirs.Model"))
    with pytest.raises(TuliError, match="no painter"):
        tuli.load(folder)
    assert not (tmp_path / "ran").exists()


def test_a_models_own_backbone_cannot_spoil_the_cache_of_the_real_one(model, tmp_path):
    shared = tuli.load(tuli.export(model, tmp_path / "shared"))
    assert (shared.backbone, shared.extractor.key != model.extractor.key) == (model.backbone, True)


def test_replacing_a_strangers_model_touches_nothing_outside_it(tiny_model, garden, networks, tmp_path):
    folder, outside = shutil.copytree(tiny_model("canvasgan").folder, tmp_path / "model"), tmp_path / "outside"
    outside.mkdir()
    (outside / "settings.json").write_text("mine")
    shutil.rmtree(folder / "painter")
    (folder / "painter").symlink_to(outside)
    (folder / "link").symlink_to(outside)
    listed = ["../outside/settings.json", str(outside / "settings.json"), "link/settings.json", "report.html"]
    (folder / "run" / "files.json").write_text(json.dumps(listed))
    tuli.train(garden, folder, **tiny.options("gan-int-cls", networks, steps=1, overwrite=True))
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("settings.json", "mine")]
    assert tuli.load(folder).draw("red")


def test_links_in_a_strangers_folder_are_not_written_through(tiny_model, garden, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("mine")
    history = tmp_path / "model" / "run" / "unfinished" / "run" / "history.jsonl"
    history.parent.mkdir(parents=True)
    plant(tmp_path / "photos", 1)
    for link in (history, tmp_path / "photos" / "tuli-drafts.log"):
        link.symlink_to(outside)
    with pytest.raises(TuliError, match="is a link"):
        tuli.train(garden, tmp_path / "model", resume=True)
    with pytest.raises(TuliError, match="is a link"):
        list(tuli.caption(tiny_model("default"), tmp_path / "photos", sidecars=True))
    assert outside.read_text() == "mine"


def test_with_no_network_the_message_says_what_to_fetch_and_where_to_put_it(tmp_path):
    code = "from tuli.vision.hub import fetch; fetch('facebook/dinov2-small')"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    message = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=offline).stderr
    assert "hf download facebook/dinov2-small config.json model.safetensors --cache-dir FOLDER" in message
    assert "HF_HUB_CACHE=FOLDER" in message
