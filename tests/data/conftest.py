import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tuli.data import read_corpus


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """Each test works in its own folder, so that the paths it expects are short."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def picture():
    """Gives a smooth picture that looks like no other seed's."""

    def make(seed, size=(48, 40)):
        spots = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), dtype=np.uint8)
        return Image.fromarray(spots).resize(size, Image.Resampling.BICUBIC)

    return make


@pytest.fixture(scope="session")
def jpeg(picture):
    def make(seed, **options):
        picture(seed).save(stream := io.BytesIO(), "JPEG", **options)
        return stream.getvalue()

    return make


@pytest.fixture(scope="session")
def write(jpeg):
    """Writes files by name: text, bytes, or for a number that seed's picture."""

    def write(files):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            data = jpeg(content) if isinstance(content, int) else content
            Path(name).write_bytes(data.encode() if isinstance(data, str) else data)

    return write


@pytest.fixture(scope="session")
def captions():
    """Reads data into the captions of each photo."""

    def read(data="set", **options):
        examples = read_corpus(data, **options).examples
        return {Path(one.photo.name).as_posix(): [text for text, _ in one.captions] for one in examples}

    return read


@pytest.fixture(scope="session")
def splits():
    def read(data="set", **options):
        return {Path(one.photo.name).as_posix(): one.split for one in read_corpus(data, **options).examples}

    return read


@pytest.fixture(scope="session")
def problems():
    def read(data="set", **options):
        return [(one.kind, Path(one.where).as_posix()) for one in read_corpus(data, **options).problems]

    return read
