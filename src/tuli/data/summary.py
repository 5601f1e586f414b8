"""A corpus and its problems in a few paragraphs."""

from collections import Counter, defaultdict

from tuli.data.corpus import SPLITS, UNNAMED_LANGUAGE, Corpus, Problem
from tuli.progress import counted

SHOWN_OF_A_KIND = 3
MAX_LINE = 400
# What became of each kind of problem, from the most serious.
HEADINGS = {
    "nothing-to-train-on": "Nothing to train on; divide the photos with --split 80/10/10",
    "unreadable-file": "Files that were not read",
    "bad-row": "Rows that were skipped",
    "missing-photo": "Missing photos, whose captions are skipped",
    "ambiguous-photo": "Names that fit several photos, whose captions are skipped",
    "unreadable-photo": "Photos that cannot be opened, and are skipped",
    "empty-caption": "Empty captions, which are skipped",
    "garbled-caption": "Garbled captions, which are skipped",
    "oversized-caption": "Captions that are too long to use, and are skipped",
    "unedited-draft": "Captions that tuli wrote and no one has changed, which are skipped",
    "uncaptioned-photo": "Photos with no caption; `tuli caption MODEL --missing-from DATA` captions them",
    "no-split": "Photos in no split, which are left out",
    "leak": "Photos in two splits, which are kept out of training",
    "duplicate-photo": "Copies, each counted as one photo with all their captions",
    "near-duplicate": "Near copies, which are kept in one split",
    "duplicate-caption": "Captions that a photo has twice",
    "long-caption": "Very long captions",
    "names-or-numbers": "Captions with names, dates or numbers",
    "unmatched-exclusion": "Lines of --exclude that name no photo",
    "split-ignored": "Sets that --split does not apply to",
}


def summarise(corpus: Corpus) -> str:
    """Plain text that quotes users' files: show it through `printable` or `say`."""
    languages = Counter(caption.language for example in corpus.examples for caption in example.captions)
    splits = ", ".join(f"{len(corpus.split(name)):,} {name}" for name in SPLITS)
    lines = _some([f"Read {source}" for source in corpus.sources], 2 * SHOWN_OF_A_KIND)
    lines.append(f"{counted(len(corpus.examples), 'photo')} with {counted(languages.total(), 'caption')}: {splits}")
    if set(languages) != {UNNAMED_LANGUAGE}:
        lines.append("Captions by language: " + ", ".join(f"{count:,} {name}" for name, count in languages.items()))
    return "\n\n".join(["\n".join(lines), *(describe_problems(corpus.problems) or ["No problems found."])])


def describe_problems(problems: list[Problem]) -> list[str]:
    """A paragraph for each kind, however many there are of it."""
    kinds = defaultdict(list)
    for problem in problems:
        named = problem.message.startswith(problem.where)
        kinds[problem.kind].append(problem.message if named else f"{problem.where}: {problem.message}")
    return [
        "\n  ".join([f"{heading} ({len(kinds[kind]):,}):", *_some(kinds[kind], SHOWN_OF_A_KIND)])
        for kind, heading in HEADINGS.items()
        if kind in kinds
    ]


def _some(lines: list[str], most: int) -> list[str]:
    shown = [line if len(line) <= MAX_LINE else f"{line[:MAX_LINE]}…" for line in lines[:most]]
    return [*shown, f"and {len(lines) - most:,} more"] if len(lines) > most else shown
