"""Names and numbers in a caption, which a model cannot have seen in the photo."""

from collections.abc import Container

import regex

# A number, or a capital that no sentence begins with.
PARTICULAR = regex.compile(r"\d+(?:[-/.:]\d+)*|(?<=[\p{Ll},] )\p{Lu}\p{Ll}\w*")
_FIRST = regex.compile(r"\p{Lu}\p{Ll}\w*")
# English words that a set may use at the start of its captions only.
_OPENERS = {"an", "the", "this", "these", "there", "here", "some", "several", "one", "two", "three", "four"}


def mark_particulars(caption: str, vocabulary: Container[str]) -> list[tuple[str, bool]]:
    """Its stretches, and whether each is a name or number. A first word that is never lower case is a name."""
    spans = [found.span() for found in PARTICULAR.finditer(caption)]
    if (first := _FIRST.match(caption)) and first[0].lower() not in vocabulary and first[0].lower() not in _OPENERS:
        spans = [first.span(), *(span for span in spans if span[0] >= first.end())]
    edges = [0, *(edge for span in spans for edge in span), len(caption)]
    stretches = [(caption[edges[at] : edges[at + 1]], at % 2 == 1) for at in range(len(edges) - 1)]
    return [stretch for stretch in stretches if stretch[0]]
