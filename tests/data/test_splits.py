from collections import Counter
from pathlib import Path

import pytest
from PIL import ExifTags, Image, ImageDraw

from tuli import TuliError
from tuli.data import read_corpus
from tuli.data.splits import split_of_file, split_of_folder


@pytest.fixture
def album(write):
    def make(seeds, folder="set"):
        write({f"{folder}/{seed}.jpg": seed for seed in seeds} | {f"{folder}/{seed}.txt": "A dog" for seed in seeds})

    return make


def test_made_splits_follow_the_shares_and_outlast_new_photos_and_names(album, splits):
    album(range(200))
    before = splits()
    assert Counter(before.values()) == pytest.approx({"train": 160, "validation": 20, "test": 20}, abs=12)
    assert set(splits(split="100/0/0").values()) == {"train"}
    assert Counter(splits(split="0.5/0/0.5").values()) == pytest.approx({"train": 100, "test": 100}, abs=20)
    album(range(200, 230))
    Path("set").rename("moved")
    assert before.items() < {name.replace("moved", "set"): split for name, split in splits("moved").items()}.items()


@pytest.mark.parametrize("shares", ["80/20", "80/10/20", "a/b/c", "-10/60/50", "0/0/0", "nan/0/0"])
def test_bad_shares_are_refused(shares):
    with pytest.raises(TuliError, match="such as 80/10/10"):
        read_corpus("set", split=shares)


def test_a_lone_photo_is_always_trained_on(album, splits):
    for seed in range(20):
        album([seed], f"set{seed}")
        assert list(splits(f"set{seed}", split="10/45/45").values()) == ["train"]


def test_near_copies_join_their_original_and_move_nothing(write, picture, splits, problems):
    write({f"set/{seed}{end}.txt": "A dog" for seed in range(100, 130) for end in ("", "-small", "-poor", "-large")})
    for seed in range(100, 130):
        picture(seed, (300, 220)).save(f"set/{seed}.jpg", quality=90)
    before = splits(split="34/33/33")
    for name in before:
        with Image.open(name) as photo:
            photo.resize((101, 74)).save(name.replace(".jpg", "-small.jpg"))
            photo.save(name.replace(".jpg", "-poor.jpg"), quality=25)
            photo.resize((450, 330)).save(name.replace(".jpg", "-large.webp"))
    after = splits(split="34/33/33")
    assert after == {name: before[f"{name[:7]}.jpg"] for name in after}
    assert Counter(kind for kind, _ in problems()) == {"near-duplicate": 90}


def test_a_copy_turned_upright_is_a_near_copy(write, picture, problems):
    write({"set/a.txt": "A dog", "set/b.txt": "A dog"})
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture(1, (300, 220)).rotate(90, expand=True).save("set/a.jpg", exif=exif)
    picture(1, (150, 110)).save("set/b.png")
    assert problems() == [("near-duplicate", "set/b.txt:1")]


def test_small_things_on_one_background_are_not_copies(write, problems):
    write({f"set/{number}.txt": "A dot" for number in range(8)})
    for number in range(8):
        image = Image.new("RGB", (64, 64), "white")
        ImageDraw.Draw(image).circle((24 + 8 * (number % 2), 32), 5, ["red", "green", "blue", "orange"][number // 2])
        image.save(f"set/{number}.png")
    assert problems() == []


def test_copies_are_one_photo_with_all_their_captions(write, captions, problems):
    write({"set/a.jpg": 1, "set/a.txt": "A dog", "set/b.jpg": 1, "set/b.txt": "A dog\nA pup"})
    assert captions() == {"set/a.jpg": ["A dog", "A pup"]}
    assert problems() == [("duplicate-photo", "set/b.txt:1")]


def test_a_photo_held_out_by_any_set_is_trained_on_by_none(write, picture):
    rows = "image,caption,split\n1.jpg,{0},{1}\n2.jpg,{0},{2}\n3.jpg,{0},{3}\n4.jpg,{0},train"
    write({f"{folder}/{seed}.jpg": seed for folder in ("one", "two") for seed in (1, 2, 3, 4)})
    write(
        {
            "one/c.csv": rows.format("A dog", "train", "val", "test"),
            "two/c.csv": rows.format("কুকুর", "test", "train", "train"),
        }
    )
    picture(3, (96, 80)).save("two/3.jpg")
    corpus = read_corpus(["en=one", "bn=two"])
    assert [one.split for one in corpus.examples] == ["test", "validation", "test", "train", "test"]
    assert corpus.examples[0].captions == (("A dog", "en"), ("কুকুর", "bn"))
    assert [problem.kind for problem in corpus.problems] == ["leak"] * 3
    assert corpus == read_corpus({"en": "one", "bn": Path("two")})


def test_drawn_test_photos_stay_out_of_another_sets_training(album, splits):
    album(range(60))
    album(range(60), "other/train")
    held_out = {name for name, split in splits().items() if split != "train"}
    assert held_out
    assert held_out <= {name for name, split in splits(["set", "other"]).items() if split != "train"}


def test_namesakes_in_two_sets_stay_apart(write, captions):
    write({"one/1.png": 1, "one/c.csv": "1.png,A dog", "two/1.png": 2, "two/c.csv": "1.png,A cat"})
    assert captions(["one", "two"]) == {"one/1.png": ["A dog"], "two/1.png": ["A cat"]}


def test_validation_is_carved_out_of_given_training_photos(album, splits):
    album(range(200), "set/train")
    album(range(200, 210), "set/test")
    counts = Counter(splits().values())
    assert counts["test"] == 10
    assert 3 <= counts["validation"] <= 18
    assert Counter(splits(split="100/0/0").values()) == {"train": 200, "test": 10}


def test_a_folder_of_trains_is_no_split(album, splits):
    album(range(10), "set/train")
    album(range(10, 60), "set/boat")
    assert len(splits()) == 60
    assert set(splits().values()) == {"train", "validation", "test"}


def test_a_set_that_is_all_test_says_how_to_train_on_it(write, splits, problems):
    write({"set/a.jpg": 1, "set/test.csv": "a.jpg,A dog"})
    assert splits() == {"set/a.jpg": "test"}
    assert problems() == [("nothing-to-train-on", "set")]
    assert splits(split="80/10/10") == {"set/a.jpg": "train"}


def test_excluded_photos_go_with_their_copies(album, write, captions, problems):
    album(range(4))
    write({"set/copy.jpg": 1, "set/copy.txt": "A dog", "out.txt": "1.jpg\r\nset/2.jpg\r\ngone.jpg"})
    assert list(captions(exclude="out.txt")) == ["set/0.jpg", "set/3.jpg"]
    assert problems(exclude="out.txt") == [("unmatched-exclusion", "out.txt:3")]


def test_names_that_give_a_split():
    files = {"Flickr_8k.devImages.txt": "validation", "TEST.csv": "test", "latest.csv": None, "train_test.csv": None}
    folders = {"a/val2017/b": "validation", "x-train-01.tar": "train", "train journeys": None, "contest": None}
    assert {name: split_of_file(name) for name in files} == files
    assert {name: split_of_folder(name) for name in folders} == folders
