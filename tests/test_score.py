import json

import pytest

import tuli
from tuli import TuliError
from tuli.api.garden import plant

KNOWN = {"1.jpg": ["a dog runs on grass", "a dog runs"], "2.jpg": ["a cat sleeps indoors"], "3.jpg": ["two birds fly"]}
PREDICTED = {"1.jpg": "A dog runs.", "2.jpg": "a cat sits", "3.jpg": ""}
FILES = {
    "a.csv": "\ufeffimage,caption,confidence\n" + "".join(f"/x/new/{k},{v},0.5\n" for k, v in PREDICTED.items()),
    "b.csv": "Image;Caption\r\n\r\n" + "".join(f"{k.upper()};{v}\r\n" for k, v in PREDICTED.items()),
    "a.jsonl": "\n".join(json.dumps({"image": k, "caption": v, "confidence": 1}) for k, v in PREDICTED.items()),
    "map.json": json.dumps({name: [text] for name, text in PREDICTED.items()}),
    "coco.json": json.dumps([{"image_id": int(k[0]), "caption": v} for k, v in PREDICTED.items()]),
}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize("name", FILES)
def test_every_form_of_file_gives_the_same_scores(write, name):
    from tuli.metrics.captions import Comparison

    scores = tuli.score_captions(write(name, FILES[name]), write("known.json", KNOWN))
    assert scores.figures == Comparison.of_texts(PREDICTED.values(), KNOWN.values()).scores()
    assert "refs:1-2|split:all|photos:3" in scores.signature


def test_coco_results_find_their_photos_by_id(write):
    images = [{"id": number, "file_name": f"COCO_val_{number:06}.jpg"} for number in (7, 9)]
    notes = [{"image_id": 7, "caption": "a dog"}, {"image_id": 9, "caption": "a cat"}]
    scores = tuli.score_captions(
        write("results.json", notes), write("c.json", {"images": images, "annotations": notes})
    )
    assert scores["rouge_l"] == 100


def test_what_is_left_out_is_counted_and_named(write, capsys):
    predicted = {"1.jpg": ["a dog"], "2.jpg": ["a cat"], "9.jpg": ["a cow"]}
    scores = tuli.score_captions(write("p.json", predicted), write("known.json", KNOWN))
    assert (scores["photos"], scores["no_reference"], scores["no_prediction"]) == (2, ["9.jpg"], ["3.jpg"])
    assert "9.jpg" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ({"1.jpg": ["a dog"]}, "may be cats/1.jpg or dogs/1.jpg"),
        ({"cats/1.jpg": ["a dog", "a cat"]}, "a second caption"),
        ({"other.jpg": ["a dog"]}, "No photo in"),
    ],
)
def test_doubtful_predictions_are_refused(write, predicted, message):
    with pytest.raises(TuliError, match=message):
        tuli.score_captions(
            write("p.json", predicted), write("k.json", {"cats/1.jpg": ["a cat"], "dogs/1.jpg": ["a dog"]})
        )


def test_pictures_score_0_against_themselves_and_too_few_get_a_message(tmp_path):
    photos = list(plant(tmp_path, 10))
    scores = tuli.score_images(tmp_path, photos)
    assert scores["fid"] == pytest.approx(0, abs=1e-3)
    assert (scores["judge"], scores["samples"], scores["size"]) == ("timm/inception_v3.tv_in1k", 10, 128)
    with pytest.raises(TuliError, match="Too few to score: 3 pictures"):
        tuli.score_images(photos[:3], tmp_path)
