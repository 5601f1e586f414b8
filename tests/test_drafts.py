"""What tuli wrote is never taken for what a person wrote, and never replaces it."""

import shutil

import pytest

import tuli
from tuli import Caption, TuliError
from tuli.api.caption import caption
from tuli.api.garden import plant
from tuli.api.review import Review
from tuli.data.photo import find_photos
from tuli.text.names import mark_particulars


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plant(tmp_path / "archive", 4, seed=8)
    return tmp_path / "archive"


def captions_in(*data):
    return {each["image"].rpartition("/")[2]: each["captions"] for each in tuli.check(list(data)).listing()}


def test_sidecars_go_only_where_no_one_has_written(model, archive):
    (archive / "0001.TXT").write_text("Mine.")
    (archive / "0002.jpg.caption").write_text("Mine too.")
    (archive / "0003.txt").touch()
    (archive / "0003.jpg.json").write_text('{"title": "0003.jpg", "description": ""}')
    shutil.copy(archive / "0004.jpg", archive / "0004.png")
    written = dict(caption(model, "archive", sidecars=True))
    assert list(written) == ["archive/0003.jpg", "archive/0004.jpg", "archive/0004.png"]
    assert (archive / "0004.png.txt").read_text() == f"{written['archive/0004.png'].text}\n"
    assert list(caption(model, "archive", sidecars=True)) == []
    assert captions_in("archive") == {"0001.jpg": ["Mine."], "0002.jpg": ["Mine too."]}


def test_a_sidecar_counts_once_it_is_edited_and_not_when_it_is_moved(model, archive):
    list(caption(model, "archive", sidecars=True))
    with pytest.raises(TuliError, match="as tuli wrote it"):
        tuli.check("archive")
    (archive / "0001.txt").write_text("Edited.")
    (archive / "0002.txt").write_text((archive / "0002.txt").read_text(), "utf-16", newline="\r\n")
    (archive / "deep").mkdir()
    for suffix in (".jpg", ".txt"):
        (archive / f"0003{suffix}").rename(archive / "deep" / f"renamed{suffix}")
    assert (
        captions_in("archive")
        == captions_in(shutil.make_archive("packed", "zip", archive))
        == {"0001.jpg": ["Edited."]}
    )


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_a_row_counts_once_it_is_edited_wherever_its_table_goes(model, archive, tmp_path, name):
    (_, first), *_ = list(caption(model, "archive", tmp_path / name))
    edited = (tmp_path / name).read_text(encoding="utf-8").replace(first.text, "Edited.", 1)
    (tmp_path / name).write_text(edited, encoding="utf-8")
    assert captions_in(name) == {"0001.jpg": ["Edited."]}
    assert tuli.score_captions(name, name)["photos"] == 1
    (tmp_path / name).rename(archive / f"moved-{name}")
    assert captions_in("archive") == {"0001.jpg": ["Edited."]}


def test_one_table_tells_namesakes_apart_from_wherever_it_is_written(model, tmp_path, monkeypatch):
    for seed, name in enumerate("ab"):
        plant(tmp_path / name, 1, seed)
        monkeypatch.chdir(tmp_path / name)
        assert len(list(caption(model, ".", "../all.csv"))) == 1
    monkeypatch.chdir(tmp_path)
    assert list(caption(model, ".", "all.csv")) == []


def test_a_persons_caption_counts_even_if_tuli_has_written_the_same(model, archive):
    written = dict(caption(model, "archive", archive / "out.csv"))
    (archive / "mine.csv").write_text(f'image,caption\n0001.jpg,"{written["archive/0001.jpg"].text}"\n')
    assert captions_in("archive") == {"0001.jpg": [written["archive/0001.jpg"].text]}


def test_only_decisions_count_and_a_correction_wins(model, archive, tmp_path):
    (tmp_path / "first.csv").write_text("image,caption\n" + "".join(f"archive/000{n}.jpg,Old {n}\n" for n in (1, 2)))
    review = Review(model, find_photos(["archive"]), archive / "reviewed.csv")
    drafts = review.drafts("und")
    assert [draft.confidence for _, draft in drafts] == sorted(draft.confidence for _, draft in drafts)
    numbers = {photo.name[-5]: number for number, (photo, _) in enumerate(drafts)}
    review.decide(numbers["1"], "und", "A first try")
    review.decide(numbers["1"], "und", "=Corrected, at last")
    review.decide(numbers["2"], "und", accepted := drafts[numbers["2"]][1].text)
    review.decide(numbers["3"], "und", "লাল ফুল")
    with pytest.raises(TuliError, match="at least one word"):
        review.decide(numbers["4"], "und", " ")
    assert ",\"'=Corrected" in review.file.read_text(encoding="utf-8")
    expected = {"0001.jpg": ["=Corrected, at last"], "0002.jpg": ["Old 2", accepted], "0003.jpg": ["লাল ফুল"]}
    assert (
        captions_in("first.csv", "archive/reviewed.csv") == captions_in("archive/reviewed.csv", "first.csv") == expected
    )
    assert captions_in(".") == expected
    assert Review(model, find_photos([archive]), review.file).next_open(-1, "und") == numbers["4"]


def test_an_accepted_draft_is_no_reference_beside_a_persons(archive):
    (archive / "first.csv").write_text("image,caption,split\n0001.jpg,Mine,test\n0002.jpg,Mine,train\n")
    rows = "".join(f"000{number}.jpg,Drafted,accepted,\n" for number in (1, 2))
    (archive / "reviewed.csv").write_text(f"image,caption,decision,language\n{rows}")
    assert captions_in("archive") == {"0001.jpg": ["Mine"], "0002.jpg": ["Mine", "Drafted"]}


def test_the_first_datas_options_do_not_bend_a_review(archive, tmp_path):
    plant(tmp_path / "new", 1, seed=9)
    (tmp_path / "first.csv").write_text("file,title,alt\n0001.jpg,A long title,My words\n")
    (tmp_path / "new" / "reviewed.csv").write_text("image,caption,decision,language\n0001.jpg,New words,corrected,\n")
    found = tuli.check(["first.csv", "new/reviewed.csv"], images="archive", caption_column="alt", image_column="file")
    assert [(each["image"].split("/")[-2], each["captions"]) for each in found.listing()] == [
        ("archive", ["My words"]),
        ("new", ["New words"]),
    ]


def test_a_review_keeps_its_languages_apart(model, archive, tmp_path):
    (archive / "0001.txt").write_text("A flower")
    (tmp_path / "reviewed.csv").write_text("image,caption,decision,language\narchive/0001.jpg,Fleur,corrected,fr\n")
    (example,) = tuli.check(["en=archive", "reviewed.csv"]).corpus.examples
    assert example.captions == (("A flower", "en"), ("Fleur", "fr"))


def test_a_review_leaves_another_file_alone(model, archive):
    (archive / "reviewed.csv").write_text("name,notes\n")
    with pytest.raises(TuliError, match="--reviews"):
        Review(model, [], archive / "reviewed.csv")


def test_formulas_stay_text_in_a_spreadsheet(archive, tmp_path):
    from tuli.api.caption.table import CaptionFile

    (photo,) = find_photos([(archive / "0001.jpg").rename("=a.jpg")])
    CaptionFile(tmp_path / "out.csv").add(photo, Caption("=1+1", 0.5))
    assert (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()[1] == "./=a.jpg,'=1+1,0.5"
    assert CaptionFile(tmp_path / "out.csv").has(photo)


@pytest.mark.parametrize(
    ("text", "marked"),
    [("Rahim holds 2 roses in Dhaka.", ["Rahim", "2", "Dhaka"]), ("This dog runs.", []), ("Dog ১৯৭১", ["১৯৭১"])],
)
def test_names_and_numbers_are_marked(text, marked):
    stretches = mark_particulars(text, {"dog"})
    assert ([part for part, is_marked in stretches if is_marked], "".join(part for part, _ in stretches)) == (
        marked,
        text,
    )
