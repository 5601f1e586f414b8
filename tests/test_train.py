import json
import shutil
from dataclasses import dataclass

import pytest
import torch

import tuli
from tuli import TuliError
from tuli.api.caption import caption
from tuli.api.garden import plant
from tuli.api.train import ladder
from tuli.captioners.base import Captioner, Draft
from tuli.text.vocabulary import Vocabulary
from tuli.training.budget import Budget
from tuli.vision.backbone import CHEAPEST, DEFAULT, DINOV2

QUICK = {"steps": 1, "captioner": "none", "painter": "none"}
SCRIPTS = {
    "en": ["Rahim picks a red rose in Dhaka.", 'A "blue" flower, for Ann\'s mother.'],
    "bn": ["র\u200d্যাকে ২টি লাল ফুল।", "বড় বড় নীল পাপড়ি।"],
    "hi": ["एक लाल फूल खिला है।", "बगीचे में नीला फूल।"],
    "ar": ["زهرة حمراء، جميلة.", "وردة زرقاء في الحديقة."],
    "zh": ["一朵红色的花。", "花园里有3朵蓝花。"],
    "ja": ["赤いバラが咲いている。", "青いスーパーフラワー。"],
    "th": ["ดอกไม้สีแดง สวยมาก", "ดอกไม้สีน้ำเงิน"],
    "emoji": ["🌹 for 👩\u200d🌾", "💙💙 🇧🇩"],
}


def test_every_script_survives_from_the_file_to_captions_search_and_scores(tmp_path):
    photos = list(plant(tmp_path, 2))
    for language, captions in SCRIPTS.items():
        lines = [
            json.dumps({"image": photo.name, "caption": text}) for photo, text in zip(photos, captions, strict=True)
        ]
        (tmp_path / f"{language}.jsonl").write_text("\n".join(lines))
    data = {language: tmp_path / f"{language}.jsonl" for language in SCRIPTS}
    tuli.train(data, tmp_path / "model", steps=80, painter="none", split="100/0/0", settings={"captioner.width": 128})
    model = tuli.load(tmp_path / "model")
    assert model.languages == list(SCRIPTS)
    for language, captions in SCRIPTS.items():
        assert [each.text for each in model.caption(photos, language=language)] == captions
        assert [model.search(text, photos, k=1)[0].path for text in captions] == list(map(str, photos))
        list(caption(model, photos, written := tmp_path / "out" / f"{language}.csv", language=language))
        scores = tuli.score_captions(written, data[language])
        assert (scores["bleu1"], scores["rouge_l"], scores["chrf"]) == pytest.approx((100, 100, 100))


def test_one_photo_is_enough_and_hidden_words_are_never_written(tmp_path):
    (photo,) = plant(tmp_path / "data", 1)
    photo.with_suffix(".txt").write_text("Rahim holds a flower.\n")
    model = tuli.train(tmp_path / "data", tmp_path / "model", steps=4, hide_words=["rahim"])
    assert "Rahim" not in (tmp_path / "model" / "captioner" / "tokenizer.json").read_text()
    assert model.caption(photo).text
    assert model.draw("flower")[0].size == (64, 64)


def test_the_vocabulary_comes_from_training_captions_alone(tmp_path):
    for split, word in (("train", "tulip"), ("validation", "daisy"), ("test", "orchid")):
        for photo in plant(tmp_path / "data" / split, 2, seed=len(split)):
            photo.with_suffix(".txt").write_text(f"a {word}")
    model = tuli.train(tmp_path / "data", tmp_path / "model", steps=1)
    for part in (model.embedding, model.captioner, model.painter):
        assert [word in part.vocabulary for word in ("tulip", "daisy", "orchid")] == [True, False, False]


def test_the_folder_holds_no_pickle_and_keeps_paths_to_its_run(model, garden):
    files = [path for path in model.folder.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} <= {".json", ".jsonl", ".safetensors", ".png", ".html"} | {
        path.suffix for path in files if "tfevents" in path.name
    }
    shared = [path for path in files if path.relative_to(model.folder).parts[0] not in ("run", "report.html")]
    assert not any(garden.name.encode() in path.read_bytes() for path in shared)


def test_a_model_is_replaced_only_on_request_and_other_files_never(model, garden, tmp_path):
    folder = shutil.copytree(model.folder, tmp_path / "model")
    (folder / "painter" / "notes.txt").write_text("mine")
    with pytest.raises(TuliError, match="--overwrite"):
        tuli.train(garden, folder, **QUICK)
    with pytest.raises(TuliError, match="no such"):
        tuli.train(tmp_path / "missing", folder, overwrite=True, **QUICK)
    assert tuli.load(folder).painter

    tuli.train(garden, folder, overwrite=True, **QUICK)
    assert tuli.load(folder).painter is None
    assert [path.name for path in (folder / "painter").iterdir()] == ["notes.txt"]
    assert not (folder / "captioner").exists()


def test_someone_elses_config_is_not_overwritten(garden, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(TuliError, match="is not a model"):
        tuli.train(garden, tmp_path, overwrite=True, **QUICK)


def test_a_newer_or_damaged_folder_gets_a_message(model, tmp_path):
    folder = shutil.copytree(model.folder, tmp_path / "model")
    (folder / "painter" / "weights.safetensors").write_bytes(b"cut short")
    with pytest.raises(TuliError, match="damaged"):
        tuli.load(folder)
    (folder / "config.json").write_text('{"format_version": 99, "tuli_version": "9.0"}')
    with pytest.raises(TuliError, match="Upgrade tuli"):
        tuli.load(folder)


def test_settings_can_be_chosen_and_repeated(garden, tmp_path):
    tuli.train(
        garden,
        tmp_path / "a",
        settings={"embedding.width": "32", "embedding.epochs": "2.5"},
        backbone=CHEAPEST,
        **QUICK,
    )
    model = tuli.train(garden, tmp_path / "b", steps=1, config=tmp_path / "a" / "config.json")
    assert (model.embedding.settings.width, model.backbone.name, model.painter) == (32, CHEAPEST, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"painter.colour": 1}}, "painter.guidance"),
        ({"settings": {"captioner.layers": "many"}}, "whole number"),
        ({"settings": {"captioner.dropout": 1}}, "below 1"),
        ({"settings": {"captioner.width": 100}}, "multiple of 64"),
        ({"painter": "stackgan", "settings": {"painter.preset": "large"}}, "budget or paper"),
        ({"captioner": "best"}, "default"),
        ({"size": 100}, "--size 64"),
        ({"device": "tpu"}, "cpu"),
    ],
)
def test_a_wrong_option_is_named_and_leaves_nothing(garden, tmp_path, options, message):
    with pytest.raises(TuliError, match=message):
        tuli.train(garden, tmp_path / "model", steps=1, **options)
    assert not (tmp_path / "model").exists()


class Parrot(Captioner):
    @dataclass
    class Settings:
        says: str = "hello"

    @classmethod
    def create(cls, material, **chosen):
        return cls(cls.Settings(**chosen), Vocabulary([]))

    def stages(self, material):
        return []

    def caption(self, seen, language, beam):
        return [[Draft(self.settings.says, -1.0)]] * len(seen.tokens)

    def surprise(self, seen, captions):
        return torch.ones(len(captions)), torch.ones(len(captions))


def test_a_users_own_class_needs_no_row_in_the_table(garden, tmp_path):
    tuli.train(garden, tmp_path, **QUICK | {"captioner": Parrot}, settings={"captioner.says": "a flower"})
    assert tuli.load(tmp_path, captioner=Parrot).caption(garden / "photos" / "0001.jpg").text == "a flower"
    with pytest.raises(TuliError, match="captioner=Parrot"):
        tuli.load(tmp_path)


@pytest.mark.parametrize(("minutes", "expected"), [(30, (DEFAULT, 224)), (12, (DEFAULT, 160)), (1.5, (CHEAPEST, 128))])
def test_the_budget_picks_the_backbone(minutes, expected, slow_machine):
    backbone = ladder.choose_backbone(None, slow_machine, Budget(minutes), 0.5, torch.device("cpu"))
    assert (backbone.name, backbone.resolution) == expected


def test_dinov2_stands_in_where_clip_cannot_be_had(monkeypatch, capsys):
    def fetch(name):
        if name in absent:
            raise TuliError(f"no {name}")

    monkeypatch.setattr(ladder, "fetch", fetch)
    absent = [DEFAULT]
    assert ladder.choose_backbone(None, [], Budget(), 0.5, torch.device("cpu")).name == DINOV2
    assert "weaker captions" in capsys.readouterr().err
    absent = [DEFAULT, DINOV2]
    with pytest.raises(TuliError, match=f"no {DEFAULT}"):
        ladder.choose_backbone(None, [], Budget(), 0.5, torch.device("cpu"))


def test_too_small_a_budget_is_refused_with_one_that_would_do(slow_machine):
    with pytest.raises(TuliError, match="The least that would do") as refusal:
        ladder.choose_backbone(None, slow_machine, Budget(0.2), 0.5, torch.device("cpu"))
    least = float(str(refusal.value).split()[-1].rstrip("."))
    assert ladder.choose_backbone(None, slow_machine, Budget(least), 0.5, torch.device("cpu")).name == CHEAPEST


@pytest.fixture
def slow_machine(monkeypatch, tmp_path):
    """Photos whose features take 500 s at best quality."""

    def seconds_for(extractor, photos):
        return extractor.backbone.resolution**2 / (100 if extractor.backbone.name == DEFAULT else 400)

    monkeypatch.setattr(ladder.Extractor, "seconds_for", seconds_for)
    return tuli.data.photo.find_photos(plant(tmp_path, 1, seed=99))
