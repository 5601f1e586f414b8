from collections import Counter

import pytest

from tuli.api.check import check
from tuli.data import read_references


@pytest.mark.parametrize(("name", "photos", "each"), [("banglalekha", 103, 2), ("bornon", 62, 5), ("cub", 40, 10)])
def test_the_samples_are_read_whole(name, photos, each, shared_set):
    found = check(shared_set("samples") / name)
    assert (found.images, found.captions) == (photos, photos * each)
    assert {problem.kind for problem in found.problems} <= {"duplicate-caption"}


def test_bornon_keeps_its_test_photos(shared_set):
    folder = shared_set("samples") / "bornon"
    tested = {one.photo.source.name for one in check(folder).corpus.split("test")}
    assert tested == set((folder / "bornon_test_ids.txt").read_text().split())


def test_birds_are_cropped_and_split_as_published(shared_set):
    folder = shared_set("samples") / "cub"
    found = check(folder)
    assert found.splits["test"] == (folder / "train_test_split.txt").read_text().count(" 0")
    assert all(one.photo.box for one in found.corpus.examples)


def test_references_without_photos(shared_set):
    kaggle = read_references(shared_set("samples") / "flickr8k-kaggle")
    assert Counter(len(one.captions) for one in kaggle) == {5: 8029}
    assert len(read_references(shared_set("samples") / "coco-caption-example" / "references.json")) == 1000
