"""The docs' examples and the notebooks run, with each training cut down to two steps of small networks."""

import importlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import tiny

import tuli
from tuli.api.garden import grow_garden, plant
from tuli.cli import app
from tuli.model.kinds import choosable, class_of

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These need another machine or an account, change the user's shell, or have tests of their own.
ELSEWHERE = ("hf://", "google.colab", "--install-completion", "tuli serve")


@pytest.fixture
def briefly(networks, monkeypatch):
    module = importlib.import_module("tuli.api.train.start")
    start = module.start

    def shortened(data, folder, wishes, own, **flags):
        if not (wishes.start or (flags["resume"] and folder.exists())):
            small = {}
            for role, table in (("captioner", tiny.CAPTIONERS), ("painter", tiny.PAINTERS)):
                if kind := class_of(role, own.get(role) or getattr(wishes, role) or "default"):
                    usual = table.get(getattr(wishes, role) or "default", tiny.GAN | tiny.LSTM)
                    usual = usual | {"bert": networks / "bert"}
                    small |= {f"{role}.{key}": str(value) for key, value in usual.items() if key in choosable(kind)}
            wishes = replace(wishes, backbone=str(networks / "backbone"), settings=small | (wishes.settings or {}))
        flags["overwrite"] = not flags["resume"]
        return start(data, folder, replace(wishes, minutes=None, steps=2), own, **flags)

    monkeypatch.setattr(module, "start", shortened)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Everything that the examples name."""
    folder = tmp_path_factory.mktemp("examples")
    captions = grow_garden(folder / "my-photos", 30)
    bangla = captions["bn"].read_text(encoding="utf-8")
    captions["bn"].unlink()
    for name in ("english-set", "flickr8k", "more-photos", "bangla-set", "flickr4k-bn"):
        shutil.copytree(folder / "my-photos", folder / name)
        if name in ("bangla-set", "flickr4k-bn"):
            (folder / name / "en.csv").write_text(bangla, "utf-8")
    with captions["en"].open("a", encoding="utf-8") as file:
        file.writelines(f"photos/{number:04}.jpg,লাল ফুল\n" for number in range(1, 6))
    for name in ("photo.jpg", "example.jpg"):
        shutil.copy(next(iter(plant(folder / "new-photos", 3, seed=1))), folder / name)
    (folder / "new-photos" / "reviewed.csv").write_text("image,caption,decision,language\n0001.jpg,A rose,corrected,\n")
    for name in ("prompts.txt", "queries.txt"):
        (folder / name).write_text("a red flower\n")
    shutil.make_archive(folder / "photos", "zip", folder / "my-photos")
    shutil.make_archive(folder / "shards" / "0", "tar", folder / "my-photos")
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, files, tiny_model, briefly, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", text)):
        linked = (page.parent / (target or page.name)).read_bytes().decode(errors="replace")
        headings = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in re.findall("#+ (.*)", linked)]
        assert not anchor or anchor in headings, (target, anchor)

    monkeypatch.chdir(shutil.copytree(files, tmp_path / "examples"))
    monkeypatch.setenv("TULI_CACHE", str(tmp_path / "cache") if "--clear" in text else os.environ["TULI_CACHE"])
    if page.name in ("usage.md", "scores.md", "sharing.md", "studio.md"):
        for name in ("my-model", "other-model"):
            tuli.train("my-photos", name)
    if page.name == "scores.md":
        Path("captions.csv").write_text("image,caption\n0001.jpg,A red flower\n0002.jpg,A flower\n")
        for seed, name in enumerate(("drawn", "test-photos")):
            plant(Path(name), 10, seed)
    names = {"tuli": tuli}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        for example in code.splitlines() if language == "sh" else [code]:
            if any(sign in example for sign in ELSEWHERE):
                continue
            if language == "python":
                exec(example.replace("/content/drive/MyDrive", "."), names)
            elif example.startswith("tuli "):
                assert app(shlex.split(example, comments=True)[1:], standalone_mode=False) is None
            elif "example.py" in example:
                subprocess.run([sys.executable, *shlex.split(example)[1:]], check=True)


@pytest.mark.parametrize("notebook", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_plots(notebook, briefly, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(tuli, "grow_garden", lambda folder: grow_garden(folder, 40), raising=False)
    plt.switch_backend("agg")
    names, figures = {}, 0
    for cell in json.loads(notebook.read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
            figures += len(plt.get_fignums())
            plt.close("all")
    assert figures >= 2


def test_results_show_in_a_notebook_and_keep_text_as_text(tiny_model, garden, tmp_path):
    model, photo = tiny_model("default"), shutil.copy(garden / "photos" / "0001.jpg", tmp_path / "<b>.jpg")
    results = (
        model.draw("<b>red", n=2),
        model.search("red", [photo, garden / "photos" / "0002.jpg"]),
        model.caption([photo] * 2),
    )
    assert [(each._repr_html_().count("<img"), "<b>" in each._repr_html_()) for each in results] == [(2, False)] * 3
    assert "<table" in tuli.evaluate(model, garden)._repr_html_()
