import csv
import json
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from tuli import TuliError, cache
from tuli.cli import main


@pytest.fixture
def tuli(monkeypatch, capsys, tmp_path):
    """Runs the command in `tmp_path`, and gives its exit status, its lines of output and its messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["tuli", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return stop.value.code, out.splitlines(), err

    return run


@pytest.fixture
def photos(garden, tmp_path):
    (tmp_path / "new" / "deep").mkdir(parents=True)
    for number, name in enumerate(("a.jpg", "deep/a.jpg", "ফুল.jpg"), 1):
        shutil.copy(garden / "photos" / f"{number:04}.jpg", tmp_path / "new" / name)
    (tmp_path / "new" / "broken.jpg").write_bytes(b"no photo")
    return ["new/a.jpg", "new/deep/a.jpg", "new/ফুল.jpg"]


def test_help_loads_no_heavy_library():
    code = "import sys, tuli.cli; print({'torch', 'numpy', 'PIL'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_train_takes_its_flags(tuli, garden, tmp_path):
    flags = "--steps 1 --painter none --captioner none --split 50/50/0 --seed 3 --set embedding.width=16"
    status, out, err = tuli("train", f"en={garden}", "-o", "model", *flags.split())
    config = json.loads((tmp_path / "model" / "config.json").read_text())
    assert (status, out, config["languages"], config["training"]["seed"]) == (0, [], ["en"], 3)
    assert config["training"]["photos"]["test"] == 0
    assert "72 photos" in err
    assert "--captioner none" in tuli("caption", "model", garden)[2]
    assert "--painter none" in tuli("draw", "model", "flower", "-o", "out")[2]


def test_caption_prints_and_writes_every_readable_photo(tuli, model, photos, tmp_path):
    status, out, err = tuli("caption", model.folder, "new", "-o", "out.csv")
    assert (status, [line.split("\t")[0] for line in out]) == (0, photos)
    assert "broken.jpg" in err
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbfimage,caption,confidence")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [row["caption"] for row in rows] == [caption.text for caption in model.caption(photos)]
    assert all(0 <= float(row["confidence"]) <= 1 for row in rows)


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_a_second_run_adds_to_its_file_and_keeps_corrections(tuli, model, photos, tmp_path, name):
    written = tuli("caption", model.folder, photos[0], "-o", name)[1][0].split("\t")[1]
    corrected = (tmp_path / name).read_bytes().replace(written.encode(), b"Corrected").rstrip()
    (tmp_path / name).write_bytes(corrected)
    assert len(tuli("caption", model.folder, "new", "-o", name)[1]) == 2
    assert (tmp_path / name).read_bytes().startswith(corrected + b"\n")


def test_caption_leaves_a_persons_file_alone(tuli, model, photos, tmp_path):
    (tmp_path / "mine.csv").write_text("image,caption\na.jpg,My own words\n")
    status, _, err = tuli("caption", model.folder, "new", "-o", "mine.csv")
    assert (status, (tmp_path / "mine.csv").read_text()) == (1, "image,caption\na.jpg,My own words\n")
    assert "mine.csv exists" in err


def test_caption_can_take_just_the_photos_that_have_none(tuli, model, photos, tmp_path):
    (tmp_path / "new" / "a.txt").write_text("A flower.")
    assert [line.split("\t")[0] for line in tuli("caption", model.folder, "--missing-from", "new")[1]] == photos[1:]


def test_control_characters_do_not_reach_the_terminal(tuli, model, photos, tmp_path):
    (tmp_path / photos[0]).rename(tmp_path / "a\x1b[2J\t\n.jpg")
    assert tuli("caption", model.folder, "a\x1b[2J\t\n.jpg")[1][0].startswith("a\\x1b[2J\\t\\n.jpg\t")


def test_draw_names_pictures_in_prompt_order_and_replaces_none(tuli, model, tmp_path):
    prompts = ["white ../../flower", "a blue flower", "white ../../flower"]
    (tmp_path / "prompts.txt").write_text("\r\n\r\n".join(prompts), encoding="utf-16")
    _, first, _ = tuli("draw", model.folder, "--prompts", "prompts.txt", "-n", 2, "-o", "out", "--seed", 4)
    _, second, _ = tuli("draw", model.folder, prompts[0], "-o", "out", "--seed", 4)
    files = sorted((tmp_path / "out").iterdir())
    assert files == [tmp_path / name for name in first + second]
    assert [Image.open(file).info["prompt"] for file in files[:6:2]] == prompts
    assert Image.open(files[0]).info["seed"] == "4"
    assert [file.read_bytes() == files[0].read_bytes() for file in files] == [True, *[False] * 5, True]


def test_search_by_text_by_photo_and_from_a_file(tuli, model, photos, tmp_path):
    _, out, _ = tuli("search", model.folder, "a red flower", "--in", "new")
    scores = [float(line.split("\t")[1]) for line in out]
    assert (len(scores), scores) == (3, sorted(scores, reverse=True))
    assert tuli("search", model.folder, photos[1], "--in", "new", "-k", 1)[1] == [f"{photos[1]}\t1.0000"]
    (tmp_path / "queries.txt").write_text("zebra\na red flower\n")
    _, lines, err = tuli("search", model.folder, "--queries", "queries.txt", "--in", "new", "-k", 1)
    best = out[0].split("\t")[0]
    assert list(map(json.loads, lines)) == [
        {"query": "zebra", "images": []},
        {"query": "a red flower", "images": [best]},
    ]
    assert "zebra" in err


def test_score_and_eval_print_json(tuli, model, garden):
    tuli("caption", model.folder, garden, "-o", "out.csv")
    _, (scored,), _ = tuli("score", "captions", "out.csv", "--references", garden, "--split", "80/10/10", "--json")
    _, (evaluated,), _ = tuli("eval", model.folder, "--data", garden, "--json")
    assert json.loads(scored)["cider"] == pytest.approx(json.loads(evaluated)["results"][0]["cider"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["draw", "zebra crossing", "-o", "out"], 'knows no word of "zebra crossing"'),
        (["draw", "", "-o", "out"], "knows no word"),
        (["draw", "-o", "out"], "TEXT or --prompts"),
        (["draw", "red", "-o", "new/a.jpg"], "new/a.jpg"),
        (["search", "zebra", "--in", "new"], "knows no word"),
        (["search", "red flower.jpg", "--in", "new"], "no such file"),
        (["search", "red", "--in", "nowhere"], "nowhere"),
        (["caption", "new/broken.jpg"], "No photo could be read"),
        (["caption", "new", "--language", "fr"], "no language named 'fr'"),
        (["caption", "new", "--beam", "0"], "--beam"),
        (["caption", "new", "-o", "out.txt"], ".csv or .jsonl"),
    ],
)
def test_a_mistake_gets_a_message(tuli, model, photos, tmp_path, arguments, message):
    status, out, err = tuli(arguments[0], model.folder, *arguments[1:])
    assert (status in (1, 2), out, message in err, (tmp_path / "out").exists()) == (True, [], True, False)


def test_cache_shows_its_size_and_clears_only_its_own(tuli, tiny_model, photos, tmp_path, monkeypatch):
    folder = tiny_model("default").folder
    monkeypatch.setenv("TULI_CACHE", str(tmp_path))
    (tmp_path / "features").mkdir()
    (tmp_path / "features" / "mine.txt").write_text("mine")
    before = tuli("caption", folder, "new")[1]
    assert str(tmp_path) in tuli("cache")[1][0]
    assert cache().sizes["features and indexes"] > 0
    assert tuli("cache", "--clear")[1][0].startswith("Cleared")
    assert (sum(cache().sizes.values()), (tmp_path / "features" / "mine.txt").exists()) == (0, True)
    (tmp_path / "photos.sqlite").write_bytes(b"damaged" * 1000)
    assert tuli("caption", folder, "new")[1] == before


def test_python_takes_paths_and_images_alike(model, garden):
    path = garden / "photos" / "0002.jpg"
    assert model.caption(Image.open(path)).text == model.caption(str(path)).text == model.caption([path])[0].text
    assert model.search(Image.open(path), garden, k=1)[0].path == str(path)
    assert model.caption([]) == []
    with pytest.raises(TuliError, match="caption_files"):
        model.caption(garden)
