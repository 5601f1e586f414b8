"""The papers' equations, on examples that can be worked by hand."""

import math
from itertools import pairwise

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from tuli.captioners.recurrent import RecurrentSettings
from tuli.captioners.show_attend_tell import coverage_penalty
from tuli.captioners.show_tell import ShowTell
from tuli.captioners.validation import next_word_figures
from tuli.captioners.wording import END
from tuli.data.corpus import Text
from tuli.data.photo import find_photos
from tuli.painters import canvasgan, gan_int_cls
from tuli.painters.base import Noise
from tuli.painters.canvasgan import CanvasDuel, Strokes
from tuli.painters.gan.adversaries import Discriminator, Projected, matching_aware, sameness
from tuli.painters.gan.blocks import Augmentation, Enlarge, divergence
from tuli.painters.gan.text import RecurrentText, ranking_loss
from tuli.painters.gan_int_cls import InterpolatingDuel
from tuli.painters.stackgan.bert import masked
from tuli.painters.stackgan.generators import StackSettings, StageTwo
from tuli.text.vocabulary import Vocabulary
from tuli.training.batches import Ragged
from tuli.vision.features import Seen

CPU = torch.device("cpu")


def test_the_ranking_loss_counts_each_rival_within_the_margin():
    # Caption 0 prefers its photo by 0.1, and photo 1 prefers the wrong caption by 0.3.
    assert ranking_loss(torch.tensor([[0.9, 0.8], [0.1, 0.5]])).item() == pytest.approx((0.1 + 0.5) / 2)


def test_a_words_state_sums_both_directions_and_padding_changes_nothing():
    text, texts = RecurrentText(9, 4, 6), Ragged([[1, 2, 3], [4, 5, 6, 7, 8]])
    both = text.gru(text.words(torch.tensor([1, 2, 3])))[0]
    states = both[:, :6] + both[:, 6:]
    sentence = F.rms_norm((text.score(states).softmax(0) * states).sum(0), (6,))
    torch.testing.assert_close(text(texts, np.arange(2))[0], torch.cat([sentence[None], states, torch.zeros(2, 6)]))


def test_the_discriminators_three_terms():
    logits = torch.tensor([[0.8], [0.5], [0.25]]).logit()
    expected = {"matching": -math.log(0.8), "mismatching": -math.log(0.5) / 2, "generated": -math.log(0.75) / 2}
    assert {name: term.item() for name, term in matching_aware(*logits).items()} == pytest.approx(expected)


def test_the_discriminator_sees_when_a_whole_batch_is_pale():
    torch.manual_seed(0)
    discriminator, pictures = Discriminator(64, 8, 4, 4, False), torch.randn(8, 3, 64, 64)
    vivid, pale = (discriminator._maps([scale * pictures]) for scale in (1, 0.5))
    assert (vivid - pale).norm() > 0.1 * vivid.norm()


@pytest.mark.parametrize("side", [64, 128, 256])
def test_each_projected_critic_sees_every_picture_at_its_own_zoom(side):
    ramps = torch.linspace(-1, 1, side).expand(3, 3, side, side)
    critic = Projected(ramps, 4)
    drawn, real = map(critic._by_zoom, critic.look(ramps.bfloat16(), ramps[:2]))  # as in mixed precision
    for zoom, ours, theirs in zip(critic.zooms, drawn, real, strict=True):
        assert (ours[0].shape, [len(view) for view in theirs]) == ((3, 3, 64, 64), [2] * 4)
        assert (ours[0][..., 48] - ours[0][..., 16]).float().mean().item() == pytest.approx(1 / zoom, abs=0.03)


def test_against_the_projected_critic_stage_two_starts_from_the_sketch_scaled_up():
    torch.manual_seed(0)
    sketches, refiner = torch.rand(2, 3, 64, 64) - 0.5, StageTwo(StackSettings(critic="projected"))
    drawn, _ = refiner(sketches, torch.randn(2, 1, 128), Noise([0, 1], CPU))
    assert (drawn - F.interpolate(sketches, 256, mode="bicubic")).abs().mean() < 0.01


def test_conditioning_augmentation_draws_from_the_texts_gaussian():
    assert divergence(torch.tensor([[1.0]]), torch.tensor([[math.log(4)]])).item() == pytest.approx(2 - math.log(2))
    layer = Augmentation(1, 1)
    layer.load_state_dict({"moments.weight": torch.tensor([[3.0], [math.log(4)]]), "moments.bias": torch.zeros(2)})
    assert layer(torch.ones(1, 1), Noise([0], CPU))[0].item() == pytest.approx(3 + 2 * Noise([0], CPU)(1).item())


def test_enlarging_is_doubling_and_then_convolving():
    layer, x = Enlarge(2, 3), torch.randn(1, 2, 4, 4)
    kernel = layer.weight.transpose(0, 1).flip(2, 3)  # it is stored as a transposed convolution's
    torch.testing.assert_close(layer(x), F.conv2d(F.interpolate(x, scale_factor=2), kernel, padding=1))


def test_each_patch_is_added_to_the_canvas_by_its_gamma():
    strokes = Strokes(None, torch.tensor([[0.5, 0.25]]), torch.tensor([1.0, -0.4]).view(1, 2, 1, 1, 1))
    assert strokes.canvases.flatten().tolist() == pytest.approx([0.5, 0.4])


def test_canvasgans_picture_is_its_last_canvas_and_it_attends_to_words_alone(tiny_model):
    painter = tiny_model("canvasgan").painter
    strokes = painter.strokes("a red zebra flower", 3)
    picture = painter.paint(painter.read("a red flower")[None], Noise([3], CPU), None)
    torch.testing.assert_close(strokes.canvases[:, -1], picture)
    torch.testing.assert_close(strokes.beta[0, :, :3].sum(1), torch.ones(4))
    assert [word for word, _ in painter.workings("a red zebra flower", 3)[0].attention] == ["a", "red", "flower"]


def test_relevant_text_is_half_the_batch_rolled():
    assert CanvasDuel.texts_to_draw(None, torch.arange(6)).tolist() == [0, 1, 2, 5, 3, 4]


def test_gan_int_adds_the_midpoints_of_pairs():
    texts = torch.tensor([[[1.0, 1]], [[1, -1]]])
    midpoint = torch.tensor([[[2**0.5, 0]]])  # as long as the others
    torch.testing.assert_close(InterpolatingDuel.texts_to_draw(None, texts), torch.cat([texts, midpoint]))


def test_sameness_finds_a_layout_that_comes_twice_in_any_colour():
    stripes = torch.tensor([[1.0, -1], [1, -1]])
    assert sameness(torch.stack([stripes, 2 * stripes + 5, stripes.T])[:, None]).tolist() == pytest.approx([1, 1, 0])


@pytest.mark.parametrize("generator", [canvasgan.Generator, gan_int_cls.Generator])
def test_generators_start_out_led_by_their_noise(generator):
    torch.manual_seed(0)
    network = generator(canvasgan.CanvasSettings())
    texts = torch.randn(4, 3, 128).repeat(2, 1, 1)
    pictures, _ = network(texts, Noise(range(8), CPU))
    assert (pictures[:4] - pictures[4:]).norm() > 0.9 * (pictures[:4] - pictures[4:].roll(1, 0)).norm()


def test_stage_two_starts_from_stage_ones_picture_and_takes_no_new_z(tiny_model):
    painter, asked = tiny_model("stackgan").painter, []
    painter.paint(painter.read("red")[None], lambda *shape: asked.append(shape) or torch.zeros(1, *shape), None)
    assert asked == [(painter.settings.condition,), (painter.settings.noise,), (painter.settings.condition,)]
    (stages,) = painter.workings("red", 1)
    assert [picture.shape[1] for picture in stages.pictures.values()] == [64, 128]


def test_masking_follows_berts_recipe():
    torch.manual_seed(0)
    tokens, maskable = torch.full((200, 500), 7), torch.arange(500).expand(200, -1) > 0
    inputs, asked = masked(tokens, maskable, mask=1, pieces=10**6)
    shares = [each.float().mean().item() for each in (asked, inputs[asked] == 1, inputs[asked] == 7)]
    assert shares == pytest.approx([0.15, 0.8, 0.1], abs=0.01)
    assert (inputs[~asked] == 7).all() and not asked[:, 0].any()


def test_a_captions_bert_vector_is_the_mean_of_the_last_layer(tiny_model):
    text = tiny_model("stackgan-bert").painter.text
    texts = text.split(["Red petals", "a large blue flower with thin petals"])
    assert text.tokenizer.encode("Red petals").tokens == ["[CLS]", "red", "petal", "##s", "[SEP]"]
    alone = text.bert(torch.from_numpy(texts.padded(np.arange(1))[0])).last_hidden_state.mean(1)
    torch.testing.assert_close(text.means(texts, np.arange(2))[:1], alone)


def test_show_and_tell_starts_out_keeping_the_photo_through_a_long_caption():
    torch.manual_seed(0)
    captioner = ShowTell(RecurrentSettings(whole_width=512), Vocabulary([END, *"abcdefgh"])).eval()
    seen, tokens = Seen(None, None, torch.randn(2, 512)), torch.randint(10, (1, 20)).expand(2, -1)
    logits, _ = captioner.read(seen, tokens, None)
    differences = (logits[0] - logits[1]).norm(dim=1)
    assert differences[-1] > differences[0] / 4


def test_whole_words_are_dropped_in_training_but_never_the_language():
    torch.manual_seed(0)
    captioner = ShowTell(RecurrentSettings(whole_width=8), Vocabulary([END]))
    tokens = torch.ones(400, 6, dtype=torch.long)
    kept = captioner.embed(tokens).any(2)
    assert kept[:, 0].all() and kept[:, 1:].float().mean().item() == pytest.approx(0.75, abs=0.03)
    assert captioner.eval().embed(tokens).all()


def test_the_doubly_stochastic_penalty():
    assert coverage_penalty(torch.tensor([[[0.5, 0.5], [1.0, 0.0]]])).item() == pytest.approx(0.5**2 + 0.5**2)


def test_soft_attention_is_a_gated_mean_of_the_places(tiny_model):
    captioner, h = tiny_model("gan-int-cls").captioner, torch.randn(1, 1, 8)
    a = torch.randn(1, 2, captioner.settings.feature_width)
    z, alpha = captioner.attend((a, torch.zeros(1, 2, 4)), h)
    assert alpha.flatten().tolist() == [0.5, 0.5]
    torch.testing.assert_close(z, captioner.gate(h).sigmoid() * a.mean(1, keepdim=True))


@pytest.mark.parametrize("painter", ["canvasgan", "gan-int-cls"], ids=["show-tell", "show-attend-tell"])
def test_beam_search_agrees_with_reading_a_caption_and_padding_does_not_count(tiny_model, garden, painter):
    model = tiny_model(painter)
    seen = model.extractor.features(find_photos([garden])[:3])[:]
    captions = [[Text("Red.")], [Text("A large blue flower with thin petals.")], [Text("A flower.")]]
    nats, tokens = model.captioner.surprise(seen, captions)
    assert tokens.tolist() == [2, 8, 3]
    photos, state = model.captioner.begin(seen.take([2]))
    encoded, total = torch.tensor(model.captioner.wording.encode(captions[2][0])), 0
    for given, wanted in pairwise(encoded):
        logits, state = model.captioner.advance(photos, state, given.view(1, 1))
        total -= logits.log_softmax(2)[0, 0, wanted].item()
    assert total == pytest.approx(nats[2].item(), rel=1e-4)


def test_a_captioners_weights_are_kept_by_accuracy_and_not_by_loss():
    logits, targets = (
        torch.tensor([[[0.1, 0.6, 0.3], [0.1, 0.6, 0.3], [0.8, 0.1, 0.1]]]).log(),
        torch.tensor([[1, 2, 0]]),
    )
    figures = next_word_figures([(None, logits, targets)], photos=100)
    assert (figures["score"], figures["perplexity"]) == pytest.approx((1 / 2, (0.6 * 0.3) ** -0.5))
    assert "score" not in next_word_figures([(None, logits, targets)], photos=99)
