from collections import Counter

import pytest

from tuli.captioners.wording import Wording, WordingSettings, hide, learn_wording
from tuli.data.corpus import Text
from tuli.text.vocabulary import Vocabulary


def wording_of(*texts):
    learnt, vocabulary = learn_wording([Text(text) for text in texts])
    return Wording(WordingSettings(**learnt), vocabulary)


@pytest.mark.parametrize(
    "text",
    [
        'Rahim says "hello" to a dog, in New York.',
        "iPhone on a table",
        "একটি ছোট ছোট ফুল।",
        "一只狗在草地上跑。",
        "สุนัขวิ่ง บนหญ้า",
        "<unk> and <end> and <und:>",
        "Wait for it...",
    ],
)
def test_a_caption_comes_back_whole(text):
    wording = wording_of(text)
    tokens = wording.encode(Text(text))[1:-1]
    assert not set(tokens) & {*wording.unspeakable, wording.end}
    assert wording.decode(tokens, "und") == text


def test_first_capitals_are_style_but_names_keep_theirs():
    wording = wording_of("A dog sees a cat.", "The cat sees Rahim.", "Rahim sees the dog")
    assert "A" not in wording.vocabulary
    assert wording.decode(wording.vocabulary.encode(["a", "cat", "sees", "Rahim"]), "und") == "A cat sees Rahim."


def test_hidden_words_stay_out_of_the_vocabulary():
    _, vocabulary = learn_wording(hide([Text("Rahim's dog with RAHIM in Dhaka.")], ("rahim", "Dhaka")))
    assert not any(name in token.lower() for token in vocabulary.tokens for name in ("rahim", "dhaka", "\ufffc"))
    assert "dog" in vocabulary


def test_rare_words_go_only_when_there_are_many():
    counts = Counter({"a": 9, "b": 5, "c": 1, "d": 1})
    assert Vocabulary.learn(counts, ample=4, most=9).tokens == ["<unk>", "a", "b", "c", "d"]
    assert Vocabulary.learn(counts, ample=2, most=9).tokens == ["<unk>", "a", "b"]


def test_a_vocabulary_is_saved_for_the_tokenizers_library(tmp_path):
    from tokenizers import Tokenizer

    vocabulary = Vocabulary(["ফুল", ", ", " "])
    vocabulary.save(tmp_path / "tokenizer.json")
    assert Vocabulary.load(tmp_path / "tokenizer.json").tokens == vocabulary.tokens
    assert Tokenizer.from_file(str(tmp_path / "tokenizer.json")).token_to_id("ফুল") == 1


def test_captions_that_others_bear_out_count_more():
    from tuli.captioners.consensus import emphasis
    from tuli.data.corpus import Example

    photos = [["a dog runs", "a dog runs fast", "my lovely holiday"], ["a cat sleeps"], ["two birds", "some hens"]]
    weights = emphasis([Example(None, tuple(map(Text, own)), "train") for own in photos], 1).tolist()
    assert min(weights[:2]) > 1 > weights[2]
    assert [sum(weights[:3]), *weights[3:]] == pytest.approx([3, 1, 1, 1])
