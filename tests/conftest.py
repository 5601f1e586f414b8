import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tiny
from hypothesis import settings

import tuli

SHARED = Path(__file__).parents[2] / "shared"

# Tests compare weights to the last bit and make tensors of their own, so a GPU must not be picked for them.
os.environ.setdefault("TULI_DEVICE", "cpu")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TULI_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared_set(tmp_path_factory):
    """Gives the folder of a public data set by name, from $TULI_SETS or unpacked from ../shared."""
    sets = Path(os.environ.get("TULI_SETS") or tmp_path_factory.mktemp("sets"))

    def folder(name):
        if not (sets / name).exists():
            if not (SHARED / "data" / "unpack").exists():
                pytest.skip("the public data sets in ../shared/data are absent")
            subprocess.run([sys.executable, SHARED / "data" / "unpack", sets, name], check=True, capture_output=True)
        return sets / name

    return folder


@pytest.fixture(scope="session")
def garden(tmp_path_factory):
    """A folder of 72 made-up flowers in `photos/`, with English captions in `en.csv`."""
    from tuli.api.garden import grow_garden

    folder = tmp_path_factory.mktemp("garden")
    grow_garden(folder, 72)["bn"].unlink()
    return folder


@pytest.fixture(scope="session")
def model(garden, tmp_path_factory, own_cache):
    """All three parts, trained briefly on the garden. Tests share it, and must not change it."""
    return tuli.train(garden, tmp_path_factory.mktemp("model") / "model", steps=12)


@pytest.fixture(scope="session")
def networks(tmp_path_factory):
    return tiny.make_networks(tmp_path_factory.mktemp("networks"))


@pytest.fixture(scope="session")
def tiny_model(garden, networks, tmp_path_factory, own_cache):
    """Gives the tiny model with that painter, after three steps from seed 5. Tests must not change it."""

    @functools.cache
    def trained(painter):
        return tuli.train(garden, tmp_path_factory.mktemp(painter), **tiny.options(painter, networks, steps=3, seed=5))

    return trained


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
