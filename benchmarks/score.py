"""Times the caption scores beside pycocoevalcap's, on 5,000 photos with four references each.

python benchmarks/score.py SETS     # the folder that holds flickr8k
"""

import argparse
import timeit
from pathlib import Path

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from tuli.data import read_references
from tuli.metrics.captions import Comparison
from tuli.text.words import words

PHOTOS = 5000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    photos = read_references(parser.parse_args().sets / "flickr8k")[:PHOTOS]
    texts = [[" ".join(words(text)) for text, _ in photo.captions] for photo in photos]
    candidates, references = dict(enumerate(own[:1] for own in texts)), dict(enumerate(own[1:] for own in texts))

    def theirs() -> None:
        Bleu(4).compute_score(references, candidates, verbose=0)
        for scorer in (Rouge(), Cider()):
            scorer.compute_score(references, candidates)

    def ours() -> None:
        Comparison.of_texts([own[0] for own in texts], [own[1:] for own in texts]).scores()

    slow, fast = (min(timeit.repeat(call, number=1, repeat=2)) for call in (theirs, ours))
    print(f"pycocoevalcap: {slow:.2f} s; tuli, with splitting and chrF: {fast:.2f} s ({slow / fast:.1f} times)")


if __name__ == "__main__":
    main()
