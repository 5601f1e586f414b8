"""What to do next with each part of a model, in plain words."""

from typing import Any, NamedTuple

from tuli.model.sketches import Sketches
from tuli.model.trial import Trial
from tuli.training.stage import COLLAPSED

FEWEST_TO_JUDGE_BY = 10  # photos
ABOVE_BLIND = 1.25  # times the CIDEr-D of the same captions on other photos
RISE = 1.03  # of the validation loss over its lowest
GAP = 1.0  # nats a word, between the validation and training losses
COPIES = 0.2
STALLED = 0.75  # of the steps; that the last review alone was worse may be chance

IGNORES, MEMORISING = "ignores the photo", "memorising: add photos"
IMPROVING, SETTLED = "still improving: train longer", "trained out: add photos to go further"
ALIKE, DIVERGED = "all alike: train longer, or try another --seed", "diverged: try a lower rate"
UNKNOWN = "cannot be judged: add photos"

History = list[dict[str, Any]]  # of one stage


class Verdict(NamedTuple):
    part: str
    headline: str
    reason: str


def on_captions(part: str, history: History, trial: Trial | None) -> Verdict:
    if not trial or len(trial.texts) < FEWEST_TO_JUDGE_BY:
        return Verdict(part, UNKNOWN, f"That takes {FEWEST_TO_JUDGE_BY} held-out photos.")
    cider = trial.comparison.cider.mean()
    scores = (
        f"On {len(trial.texts):,} held-out photos CIDEr-D is {cider:.0f}, "
        f"against {trial.blind_cider:.0f} when the captions are dealt to other photos."
    )
    if cider <= ABOVE_BLIND * trial.blind_cider:
        advice = "Check that each caption is beside the right photo, then add photos or train longer."
        return Verdict(part, IGNORES, f"{scores} {advice}")
    train, held_out = (_losses(history, split) for split in ("train", "validation"))
    if held_out and (held_out[-1] > RISE * min(held_out) + 0.02 or held_out[-1] > train[-1] + GAP):
        losses = f"The loss ended at {train[-1]:.2f} on training photos and {held_out[-1]:.2f} on validation photos."
        return Verdict(part, MEMORISING, f"{scores} {losses}")
    return by_ending(part, history, scores)


def on_pictures(history: History, sketches: Sketches) -> Verdict:
    if (variety := kept_figures(history).get("variety", 1)) < COLLAPSED:
        return Verdict("Pictures", ALIKE, f"They differ from one another only {variety:.0%} as much as photos do.")
    copies = sketches.neighbours.copies
    reason = f"Of {len(copies):,} drawn pictures, {copies.sum():,} nearly copy a training photo."
    return Verdict("Pictures", MEMORISING, reason) if copies.mean() > COPIES else by_ending("Pictures", history, reason)


def on_search(history: History) -> Verdict:
    if not (kept := kept_figures(history)) or kept["photos"] < FEWEST_TO_JUDGE_BY:
        return Verdict("Search", UNKNOWN, f"That takes {FEWEST_TO_JUDGE_BY} validation photos.")
    reason = (
        f"Among {kept['photos']:,.0f} validation photos, {kept['recall_at_1']:.0%} of captions find their own first."
    )
    if kept["recall_at_1"] < 2 / kept["photos"]:
        return Verdict("Search", IGNORES, f"{reason} That is little better than chance.")
    return by_ending("Search", history, reason)


def by_ending(part: str, history: History, reason: str) -> Verdict:
    if not history:
        return Verdict(part, "has no record of its training", reason)
    last = history[-1]
    if last["ended"] == "diverged":
        return Verdict(part, DIVERGED, f"{reason} It kept its last sound weights, of step {last['kept_step']:,}.")
    if last["ended"] == "enough" or last["kept_step"] < STALLED * last["step"]:
        return Verdict(part, SETTLED, f"{reason} More time on these photos would gain little.")
    return Verdict(part, IMPROVING, f"{reason} It stopped because its {last['ended']} ran out.")


def kept_figures(history: History) -> dict[str, float]:
    """The validation figures of the weights that were kept."""
    reviews = {line["step"]: line["validation"] for line in history if "validation" in line}
    return reviews.get(history[-1]["kept_step"], {}) if history else {}


def _losses(history: History, split: str) -> list[float]:
    return [line[split]["loss"] for line in history if "loss" in line.get(split, {})]
