import json
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from sacrebleu.metrics import CHRF

from tuli.metrics.baselines import best_single_caption
from tuli.metrics.captions import Comparison

WORDS = st.sampled_from(["a", "dog", "runs", "on", "কুকুর", "猫", "the"])
sentences = st.lists(WORDS, min_size=1, max_size=9)
corpora = st.lists(
    st.tuples(st.lists(WORDS, max_size=9), st.lists(sentences, min_size=1, max_size=4)), min_size=1, max_size=6
)


def coco_scores(candidates, references):
    ours = {number: [" ".join(each)] for number, each in enumerate(candidates)}
    theirs = {number: list(map(" ".join, own)) for number, own in enumerate(references)}
    scores = {f"bleu{n}": score for n, score in enumerate(Bleu(4).compute_score(theirs, ours, verbose=0)[0], 1)}
    scores |= {"rouge_l": Rouge().compute_score(theirs, ours)[0], "cider": Cider().compute_score(theirs, ours)[0]}
    return {name: 100 * score for name, score in scores.items()}


def assert_agrees_with_coco(candidates, references):
    scores = Comparison(candidates, references).scores()
    del scores["chrf"]
    assert scores == pytest.approx(coco_scores(candidates, references), abs=1e-6)


@given(corpora)
def test_random_corpora_score_as_in_pycocoevalcap(corpus):
    assert_agrees_with_coco(*zip(*corpus, strict=True))


def test_the_coco_example_scores_as_in_pycocoevalcap(shared_set):
    folder = shared_set("samples") / "coco-caption-example"
    predicted, known = (json.loads((folder / f"{name}.json").read_text()) for name in ("predictions", "references"))
    assert_agrees_with_coco(
        [predicted[key][0].split() for key in predicted], [[text.split() for text in known[key]] for key in predicted]
    )


@given(corpora)
def test_chrf_is_sacrebleus(corpus):
    candidates, references = zip(*corpus, strict=True)
    streams = [[" ".join(own[n]) if n < len(own) else None for own in references] for n in range(4)]
    expected = CHRF().corpus_score(list(map(" ".join, candidates)), streams).score
    assert Comparison(candidates, references).scores()["chrf"] == pytest.approx(expected, abs=1e-6)


def test_bangla_scores_the_same_in_either_normal_form_with_or_without_its_danda():
    references = [["একটি ছোট মেয়ে দৌড়াচ্ছে।"], ["দুটি কুকুর খেলছে ।"]]
    forms = [
        unicodedata.normalize(form, "একটি ছোট মেয়ে দৌড়ায়") + end for form in ("NFC", "NFD") for end in ("", "।", " ।")
    ]
    first, *others = (Comparison.of_texts([text, "কুকুর"], references).scores() for text in forms)
    assert others == [first] * 5
    assert first["cider"] > 100


def test_a_weight_of_two_counts_a_photo_twice():
    candidates, references = ["a dog", "a cat runs"], [["a dog runs"], ["the cat runs"]]
    weighted = Comparison.of_texts(candidates, references).weighted(np.array([[2.0, 1.0]]))
    repeated = Comparison.of_texts([candidates[0], *candidates], [references[0], *references]).scores()
    for name in ("bleu2", "rouge_l", "chrf"):
        assert weighted[name][0] == pytest.approx(repeated[name])


def test_the_best_single_caption_is_what_many_photos_share():
    others = [[f"some {word} here"] for word in ("cat", "bird", "fish", "cow", "hen")]
    assert best_single_caption([*others, *[["a dog runs on grass"]] * 3]) == "a dog runs on grass"
