"""What each score is called, and what it means."""

from typing import NamedTuple

from tuli.metrics.recall import RANKS


class Measure(NamedTuple):
    title: str
    meaning: str
    lower_is_better: bool = False


MEASURES = {
    **{f"bleu{n}": Measure(f"BLEU-{n}", f"Runs of up to {n} words that people wrote too.") for n in (2, 3, 4)},
    "bleu1": Measure("BLEU-1", "Words that people wrote too."),
    "rouge_l": Measure("ROUGE-L", "Words in the same order as in a person's caption."),
    "cider": Measure("CIDEr-D", "Agreement with people's captions, in which telling words count most."),
    "chrf": Measure("chrF", "Runs of characters that a person wrote too."),
    "perplexity": Measure(
        "Perplexity", "Among how many of its own words the model hesitates in people's captions.", True
    ),
    "distinct": Measure("Distinct", "Different captions, in percent of the photos."),
    "copied": Measure("Copied", "Captions that are word for word in the training data, in percent.", True),
    "fid": Measure("FID", "Distance from the real photos. It rises as the sample shrinks.", True),
    "kid": Measure("KID", "Distance from the real photos, times 1000, whatever the size of the sample.", True),
    "inception_score": Measure("Inception score", "How clear and how varied the things shown are to the judge."),
    "r_precision": Measure(
        "R-precision", "Pictures that fit their own prompt better than up to 99 others, in percent."
    ),
    "variety": Measure(
        "Variety", "Distance between two pictures of one prompt, in percent of that between two prompts."
    ),
    "near_copies": Measure("Near copies", "Pictures that are nearly one training photo, in percent.", True),
    **{
        f"{query}_to_{answer}_r{k}": Measure(
            f"{answer.title()} R@{k}", f"Searches by a {query} that find its {answer} among the first {k}, in percent."
        )
        for query, answer in (("caption", "photo"), ("photo", "caption"))
        for k in RANKS
    },
}
