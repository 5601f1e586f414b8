import contextlib
import io
import json
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from tuli import TuliError
from tuli.data import archives, read_corpus, read_references, uncaptioned

XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:description><rdf:Alt>
<rdf:li xml:lang="de">Eine Blume</rdf:li><rdf:li xml:lang="x-default">লাল ফুল &amp; পাতা</rdf:li>
</rdf:Alt></dc:description></rdf:Description></rdf:RDF></x:xmpmeta>""".encode()


def exif(**tags):
    data = Image.Exif()
    data.update({ExifTags.Base[name]: value for name, value in tags.items()})
    return data


def with_iptc(jpeg, caption):
    record = b"\x1c\x02\x78" + len(caption).to_bytes(2) + caption
    block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + len(record).to_bytes(4) + record + b"\0" * (len(record) % 2)
    return jpeg[:2] + b"\xff\xed" + (len(block) + 2).to_bytes(2) + block + jpeg[2:]


def tar(files):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def test_a_token_file_with_its_lists(write, captions, splits, problems):
    tokens = (
        "a.jpg#0\tA dog .\na.jpg#1\tDog #one, running\r\nmy b.jpg#    একটি বিড়াল ।\nc.jpg A cow\nd.jpg#0\tA hen\nstray\n"
    )
    write({f"set/Photos/{name}.jpg": seed for seed, name in enumerate(["a", "my b", "c", "d"])})
    write({"set/x.token.txt": tokens, "set/x.lemma.token.txt": tokens, "set/readme.txt": "Photos, with captions"})
    write({"set/x.trainImages.txt": "a.jpg", "set/x.devImages.txt": "my b.jpg", "set/x.testImages.txt": "c.jpg"})
    write({"set/ExpertAnnotations.txt": "a.jpg\tc.jpg#2\t1\t1\t1\n"})
    expected = [["A dog.", "Dog #one, running"], [unicodedata.normalize("NFC", "একটি বিড়াল।")], ["A cow"]]
    assert list(captions().values()) == expected
    assert list(splits().values()) == list(splits("set/x.token.txt").values()) == ["train", "validation", "test"]
    assert problems() == [("bad-row", "set/x.token.txt:6"), ("no-split", "set/x.token.txt:5")]


def test_coco(write, captions, splits):
    for seed, split in enumerate(["train", "val"]):
        images, annotations = [{"id": 9, "file_name": "9.jpg"}], [{"id": 1, "image_id": 9, "caption": f"For {split}"}]
        text = json.dumps({"info": {}, "images": images, "annotations": annotations})
        write({f"set/annotations/captions_{split}2017.json": text, f"set/{split}2017/9.jpg": seed})
    write({"set/annotations/instances_val2017.json": "never read"})
    assert captions() == {"set/train2017/9.jpg": ["For train"], "set/val2017/9.jpg": ["For val"]}
    assert list(splits().values()) == ["train", "validation"]
    alone = "set/annotations/captions_val2017.json"
    assert splits(alone, images="set/val2017", split="100/0/0") == {"set/val2017/9.jpg": "train"}


def test_karpathy(write, captions, splits):
    sentences = [{"tokens": ["a", "dog"], "raw": "A dog."}]
    images = [
        {"filepath": s, "filename": "1.jpg", "split": s, "sentences": sentences} for s in ("restval", "val", "test")
    ]
    write({"set/dataset_coco.json": json.dumps({"images": images, "dataset": "coco"})})
    write({f"set/{image['filepath']}/1.jpg": seed for seed, image in enumerate(images)})
    assert list(captions().values()) == [["A dog."]] * 3
    assert list(splits().values()) == ["train", "validation", "test"]


def test_metadata_in_split_folders_never_borrows_a_neighbours_photo(write, captions, splits):
    write({"set/train/1.jpg": 1, "set/train/metadata.csv": "file_name,text\n1.jpg,A dog\n2.jpg,Gone away"})
    write({"set/test/1.jpg": 2, "set/test/2.jpg": 3, "set/test/metadata.csv": "file_name,text\n1.jpg,A cat"})
    assert captions() == {"set/train/1.jpg": ["A dog"], "set/test/1.jpg": ["A cat"]}
    assert splits(split="100/0/0") == {"set/train/1.jpg": "train", "set/test/1.jpg": "test"}


def test_files_beside_the_photos(write, captions, problems):
    write({"set/22.05.png": 1, "set/22.05.txt": "A dog\n\nA pup\n", "set/22.06.png": 2, "set/22.06.png.txt": "A cat"})
    write({"set/in/B.JPG": 3, "set/in/b.caption": "A café".encode("cp1252"), "set/c.jpg": 4, "set/c.txt": ""})
    write({"set/gone.txt": "A cow, grazing", "set/README.txt": "Our photos", "set/._c.txt": b"\0\5\26"})
    assert captions() == {"set/22.05.png": ["A dog", "A pup"], "set/22.06.png": ["A cat"], "set/in/B.JPG": ["A café"]}
    assert sorted(problems()) == [
        ("empty-caption", "set/c.txt:1"),
        ("missing-photo", "set/gone.txt"),
        ("uncaptioned-photo", "set/c.jpg"),
    ]


def test_text_files_in_a_folder_of_their_own(write, captions):
    write({"set/images/a.jpg": 1, "set/captions/a.txt": "A dog"})
    assert captions() == captions("set/captions", images="set/images") == {"set/images/a.jpg": ["A dog"]}


def test_descriptions_in_the_photos(write, jpeg, picture, captions):
    write(
        {
            "set/xmp.jpg": jpeg(1, xmp=XMP, exif=exif(ImageDescription="An older one")),
            "set/iptc.jpg": with_iptc(jpeg(2), "A café".encode()),
            "set/exif.jpg": jpeg(3, exif=exif(ImageDescription="Zoë runs".encode())),
            "set/windows.jpg": jpeg(4, exif=exif(XPComment="A hen\0".encode("utf-16-le"))),
            "set/shop.jpg": jpeg(5, exif=exif(ImageDescription="A man holds a digital camera")),
            "set/model.jpg": jpeg(6, exif=exif(ImageDescription="Acme X1", Make="Acme", Model="X1")),
        }
    )
    boilerplate = ["OLYMPUS DIGITAL CAMERA   ", "SONY DSC", "      ", "default", "DCIM\\100GOPRO", "IMG_0042"]
    write({f"set/{n}.jpg": jpeg(n, exif=exif(ImageDescription=text)) for n, text in enumerate(boilerplate, 10)})
    picture(7).save("set/xmp.webp", xmp=XMP)
    assert captions() == {
        "set/exif.jpg": ["Zoë runs"],
        "set/iptc.jpg": ["A café"],
        "set/shop.jpg": ["A man holds a digital camera"],
        "set/windows.jpg": ["A hen"],
        "set/xmp.jpg": ["লাল ফুল & পাতা"],
        "set/xmp.webp": ["লাল ফুল & পাতা"],
    }


def test_captions_added_for_the_rest_do_not_hide_those_in_the_photos(write, jpeg, captions):
    write({"set/a.jpg": jpeg(1, exif=exif(ImageDescription="A dog")), "set/b.jpg": 2, "set/b.txt": "A cat"})
    assert captions() == {"set/a.jpg": ["A dog"], "set/b.jpg": ["A cat"]}
    assert captions("set#sidecars") == {"set/b.jpg": ["A cat"]}
    assert captions("set#embedded") == {"set/a.jpg": ["A dog"]}


def test_webdataset_shards(write, jpeg, captions, splits):
    train = {"./1.jpg": jpeg(1), "./1.txt": b"A dog", "./1.json": b'{"caption": "A dog", "width": 48}'}
    write(
        {
            "set/train-000.tar": tar(train),
            "set/test-000.tar": tar({"1.jpg": jpeg(2), "1.json": b'{"caption": "A cat"}'}),
        }
    )
    assert captions() == {"set/train-000.tar/1.jpg": ["A dog"], "set/test-000.tar/1.jpg": ["A cat"]}
    assert list(splits(split="100/0/0").values()) == ["test", "train"]
    assert captions("set/train-000.tar") == {"set/train-000.tar/1.jpg": ["A dog"]}


def test_a_zip_is_read_as_a_folder_and_writes_nowhere_else(write, jpeg, captions, tmp_path):
    files = {"my/ফুল.jpg": jpeg(1), "c.csv": "ফুল.jpg,A rose\nout.jpg,A dog", "__MACOSX/my/._c.csv": "\0"}
    write({"set.zip": zipped(files | {"../../out.jpg": jpeg(2), f"{tmp_path}/stray.txt": "x"})})
    assert captions("set.zip") == {"set.zip/my/ফুল.jpg": ["A rose"], "set.zip/out.jpg": ["A dog"]}
    assert [path.name for path in tmp_path.iterdir()] == ["set.zip"]


def test_bad_archives_are_refused(write, jpeg, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 1000)
    write({"big.zip": zipped({"a.txt": "a" * 1_000_000}), "cut.tar": tar({"a.jpg": jpeg(1)})[:700], "text.zip": "text"})
    for name, message in {"big.zip": "100 times", "cut.tar": "cannot be unpacked", "text.zip": "cannot be"}.items():
        with pytest.raises(TuliError, match=f"{name}.*{message}"):
            read_corpus(name)


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("trip\\a.jpg", "trip/a.jpg"),
        ("C:\\Users\\me\\Pictures\\a.jpg", "trip/a.jpg"),
        ("./TRIP/A.JPG", "trip/a.jpg"),
        ("set/trip/a.jpg", "trip/a.jpg"),
        ("a", "trip/a.jpg"),
        ("22.05", "22.05.png"),
        (" my café.jpg ", unicodedata.normalize("NFD", "my café.jpg")),
        ("#1 (2).jpg", "#1 (2).jpg"),
        ("my\u00a0dog.jpg", "my dog.jpg"),
        ("scan", "trip/scan"),
    ],
)
def test_a_name_as_people_write_it(written, stored, write, captions):
    write({f"set/{stored}": 1, "set/22.06.png": 2, "set/c.csv": f"image,caption\n{written},A dog"})
    assert captions() == {f"set/{stored}": ["A dog"]}


def test_a_path_may_lead_out_of_the_folder(write, tmp_path):
    write({"a.jpg": 1, "b.jpg": 2, "set/c.csv": f"../a.jpg,A dog\n{tmp_path / 'b.jpg'},A cat\n../a.jpg,A pup"})
    assert [(Path(one.photo.name).name, len(one.captions)) for one in read_corpus("set").examples] == [
        ("a.jpg", 2),
        ("b.jpg", 1),
    ]


def test_the_same_name_in_two_folders(write, captions, problems):
    write({"set/cats/1.jpg": 1, "set/dogs/1.jpg": 2, "set/dogs/2.jpg": 3})
    rows = ["cats/1.jpg,A cat", "dogs/1.jpg,A dog", "1.jpg,Which one", "cats/2.jpg,No dog", "hens/2.jpg,No dog"]
    write({"set/c.csv": "\n".join([*rows, "dogs/2.jpg,A pup"])})
    assert list(captions().values()) == [["A cat"], ["A dog"], ["A pup"]]
    assert [kind for kind, _ in problems()] == ["ambiguous-photo", "missing-photo", "missing-photo"]


def test_rival_captions_are_listed_and_chosen(write, captions):
    write({"set/a.jpg": 1, "set/a.txt": "A dog", "set/old.csv": "a.jpg,A pup", "set/more/new.csv": "a.jpg,A hound"})
    with pytest.raises(TuliError, match=r"(?s)rival.*set#sidecars.*set#more/new\.csv.*set#old\.csv"):
        captions()
    assert captions("set#more/new.csv") == {"set/a.jpg": ["A hound"]}
    assert captions(["set#sidecars", "set/old.csv"]) == {"set/a.jpg": ["A dog", "A pup"]}


def test_files_about_different_photos_are_read_together(write, captions, problems):
    write({"set/a.jpg": 1, "set/b.jpg": 2, "set/1.csv": "a.jpg,A dog", "set/2.csv": "b.jpg,A cat", "set/3.json": "{"})
    write({"set/model/config.json": "{}", "set/model/run/plot.png": 3, "set/sizes.csv": "image,width\na.jpg,48"})
    write({"set/about.json": '{"title": "Our best photos", "owner": "The whole family"}'})
    assert captions() == {"set/a.jpg": ["A dog"], "set/b.jpg": ["A cat"]}
    assert problems() == [("unreadable-file", "set/3.json")]


def test_photos_without_captions(write):
    write({"set/a.jpg": 1, "set/in/b.jpg": 2})
    with pytest.raises(TuliError, match=r"set has 2 photos and no captions\. tuli looks for a table"):
        read_corpus("set")
    assert len(uncaptioned("set")) == 2
    write({"set/a.txt": "A dog"})
    assert [Path(photo.name).as_posix() for photo in uncaptioned("set")] == ["set/in/b.jpg"]


def test_references_need_no_photos(write):
    write(
        {"set/c.txt": "a.jpg#0\tA dog .\na.jpg#1\tA pup\nb.jpg#0\tA cat", "set/test.txt": "b.jpg", "out.txt": "A.jpg"}
    )
    write({"ids.json": '{"12": ["a dog", "a pup"]}'})
    found = [(one.name, [text for text, _ in one.captions], one.split) for one in read_references(["set", "ids.json"])]
    assert found == [
        ("a.jpg", ["A dog.", "A pup"], None),
        ("b.jpg", ["A cat"], "test"),
        ("12", ["a dog", "a pup"], None),
    ]
    assert [one.name for one in read_references("set/c.txt", exclude="out.txt")] == ["b.jpg"]


KEYS = st.sampled_from(
    ["images", "annotations", "image_id", "id", "filename", "sentences", "caption", "a.jpg", "split"]
)
JSON = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "a.jpg", "A dog", "", "test", "\0", "\ud800", "/" + "x" * 5000]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)
TEXT = st.lists(st.sampled_from(["a.jpg", "A dog", "image", "caption", *',;|\t"\n #0'])).map("".join)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.tuples(st.just("c.json"), JSON.map(json.dumps)) | st.tuples(st.just("c.txt"), TEXT))
def test_any_file_gives_usable_examples_or_a_message(write, file):
    write({"a.jpg": 1, file[0]: file[1]})
    with contextlib.suppress(TuliError):
        (example,) = read_corpus(file[0]).examples
        assert example.photo.name == "a.jpg"
        assert all(text.strip() for text, _ in example.captions)
