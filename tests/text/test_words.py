import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuli.text.normalise import normalise
from tuli.text.words import finder, join, pieces, words

TRICKY = "ab AZİß.,!?'’s-\"()। কি্য়ো্\u200c\u200d१ह्مَر猫がーแม่🐕👩\ufe0f🇧🇩3\u0301\t\n\u00a0"
texts = st.text(TRICKY, max_size=30) | st.text(max_size=20)


@given(texts)
def test_pieces_rebuild_the_text_exactly(text):
    assert join(pieces(normalise(text))) == normalise(text)


@given(st.text("as'-_ 1.,", max_size=12))
def test_ascii_text_is_split_as_any_other(text):
    assert [*words(text), "é"] == words(f"{text} é")


@given(texts)
def test_normalising_twice_changes_nothing_more(text):
    assert normalise(normalise(text)) == normalise(text)


@given(texts)
def test_both_normal_forms_give_the_same_words(text):
    assert words(unicodedata.normalize("NFD", text)) == words(unicodedata.normalize("NFC", text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A man 's T-shirt , in 1984 .", ["a", "man", "'s", "t-shirt", "in", "1984"]),
        ("একটি কুকুর র\u200d্যাকে ২টি বল রাখছে ।", ["একটি", "কুকুর", "র\u200d্যাকে", "২টি", "বল", "রাখছে"]),
        ("एक कुत्ता दौड़ रहा है।", ["एक", "कुत्ता", "दौड़", "रहा", "है"]),
        ("كلبٌ يركض، بسرعة", ["كلبٌ", "يركض", "بسرعة"]),
        ("红色的iPhone。", ["红", "色", "的", "iphone"]),
        ("แม่น้ำ", ["แ", "ม่", "น้ำ"]),
        ("dog👩\u200d🌾!", ["dog", "👩\u200d🌾"]),
        ("{} ...", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A dog ( brown ) runs , fast .", "A dog (brown) runs, fast."),
        ("লাল ফুল  ।", "লাল ফুল।"),
        ("a \x1b[32mgreen\x1b[0m leaf", "a green leaf"),
        ("a .22 rifle", "a .22 rifle"),
        ("\ufefftwo\r\nlines\x1b", "two lines"),
        ("হঠাত্\u200d", "হঠাৎ"),
    ],
)
def test_normalise(text, expected):
    assert normalise(text) == expected


def test_finder_takes_whole_words_and_phrases():
    found = finder(("Ann", "new york", "王明", "")).findall("ANN and Anna in New York, 和王明在")
    assert found == ["ANN", "New York", "王明"]
    assert not finder((" ",)).search("anything")
