"""From DATA to a corpus: every photo opened, each once, in splits that do not leak."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Unpack

from tuli.data.copies import find_originals, look_at
from tuli.data.corpus import UNNAMED_LANGUAGE, Corpus, Example, Problem, Split, Text
from tuli.data.decoding import numbered_lines
from tuli.data.entries import CORRECTED, Entry, NoCaptions
from tuli.data.options import Data, ReadOptions
from tuli.data.photo import Photo, PhotoError, identify
from tuli.data.remarks import remarks_on
from tuli.data.sets import Set, read_set
from tuli.data.sites import Site, locate
from tuli.data.splits import Shares, shares_of_the_rest, strictest
from tuli.data.summary import describe_problems
from tuli.data.tree import File, plain
from tuli.errors import TuliError


class Reference(NamedTuple):
    name: str
    captions: tuple[Text, ...]
    split: Split | None
    place: str  # the photo's path where it was found, or else its name
    key: str = ""


@dataclass
class _Claim:
    """What one set says of one photo file in one split."""

    site: Site
    photo: Photo
    given: Split | None
    shares: Shares  # by which its split is drawn
    entries: list[Entry] = field(default_factory=list)


def read_corpus(data: Data, **options: Unpack[ReadOptions]) -> Corpus:
    """Every usable photo with its captions and its split, and what was wrong with the rest."""
    asked = Shares.parse(shares) if (shares := options.get("split")) else None
    sets = [read_set(site) for site in locate(data, options)]
    problems = [problem for one in sets for problem in one.problems]
    if asked and len({entry.split for one in sets for entry in one.entries}) == 1:
        for entry in (entry for one in sets for entry in one.entries):
            entry.split = None  # a file such as captions_val2017.json is all there is, and is to be divided
    excluded = _excluded(sets, options, problems)
    claims = [claim for one in sets for claim in _claims(one, asked, problems) if claim.photo.digest not in excluded]
    looks = look_at(claim.photo for claim in claims)
    for claim in claims:
        if isinstance(error := looks[claim.photo.digest], PhotoError):
            problems.append(Problem("unreadable-photo", claim.photo.name, error.reason))
    usable = {digest: look for digest, look in looks.items() if isinstance(look, bytes)}
    claims = [claim for claim in claims if claim.photo.digest in usable]
    for one in sets:
        _require_photos(one, claims, problems)
        problems += remarks_on([e for claim in claims if claim.site is one.site for e in claim.entries], one.site.name)
        problems += _uncaptioned_problems(one, sets, problems)
    splits = _settle_splits(claims, find_originals(usable), problems)
    return Corpus(_examples(claims, splits), problems, [source for one in sets for source in one.sources])


def read_references(data: Data, **options: Unpack[ReadOptions]) -> list[Reference]:
    """Each photo's captions, under the name that the set gives it. The photos need not be there."""
    sets = [read_set(site, open_photos=False) for site in locate(data, options, need_photos=False)]
    excluded = {plain(name) for _, name in _exclusions(options)}
    grouped: dict[object, list[tuple[Entry, str]]] = defaultdict(list)
    for one in sets:
        for entry in one.entries:
            if entry.name and not excluded & {plain(entry.name), plain(entry.name).rpartition("/")[2]}:
                grouped[entry.photo.path if entry.photo else entry.name].append((entry, one.site.language))
    references = []
    for group in grouped.values():
        splits = [entry.split for entry, _ in group if entry.split]
        texts = [(entry.decision, Text(entry.caption, entry.language or language)) for entry, language in group]
        written = tuple(text for decision, text in texts if not decision)
        captions = _reviewed(written, [each for each in texts if each[0]], is_scored=True)
        first, split = group[0][0], strictest(*splits) if splits else None
        references.append(Reference(first.name, captions, split, (first.photo or first).name, first.key))
    return references


def uncaptioned(data: Data, **options: Unpack[ReadOptions]) -> list[Photo]:
    """The photos that lie with the data and have no caption in it. None is decoded."""
    sets = []
    for site in locate(data, options):
        try:
            sets.append(read_set(site))
        except NoCaptions:
            if site.file:
                raise
            sets.append(Set(site, [], [], []))
    excluded = _excluded(sets, options, [])
    files = {file.path: file for one in sets for file in _without_caption(one, sets)}
    return [photo for photo in identify(list(files.values())) if photo.digest not in excluded]


def _without_caption(one: Set, sets: list[Set]) -> list[File]:
    files = one.uncaptioned()
    elsewhere = {e.photo.path for other in sets if files and other is not one for e in other.entries if e.photo}
    return [file for file in files if file.path not in elsewhere]


def _uncaptioned_problems(one: Set, sets: list[Set], problems: list[Problem]) -> list[Problem]:
    reported = {problem.where for problem in problems}
    files = [file for file in _without_caption(one, sets) if file.name not in reported]
    return [Problem("uncaptioned-photo", file.name, "has no caption") for file in files]


def _exclusions(options: ReadOptions) -> list[tuple[str, str]]:
    file = File.given(path) if (path := options.get("exclude")) else None
    return [(f"{file.name}:{number}", name) for number, name in numbered_lines(file.text)] if file else []


def _excluded(sets: list[Set], options: ReadOptions, problems: list[Problem]) -> set[bytes]:
    """By content, so that a copy under another name is left out too."""
    if not (lines := _exclusions(options)):
        return set()
    shown = {entry.photo.name: [entry.photo] for one in sets for entry in one.entries if entry.photo}
    files = []
    for where, name in lines:
        found = shown.get(name) or [file for one in sets for file in one.site.photos.find(name).files]
        files += found
        if not found:
            problems.append(Problem("unmatched-exclusion", where, f"{name} was not found"))
    return {photo.digest for photo in identify(files)}


def _claims(one: Set, asked: Shares | None, problems: list[Problem]) -> Iterator[_Claim]:
    grouped: dict[tuple[File, Split | None], list[Entry]] = defaultdict(list)
    for entry in one.entries:
        if entry.photo:
            grouped[entry.photo, entry.split].append(entry)
    given = {split for _, split in grouped if split}
    if given == {"train"} and any(split is None for _, split in grouped):
        given = set()  # a folder of railway photos among others
    rest = shares_of_the_rest(given, asked)
    if asked and given >= {"validation", "test"}:
        problems.append(Problem("split-ignored", one.site.name, "gives its own splits, so --split changes nothing"))
    placed = {file for file, split in grouped if split}
    for ((file, split), entries), photo in zip(grouped.items(), identify([file for file, _ in grouped]), strict=True):
        if not (split or asked) and all(entry.decision for entry in entries):
            yield _Claim(one.site, photo, None, Shares.only("train"), entries)  # a review is made to be learnt from
        elif split is None and "train" in given and file not in placed:
            problems.append(Problem("no-split", entries[0].where, f"{entries[0].name} is in none of the given splits"))
        else:
            shares = rest if split in (None, "train") else Shares.only(split)
            yield _Claim(one.site, photo, split if given else None, shares, entries)


def _require_photos(one: Set, claims: list[_Claim], problems: list[Problem]) -> None:
    if not any(claim.site is one.site for claim in claims):
        heading = (
            f"{one.site.name}: no usable photo with a caption. Read {'; '.join(one.sources)}. Photos were looked for "
            f"in {one.site.photos.name} and below it; if they are elsewhere, give --images DIR."
        )
        raise TuliError("\n\n".join([heading, *describe_problems(problems)]))


def _settle_splits(claims: list[_Claim], originals: dict[bytes, bytes], problems: list[Problem]) -> dict[bytes, Split]:
    """One split for each photo and its copies: the strictest that any set, read alone, would put it in."""
    families = defaultdict(list)
    ranks = {digest: rank for rank, digest in enumerate(originals)}
    for claim in claims:
        families[originals[claim.photo.digest]].append(claim)
    splits: dict[bytes, Split] = {}
    for original, family in families.items():
        last_to_first = sorted(family, key=lambda claim: -ranks[claim.photo.digest])
        first_in = {claim.site: claim.photo.digest for claim in last_to_first}
        splits[original] = strictest(*(claim.shares.pick(first_in[claim.site]) for claim in family))
        if len(family) > 1:
            problems += _copy_problems(family, splits[original])
    if "train" not in splits.values():  # a handful of photos may all be drawn for testing
        free = [key for key, family in families.items() if all(claim.shares.train for claim in family)]
        if free:
            splits[max(free)] = "train"
        else:
            problems.append(Problem("nothing-to-train-on", claims[0].site.name, "holds out every photo"))
    return {digest: splits[original] for digest, original in originals.items()}


def _copy_problems(family: list[_Claim], split: Split) -> Iterator[Problem]:
    keeper = next((claim for claim in family if claim.given == split), None)
    first: dict[Site, _Claim] = {}
    for claim in family:
        other = first.setdefault(claim.site, claim)
        if keeper and claim.given and claim.given != split:
            message = f"{claim.photo.name} is given for {claim.given}, and for {split} at {keeper.entries[0].where}"
            yield Problem("leak", claim.entries[0].where, f"{message}; kept in {split}")
        if claim.photo.name != other.photo.name:
            exact = claim.photo.digest == other.photo.digest
            message = f"{claim.photo.name} {'is a copy of' if exact else 'looks the same as'} {other.photo.name}"
            yield Problem("duplicate-photo" if exact else "near-duplicate", claim.entries[0].where, message)


def _examples(claims: list[_Claim], splits: dict[bytes, Split]) -> list[Example]:
    examples: dict[bytes, Example] = {}
    reviews: dict[bytes, list[tuple[str, Text]]] = defaultdict(list)
    for claim in claims:
        photo, box = claim.photo, claim.entries[0].box
        photo = photo.cropped(box) if box else photo
        known = examples.get(photo.digest) or Example(photo, (), splits[claim.photo.digest])
        old = set(known.captions)  # a copy of a photo often brings a copy of its captions
        texts = [(entry, Text(entry.caption, entry.language or claim.site.language)) for entry in claim.entries]
        new = [text for entry, text in texts if not entry.decision and text not in old]
        reviews[photo.digest] += [(entry.decision, text) for entry, text in texts if entry.decision]
        examples[photo.digest] = Example(known.photo, (*known.captions, *new), known.split)
    return [
        replace(example, captions=_reviewed(example.captions, reviews[digest], example.split != "train"))
        if reviews[digest]
        else example
        for digest, example in examples.items()
    ]


def _reviewed(captions: tuple[Text, ...], decisions: list[tuple[str, Text]], is_scored: bool) -> tuple[Text, ...]:
    """The last decision in each language counts. A correction takes the place of that language's older captions."""
    for decision, text in {text.language: (decision, text) for decision, text in decisions}.values():
        named = [each for each in captions if UNNAMED_LANGUAGE not in (each.language, text.language)]
        others = tuple(each for each in named if each.language.lower() != text.language.lower())
        if decision == CORRECTED:
            captions = (*others, text)
        # Beside people's own references, a model's accepted words would only flatter that model.
        elif text not in captions and not (is_scored and others != captions):
            captions += (text,)
    return captions
