import shutil

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import tuli
from tuli import TuliError
from tuli.data.photo import find_photos
from tuli.vision.backbone import CHEAPEST, DEFAULT, DINOV2, Backbone
from tuli.vision.features import Extractor
from tuli.vision.int8 import Int8Vit
from tuli.vision.plain import PlainBackbone
from tuli.vision.winograd import Winograd

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def photos(garden):
    return find_photos([garden])[:4]


@pytest.mark.parametrize(("name", "side", "patch"), [(DEFAULT, 224, 32), (DEFAULT, 160, 32), (DINOV2, 112, 14)])
def test_int8_features_are_those_of_the_plain_network(photos, name, side, patch):
    backbone = Backbone.named(name).at(side)
    fast = Extractor(backbone, CPU)
    assert fast.fast
    pixels = np.stack([photo.open().resize((side, side)) for photo in photos])
    tokens, _ = PlainBackbone(backbone.folder)(torch.from_numpy(pixels))
    grid = F.adaptive_avg_pool2d(tokens[:, 1:].mT.unflatten(2, (side // patch, -1)), backbone.grid).flatten(2).mT
    plain, quick = torch.cat([tokens[:, :1], grid], 1), fast.features(photos)[:].tokens
    cosine, error = {DEFAULT: (0.96, 0.3), DINOV2: (0.98, 0.2)}[name]  # CLIP loses more to rounding
    assert F.cosine_similarity(plain, quick, dim=2).mean() > cosine
    assert (plain - quick).norm() / plain.norm() < error


@pytest.mark.parametrize("shape", [(8, 8), (14, 14), (1, 7)])
def test_winograds_convolution_is_the_plain_one(shape):
    torch.manual_seed(0)
    plain, x = torch.nn.Conv2d(5, 3, 3, padding=1).requires_grad_(False), torch.randn(2, 5, *shape)
    torch.testing.assert_close(Winograd(plain)(x), plain(x), rtol=0, atol=1e-4)


@pytest.mark.parametrize(("name", "tolerance"), [(DEFAULT, 0), (CHEAPEST, 1e-4)])
def test_a_photos_features_do_not_depend_on_its_batch(photos, name, tolerance):
    extractor = Extractor(Backbone.named(name).at(128), CPU)
    together, alone = list(extractor.compute(photos))[2], next(extractor.compute(photos[2:3]))
    assert together[0].shape == (1 + extractor.backbone.grid**2, extractor.backbone.width)
    np.testing.assert_allclose(together[0], alone[0], rtol=0, atol=tolerance)


def test_the_cache_follows_content_and_not_names(photos, tmp_path):
    extractor = Extractor(Backbone.named(DEFAULT), CPU)
    extractor.features(photos)
    shutil.copy(photos[0].name, tmp_path / "renamed.jpg")
    assert extractor.store.lacking(find_photos([tmp_path])) == []
    photos[0].open().rotate(90).save(tmp_path / "renamed.jpg")
    assert len(extractor.store.lacking(find_photos([tmp_path]))) == 1


def test_held_features_are_those_in_the_cache(photos):
    extractor = Extractor(Backbone.named(CHEAPEST).at(64), CPU)
    read, held = extractor.features(photos), extractor.features(photos)
    held.hold(2**30)
    held._rows = None
    for index in (slice(1, 3), np.array([3, 0, 0]), [2]):
        assert all(map(torch.equal, read[index], held[index], strict=True))


def test_a_damaged_graph_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setenv("TULI_CACHE", str(tmp_path))
    folder, pixels = Backbone.named(DINOV2).folder, np.zeros((28, 28, 3), np.uint8)
    expected = Int8Vit(folder, folder.name)(pixels)
    (graph,) = tmp_path.glob("graphs/*")
    graph.write_bytes(graph.read_bytes()[:-1000])
    np.testing.assert_array_equal(Int8Vit(folder, folder.name)(pixels), expected)
    assert tuli.cache(clear=True).sizes["backbones in int8"] > 10**7


def test_a_backbone_can_be_a_folder(photos, tmp_path):
    named = Backbone.named(CHEAPEST)
    local = Backbone.named(str(shutil.copytree(named.folder, tmp_path / "resnet")))
    assert torch.equal(*(Extractor(each, CPU).features(photos)[:].tokens for each in (named, local)))


def test_a_backbone_that_cannot_be_had_gets_a_message():
    with pytest.raises(TuliError, match="Could not get the pretrained network"):
        Backbone.named("not a name")
