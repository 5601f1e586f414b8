import numpy as np
import pytest
import torch
from torchmetrics.image.fid import _compute_fid
from torchmetrics.image.inception import InceptionScore
from torchmetrics.image.kid import poly_mmd

from tuli.metrics.intervals import Resampling
from tuli.metrics.likeness import neighbours, spreads
from tuli.metrics.matching import Matcher
from tuli.metrics.pictures import fid, inception_score, kid
from tuli.metrics.recall import recall


def features(count, width=24, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(count, width)), 0.3 + random.normal(size=(count, width)) * np.linspace(0.5, 2, width)


@pytest.mark.parametrize("count", [12, 300])
def test_scores_agree_with_torchmetrics(count):
    drawn, real = features(count)
    a, b = torch.tensor(drawn), torch.tensor(real)
    assert fid(drawn, real).value == pytest.approx(
        _compute_fid(a.mean(0), a.T.cov(), b.mean(0), b.T.cov()).item(), 1e-5
    )
    assert kid(drawn, real).value == pytest.approx(1000 * poly_mmd(a, b).item())
    with pytest.warns(UserWarning, match="buffer"):
        outside = InceptionScore(torch.nn.Identity(), splits=1)
    outside.features.append(a)
    with pytest.warns(UserWarning):
        assert inception_score(drawn)[0] == pytest.approx(outside.compute()[0].item())


@pytest.mark.parametrize("measure", [fid, kid])
def test_an_interval_is_as_wide_as_fresh_samples_spread(measure):
    spread = np.std([measure(*features(300, seed=seed)).value for seed in range(60)])
    found = measure(*features(300))
    low, high = Resampling(300).around(found.value, found.drawn + found.real).interval
    assert high - low == pytest.approx(2 * 1.96 * spread, rel=0.35)


def test_a_paired_difference_is_clear_where_the_intervals_overlap():
    resampling, scores = Resampling(200), np.random.default_rng(0).normal(size=200)
    worse, better = resampling.mean(scores), resampling.mean(scores + 0.05)
    assert worse.interval[1] > better.interval[0]
    assert (better - worse).is_clear
    assert not (worse - worse).is_clear


def test_copies_are_found_even_when_mirrored_and_variety_is_0_without_it():
    training, new = torch.randn(2, 20, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    found = neighbours(torch.stack([training[13].flip(2), new[0]]), training.split(7))
    assert (found.nearest[0], found.copies.tolist()) == (13, [True, False])
    own, between = spreads(new, new)
    assert own.max() == 0 < between.min()


def test_r_precision_tells_fitting_pictures_from_others():
    names = [f"kind{number}" for number in range(30)]
    looks = np.random.default_rng(0).normal(size=(30, 64))
    matcher = Matcher(looks, names)
    assert matcher(looks, names).mean() == 1
    assert matcher(np.roll(looks, 1, 0), names).mean() == 0


def test_a_tie_counts_as_a_lot():
    assert recall(np.zeros((1, 20)), np.arange(20)[None] == 3).tolist() == [[0.05, 0.25, 0.5]]
