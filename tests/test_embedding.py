import copy

import pytest
import torch

import tuli
from tuli.api.garden import COLOURS, grow_garden, plant
from tuli.embedding.borrowed import RIDGE, _fitted
from tuli.embedding.learn import _group_means
from tuli.embedding.terms import Bags
from tuli.text.vocabulary import Vocabulary

UNTRAINED = {"steps": 12, "captioner": "none", "painter": "none"}


def test_borrowed_words_find_photos_with_nothing_learnt(garden, tmp_path):
    still = {"embedding.rate": 0, "embedding.text_rate": 0}
    model = tuli.train(garden, tmp_path / "model", settings=still, split="100/0/0", **UNTRAINED)
    truth = plant(tmp_path / "new", 18, seed=3)
    colour_of, index = {str(path): flower.colour for path, flower in truth.items()}, model.index(tmp_path / "new")
    asked = set(colour_of.values()) & set(COLOURS)
    right = [colour for colour in asked if colour_of[index.search(f"a {colour} flower")[0].path] == colour]
    assert len(right) >= 0.6 * len(asked) > 2


def test_nothing_is_borrowed_for_a_language_that_clip_cannot_read(tmp_path):
    model = tuli.train(grow_garden(tmp_path / "garden", 12)["bn"], tmp_path / "model", **UNTRAINED)
    assert model.embedding.settings.borrowed_width == 0


def test_terms_are_fitted_as_ridge_regression_would():
    torch.manual_seed(0)
    texts, vocabulary = ["a b", "b c c", "a", "c a b"], Vocabulary("abc")
    start, wanted = torch.randn(4, 2), torch.randn(4, 2)
    counts = torch.tensor([[float(text.split().count(term)) for term in vocabulary.tokens] for text in texts])
    x = counts / counts.sum(1, keepdim=True).sqrt()
    prior = start * ((x @ start) * wanted).sum() / (x @ start).square().sum()
    expected = prior + torch.linalg.solve(x.T @ x + RIDGE * torch.eye(4), x.T @ (wanted - x @ prior))
    torch.testing.assert_close(_fitted(start, Bags(texts, vocabulary), wanted), expected, atol=1e-3, rtol=0)


def test_a_theme_is_never_one_captions_vector():
    alike, lone = torch.tensor([[1.0, 0.1], [1.0, -0.1]] * 2), torch.tensor([[0.0, 1.0]])
    assert _group_means(torch.cat([lone, alike]), 2).tolist() == [[0, 0], [1, 0]]


def test_a_photo_is_its_own_best_match_whether_or_not_it_is_a_hub(model, garden):
    index = model.index(garden)
    for photo in index.photos[:5]:
        assert index.search(photo.name)[0] == (photo.name, pytest.approx(1, abs=1e-3))


def test_a_word_that_is_new_in_further_training_is_borrowed_too(model, garden, tmp_path):
    photos = plant(tmp_path / "more", 12, seed=5)
    for path, flower in photos.items():
        path.with_suffix(".txt").write_text(f"a {flower.colour} zebra")
    grown = tuli.train(tmp_path / "more", tmp_path / "model", from_model=model.folder, **UNTRAINED).embedding
    assert torch.equal(grown.borrowed_photo, model.embedding.borrowed_photo)
    assert grown.borrowed_text.vectors[grown.vocabulary.ids["zebra"]].any()


def test_a_few_photos_leave_every_direction_open(model):
    assert model.embedding.summary.whole.axes.any(0).all()


def test_a_text_with_nothing_borrowed_scores_a_cosine_too(model):
    embedding = copy.deepcopy(model.embedding)
    embedding.trust.fill_(2)
    learnt, other = torch.eye(2, embedding.settings.width).split(1)
    text = embedding.text_from([learnt, 0 * other])
    assert (text[:, :-1] @ embedding.joined([learnt, other]).T).item() == pytest.approx(1)
