import itertools

import pytest
import torch
import torch.nn.functional as F

from tuli.layers.beam import beam_search
from tuli.layers.devices import pick_device
from tuli.layers.dropout import dropout
from tuli.layers.losses import inner_spectrum, spectrum_loss, word_loss

END, START = 1, 2


def search(table, **options):
    """Beam search over a model in which the next token depends on the last alone."""
    options = {"end": END, "banned": [0, START], "beams": 64, "longest": 3, "no_repeats_of": 9} | options
    return beam_search(lambda last, _: table[last], torch.tensor([START, START]), **options)


@pytest.mark.parametrize("seed", range(5))
def test_a_wide_beam_finds_every_sentence_in_order(seed):
    table = torch.randn(6, 6, generator=torch.Generator().manual_seed(seed)).log_softmax(1)
    everything = [list(each) for length in (1, 2, 3) for each in itertools.product((3, 4, 5), repeat=length)]
    everything.sort(key=lambda each: -sum(table[a, b] for a, b in itertools.pairwise([START, *each, END])))
    assert [[sentence.tokens for sentence in found] for found in search(table)] == [everything, everything]


def test_a_model_that_loops_is_stopped():
    table = torch.full((5, 5), -30.0)
    table[START, 3] = table[3, 4] = table[4, 3] = 0
    table[:, END] = -20
    for sentence in search(table, longest=50, no_repeats_of=3)[0]:
        runs = list(zip(sentence.tokens, sentence.tokens[1:], sentence.tokens[2:], strict=False))
        assert len(runs) == len(set(runs))


def test_word_loss_has_the_value_of_cross_entropy_and_the_gradient_of_its_smoothed_form():
    logits, targets = torch.randn(7, 5, requires_grad=True), torch.tensor([1, 0, 4, 2, 0, 3, 3])
    loss = word_loss(logits, targets, 0.1)
    smoothed = F.cross_entropy(logits, targets, ignore_index=0, label_smoothing=0.1)
    torch.testing.assert_close(loss, F.cross_entropy(logits, targets, ignore_index=0))
    torch.testing.assert_close(*(torch.autograd.grad(3 * each, logits) for each in (loss, smoothed)))


def test_dropout_drops_its_share_everywhere_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = dropout(torch.ones(20_001, 8), 0.25)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([0.25] * 8, abs=0.015)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)


def test_spectrum_loss_sees_a_faint_check_and_not_a_shift():
    smooth = F.interpolate(torch.randn(2, 3, 8, 8, generator=torch.Generator().manual_seed(0)), 64, mode="bicubic")
    check = 0.05 * (-1) ** (torch.arange(64)[:, None] + torch.arange(64))
    assert spectrum_loss(smooth.roll(5, 3), smooth) < 1e-3 < spectrum_loss(smooth + check, smooth)


def test_a_speck_in_a_corner_does_not_pass_for_detail():
    blank, corner, middle = torch.zeros(3, 1, 3, 64, 64)
    corner[..., :3, :2] = middle[..., 30:33, 30:32] = 1
    assert (inner_spectrum(corner) - inner_spectrum(blank)).max() < 0.01
    assert (inner_spectrum(middle) - inner_spectrum(blank)).max() > 1


def test_a_named_device_wins_over_the_environments_and_that_over_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("TULI_DEVICE", "CPU")
    assert (str(pick_device()), str(pick_device("cuda:1"))) == ("cpu", "cuda:1")
    monkeypatch.setenv("TULI_DEVICE", "")
    assert str(pick_device()) == "cuda"
