import csv
import json

import numpy as np
import pytest

import tuli
from tuli import TuliError
from tuli.api.caption import caption
from tuli.api.garden import plant
from tuli.model.confidence import Confidence
from tuli.model.trial import Trial
from tuli.report import verdicts
from tuli.text.words import words

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def rival(garden, tmp_path_factory):
    """Its validation photos include some that other models are tested on."""
    folder = tmp_path_factory.mktemp("rival") / "=rival_$1"
    return tuli.train(garden, folder, steps=1, painter="none", split="70/25/5", settings={"captioner.layers": 1})


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_context(offline=True).new_page()


def results(evaluation, part):
    return {each["name"]: each for each in evaluation.as_dict()["results"] if each["part"] == part}


def test_models_are_compared_on_the_photos_that_neither_has_seen(model, rival, garden, tmp_path):
    evaluation = tuli.evaluate([model, rival.folder], garden, tmp_path)
    assert evaluation.photos == rival.training["photos"]["test"]
    assert len(evaluation.left_out) == model.training["photos"]["test"] - evaluation.photos > 0
    assert evaluation.differing_settings["captioner.layers"] == [model.captioner.settings.layers, 1]
    ours, theirs, difference, nearest, single = results(evaluation, "captions").values()
    assert difference["cider"] == pytest.approx(theirs["cider"] - ours["cider"])
    assert 1 < ours["perplexity"] < theirs["perplexity"]
    assert (nearest["copied"], single["distinct"]) == pytest.approx((100, 100 / evaluation.photos))
    assert json.loads((tmp_path / "scores.json").read_text())["photos"] == evaluation.photos
    assert r"=rival\_\$1" in (tmp_path / "scores.tex").read_text()
    rows = list(csv.DictReader((tmp_path / "photos.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [row["model"] for row in rows] == ["model"] * evaluation.photos + ["'=rival_$1"] * evaluation.photos
    assert [row["caption"] for row in rows[:2]] == [
        each.text for each in model.caption(row["image"] for row in rows[:2])
    ]
    assert {path.suffix for path in (tmp_path / "plots").iterdir()} == {".svg", ".pdf"}


def test_eval_replaces_its_own_files_and_no_others(rival, garden, tmp_path):
    for _ in range(2):
        tuli.evaluate(rival, garden, tmp_path)
    with pytest.raises(TuliError, match="did not write it"):
        tuli.evaluate(rival, garden, rival.folder)


def test_eval_refuses_photos_that_were_all_trained_on(tmp_path):
    for photo in plant(tmp_path / "data", 3):
        photo.with_suffix(".txt").write_text("a flower")
    model = tuli.train(tmp_path / "data", tmp_path / "model", steps=1, painter="none", split="100/0/0")
    with pytest.raises(TuliError, match="have not seen 0"):
        tuli.evaluate(model, tmp_path / "data", split="0/0/100")


def test_the_page_opens_offline_and_keeps_users_text_as_text(model, tmp_path, page):
    for number, photo in enumerate(
        plant(tmp_path / "data" / "train", 10, seed=3) | plant(tmp_path / "data" / "test", 10, 4)
    ):
        photo = photo.rename(photo.with_name(f"<b>{number}.jpg"))
        photo.with_suffix(".txt").write_text(f"red flower {MARKUP}\nزهرة حمراء\nলাল ফুল", encoding="utf-8")
    evaluation = tuli.evaluate(model, tmp_path / "data", tmp_path / "out")
    drawn, real = results(evaluation, "pictures").values()
    assert (drawn["fid"] > real["fid"], drawn["near_copies"], drawn["variety"] > 50) == (True, 0, True)

    for path in (model.folder, tmp_path / "out"):
        page.goto((path / "report.html").as_uri())
        assert page.evaluate("[...document.images].every(i => i.src.startsWith('data:') && i.naturalWidth > 0)")
        assert page.locator(".previews img").count() > 8
        assert page.locator("img[alt$=perplexity]").count() == 1
        assert page.locator(".verdict").count() == 3
    assert page.get_by_text("the real photo", exact=True).count() == 1
    assert MARKUP in page.inner_text("body")
    assert page.locator("b, script, [onerror]").count() == 0
    assert page.get_by_text("زهرة حمراء").first.evaluate("e => getComputedStyle(e).direction") == "rtl"


def test_explain_shows_a_picture_for_each_word(model, garden, tmp_path, page):
    ((_, result),) = caption(model, garden / "photos" / "0001.jpg", explain=tmp_path)
    (path,) = tmp_path.iterdir()
    page.goto(path.as_uri())
    assert words(" ".join(page.locator("figcaption").all_inner_texts())) == words(result.text)


def test_tensorboard_gets_the_curves(model):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(model.folder / "run" / "tensorboard")).Reload()
    assert events.Scalars("Learning to caption/validation loss")[-1].step == 12


def trial(right):
    """A captioner that is right for these photos, and whose first signal says so."""
    references = [[f"photo of thing{number} and item{number}"] for number in range(len(right))]
    texts = [own[0] if is_right else "nothing" for own, is_right in zip(references, right, strict=True)]
    noise = np.random.default_rng(0).normal(size=(len(right), 3))
    return Trial("en", [], references, texts, 0.1 * noise + np.outer(right, [1, 0, 0]) - 2)


def test_confidence_follows_the_signal_that_means_something():
    mixed = trial([True, False] * 30)
    confidences = Confidence.fit([mixed])(mixed.signals, "en")
    assert confidences[::2].min() > 0.95
    assert confidences[1::2].mean() < 0.3


@pytest.mark.parametrize(
    ("right", "losses", "ended", "expected"),
    [
        (True, [3, 2.5], "time", verdicts.IMPROVING),
        (True, [3, 2.5], "enough", verdicts.SETTLED),
        (True, [2.5, 2.9], "time", verdicts.MEMORISING),
        (False, [3, 2.5], "time", verdicts.IGNORES),
    ],
)
def test_verdicts(right, losses, ended, expected):
    history = [{"train": {"loss": 2.2}, "validation": {"loss": loss}} for loss in losses]
    history.append({"ended": ended, "step": 12, "kept_step": 10})
    assert verdicts.on_captions("Captions", history, trial([right] * 12)).headline == expected
