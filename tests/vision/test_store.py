from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from tuli import cache
from tuli.data.photo import Photo, PhotoError
from tuli.vision.store import Store

PHOTOS = [Photo.from_image(Image.new("RGB", (2, 2), (shade, 0, 0))) for shade in range(6)]


class Shades:
    def __init__(self, fail_at=None, failure=None):
        self.computed, self.fail_at, self.failure = [], fail_at, failure

    def __call__(self, photos):
        for photo in photos:
            shade = photo.open().getpixel((0, 0))[0]
            if shade == self.fail_at and self.failure is KeyboardInterrupt:
                raise KeyboardInterrupt
            self.computed.append(shade)
            yield self.failure if shade == self.fail_at else np.full(3, shade)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("TULI_CACHE", str(tmp_path))
    return Store("shades", (np.float32, (3,)))


def test_each_photo_is_computed_once_and_rows_follow_the_order_asked_for(store):
    shades = Shades()
    store.rows(PHOTOS[:3], shades, None)
    assert store.rows([*PHOTOS[::-1], PHOTOS[5]], shades, None)[:][:, 0].tolist() == [5, 4, 3, 2, 1, 0, 5]
    assert sorted(shades.computed) == [0, 1, 2, 3, 4, 5]


def test_an_interrupted_run_keeps_its_work(store):
    with pytest.raises(KeyboardInterrupt):
        store.rows(PHOTOS, Shades(4, KeyboardInterrupt), None)
    assert store.lacking(PHOTOS) == PHOTOS[4:]


def test_damaged_and_half_written_records_are_computed_again(store):
    store.rows(PHOTOS, Shades(), None)
    data = bytearray(store.path.read_bytes()[:-5])
    data[2 * store.record.itemsize - 1] ^= 1
    store.path.write_bytes(data)
    shades = Shades()
    assert Store("shades", (np.float32, (3,))).rows(PHOTOS, shades, None)[:][:, 2].tolist() == [0, 1, 2, 3, 4, 5]
    assert shades.computed == [1, 5]


def test_runs_at_the_same_time_do_no_harm_even_if_the_cache_is_cleared(store):
    stores = [Store("shades", (np.float32, (3,))) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        rows = list(pool.map(lambda n: stores[n].rows(PHOTOS[n:] + PHOTOS[:n], Shades(), None), range(6)))
    assert store.lacking(PHOTOS) == []
    cache(clear=True)
    assert [each[:][:, 0].tolist() for each in rows] == [np.roll(range(6), -n).tolist() for n in range(6)]


def test_an_unreadable_photo_is_an_error_unless_it_may_be_skipped(store, capsys):
    broken = Shades(2, PhotoError("two.jpg", "is empty"))
    with pytest.raises(PhotoError):
        store.rows(PHOTOS, broken, None)
    assert store.rows(PHOTOS, broken, None, skip_unreadable=True).photos == PHOTOS[:2] + PHOTOS[3:]
    assert "two.jpg" in capsys.readouterr().err
