"""The table of picture scores."""

import numpy as np
from PIL import Image

from tuli.api.evaluate.contest import Contest
from tuli.data.photo import Photo
from tuli.metrics.intervals import Estimate, Resampling
from tuli.metrics.judge import Judge, Judged
from tuli.metrics.likeness import spreads, thumbnails
from tuli.metrics.matching import Matcher
from tuli.metrics.pictures import FEWEST_PICTURES, STEADY_PICTURES, fid, inception_score, kid
from tuli.metrics.table import Column, Table
from tuli.model.sketches import Sketches
from tuli.progress import say
from tuli.training.batches import evenly
from tuli.vision.squares import squares

FEWEST_TO_FIT_WORDS = 100  # training photos, where the data has them


def score_painters(contest: Contest) -> Table | None:
    """Each painter draws the first caption of each test photo."""
    painters = [(findings, painter) for findings, _ in contest.entrants if (painter := findings.model.painter)]
    if not painters:
        return None
    count = len(contest.test)
    if min(count, len(contest.train)) < FEWEST_PICTURES:
        say(f"Pictures are not scored: that takes {FEWEST_PICTURES} test photos and as many training photos.")
        return None
    if count < STEADY_PICTURES:
        say(f"With only {count} test photos, FID comes out high: set it against that of the real photos.")
    prompts, resampling = [own[0] for own in contest.references], contest.resampling
    test, training = ([example.photo for example in split] for split in (contest.test, contest.train))
    judge = Judge(min(painter.settings.size for _, painter in painters), painters[0][1].device)
    real = judge(test, "Judging test photos")
    others = [contest.train[number] for number in evenly(len(training), max(count, FEWEST_TO_FIT_WORDS))]
    known = judge([example.photo for example in others], "Judging training photos")
    matcher = Matcher(known.features, [" ".join(example.texts(contest.language)) for example in others])

    def fit(judged: Judged, sketches: Sketches) -> dict[str, Estimate]:
        return {
            "r_precision": resampling.mean(100 * matcher(judged.features, prompts)),
            "near_copies": resampling.mean(100 * sketches.neighbours.copies),
        }

    table = Table("pictures", contest.language, judge.signature(count, count))
    for findings, painter in painters:
        first, second = (painter.draw(prompts, range(start, start + count)) for start in (0, count))
        drawn = judge([Photo.from_image(picture) for picture in first], "Judging drawn pictures")
        findings.sketches.append(sketches := Sketches.of(prompts, first, training, test))
        own, between = spreads(thumbnails(first), thumbnails(second))
        variety = {"variety": resampling.ratio(100 * own, between)}
        table.scored.append(
            Column(findings.name, "model", _realism(drawn, real, resampling) | fit(drawn, sketches) | variety)
        )

    # Training photos stand in for perfect pictures. Only a test photo fits its own prompt, and is no copy.
    perfect = Judged(*(each[evenly(len(others), count)] for each in known))
    photos = Sketches.of(prompts, list(map(Image.fromarray, squares(test, judge.size)[:])), training)
    table.scored.append(Column("real photos", "baseline", _realism(perfect, real, resampling) | fit(real, photos)))
    return table


def _realism(drawn: Judged, real: Judged, resampling: Resampling) -> dict[str, Estimate]:
    def each(slopes: np.ndarray) -> np.ndarray:
        """A picture is resampled with the test photo of its prompt. Real training photos may be fewer."""
        return np.pad(slopes - slopes.mean(), (0, len(real.features) - len(slopes)))

    distances = {"fid": fid(drawn.features, real.features), "kid": kid(drawn.features, real.features)}
    score, slopes = inception_score(drawn.logits)
    return {
        **{name: resampling.around(one.value, each(one.drawn) + each(one.real)) for name, one in distances.items()},
        "inception_score": resampling.around(score, each(slopes)),
    }
