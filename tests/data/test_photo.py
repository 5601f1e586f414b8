import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from tuli import TuliError
from tuli.data import photo as photo_module
from tuli.data import pixels
from tuli.data.photo import Photo, PhotoError, find_photos


def difference(one, other):
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


@pytest.mark.parametrize("kind", pixels.FORMATS)
def test_every_format_opens_whatever_the_suffix_says(kind, picture):
    pixels._prepare_pillow()
    picture(1).save("photo.jpg", kind, quality=95) if kind != "TIFF" else picture(1).save("photo.jpg", kind)
    image = Photo.from_path("photo.jpg").open()
    assert image.mode == "RGB"
    assert difference(image, picture(1)) < 8


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_rotation_is_applied_once(kind, picture):
    pixels._prepare_pillow()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture(1).rotate(90, expand=True).save("photo", kind, exif=exif.tobytes())
    assert difference(Photo.from_path("photo").open(), picture(1)) < 8
    with Image.open("photo") as image:
        assert difference(Photo.from_image(image).open(), picture(1)) < 8


@pytest.mark.parametrize(
    ("mode", "colour", "name", "expected"),
    [
        ("L", 100, "a.png", (100, 100, 100)),
        ("1", 1, "a.png", (255, 255, 255)),
        ("I;16", 100 * 257, "a.png", (100, 100, 100)),
        ("I;16B", 100 * 257, "a.tif", (100, 100, 100)),
        ("I", 100 * 257, "a.tif", (100, 100, 100)),
        ("F", 0.4, "a.tif", (102, 102, 102)),
        ("CMYK", (0, 255, 255, 0), "a.jpg", (255, 0, 0)),
        ("P", (10, 200, 30), "a.gif", (10, 200, 30)),
        ("RGBA", (0, 0, 0, 0), "a.png", (255, 255, 255)),
        ("RGBA", (0, 0, 0, 0), "a.gif", (255, 255, 255)),
        ("LA", (0, 128), "a.png", (127, 127, 127)),
    ],
)
def test_tones_are_kept_and_transparency_is_white(mode, colour, name, expected):
    Image.new(mode, (16, 16), colour).save(name)
    assert Photo.from_path(name).open().getpixel((8, 8)) == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_large_photo_opens_smaller_but_never_too_small(name, picture):
    picture(1, (1000, 700)).save(name)
    photo = Photo.from_path(name)
    assert photo.open().size == (1000, 700)
    assert 100 <= photo.open(100).height < 200
    assert difference(photo.open(100).resize((48, 40)), picture(1)) < 4


def test_damaged_metadata_does_not_cost_the_photo(write, captions):
    write({"set/a.txt": "A red wall"})
    Image.new("CMYK", (16, 16), (0, 255, 255, 0)).save("set/a.jpg", icc_profile=b"junk", exif=b"Exif\0\0junk-junk-junk")
    assert captions() == {"set/a.jpg": ["A red wall"]}
    assert Photo.from_path("set/a.jpg").open().getpixel((8, 8)) == pytest.approx((255, 0, 0), abs=2)


@pytest.mark.parametrize("kind", pixels.FORMATS)
def test_a_truncated_file_of_any_format_is_refused(kind, picture):
    pixels._prepare_pillow()
    picture(1, (200, 200)).save("photo", kind)
    os.truncate("photo", Path("photo").stat().st_size * 3 // 4)
    with pytest.raises(PhotoError, match="photo: "):
        Photo.from_path("photo").open()


def test_a_crop_has_its_own_digest_and_stays_inside(write):
    write({"a.jpg": 1})
    whole = Photo.from_path("a.jpg")
    assert whole.cropped((-5, 10, 20, 99)).open().size == (20, 30)
    assert whole.cropped((-5, 10, 20, 99)).digest != whole.digest


@pytest.mark.parametrize(("kept", "reason"), [(0, "empty"), (2, "damaged"), (-200, "truncated")])
def test_a_broken_file_is_named(kept, reason, jpeg, write):
    write({"a.jpg": jpeg(1, quality=95)[:kept]})
    with pytest.raises(PhotoError, match=f"a.jpg: .*{reason}") as caught:
        Photo.from_path("a.jpg").open(8)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_are_refused_before_decoding(jpeg, write):
    data = bytearray(jpeg(1))
    size = data.index(b"\xff\xc0") + 5
    data[size : size + 4] = (20_000).to_bytes(2) * 2
    write({"a.jpg": bytes(data)})
    with pytest.raises(PhotoError, match="more than 300,000,000 pixels"):
        Photo.from_path("a.jpg").open()


def test_photos_are_found_below_folders_without_junk(write):
    names = [
        "set/b.JPG",
        "set/a/c.png",
        "set/._b.JPG",
        "set/__MACOSX/d.jpg",
        "set/Thumbs.db",
        "set/.cache/e.jpg",
        "odd",
    ]
    write(dict.fromkeys(names, 1))
    found = find_photos(["set", "odd", "set/b.JPG"])
    assert [Path(photo.name).as_posix() for photo in found] == ["set/a/c.png", "set/b.JPG", "odd"]
    assert len({photo.digest for photo in found}) == 1
    with pytest.raises(TuliError, match="absent: no such file"):
        find_photos(["absent"])


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_links_are_followed_but_not_round_a_circle(write):
    write({"set/a.jpg": 1, "other/b.jpg": 2})
    for name, target in {"round": ".", "more": "../other", "broken.jpg": "absent", "self.jpg": "self.jpg"}.items():
        Path("set", name).symlink_to(target)
    assert [photo.name for photo in find_photos(["set"])] == ["set/a.jpg", "set/more/b.jpg"]


def test_only_a_changed_file_is_read_again(write, monkeypatch):
    write({"a.jpg": 1, "b.jpg": 2})
    before = find_photos(["."])
    write({"b.jpg": 3})
    read, digest = [], photo_module._digest
    monkeypatch.setattr(photo_module, "_digest", lambda file: read.append(file.name) or digest(file))
    after = find_photos(["."])
    assert read == ["b.jpg"]
    assert after[0] == before[0]
    assert after[1].digest != before[1].digest


def test_processes_share_a_new_cache(write, monkeypatch):
    monkeypatch.setenv("TULI_CACHE", ".cache")
    write({f"set/{number}.jpg": number for number in range(50)})
    code = "from tuli.data.photo import find_photos; print(find_photos(['set']))"
    runs = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert {run.communicate()[0] for run in runs} == {f"{find_photos(['set'])}\n"}


def test_a_damaged_cache_is_made_anew(write, monkeypatch):
    monkeypatch.setenv("TULI_CACHE", "cache")
    write({"a.jpg": 1, "cache/photos.sqlite": "not a database" * 100})
    assert len(find_photos(["."])) == 1
