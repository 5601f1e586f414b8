"""Runs this model without tuli or torch. It needs: pip install onnxruntime numpy pillow regex

python example.py caption PHOTO [LANGUAGE]
python example.py draw TEXT OUT.png
python example.py search TEXT PHOTO...
"""

import json
import sys
import unicodedata
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import regex
from PIL import Image, ImageOps

HERE = Path(__file__).parent


@cache
def facts() -> dict[str, Any]:
    return json.loads((HERE / "facts.json").read_bytes())


@cache
def graph(name: str) -> Any:
    return onnxruntime.InferenceSession(str(HERE / f"{name}.onnx"))


def run(name: str, **inputs: np.ndarray) -> list[np.ndarray]:
    return graph(name).run(None, {each.name: inputs[each.name] for each in graph(name).get_inputs()})


def look(path: str) -> dict[str, np.ndarray]:
    """A photo's features: the backbone's tokens averaged down to a grid, and histograms of its colours."""
    side, grid = facts()["resolution"], facts()["grid"]
    (file := Image.open(path)).draft(None, (side, side))
    image = ImageOps.exif_transpose(file).convert("RGB")
    image = image.reduce(max(min(image.size) // side, 1)).resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3)
    (tokens,), *dense = run("backbone", pixels=np.asarray(image)[None])
    n = round((len(tokens) - 1) ** 0.5)
    patches, spans = tokens[1:].reshape(n, n, -1), [slice(i * n // grid, -(-(i + 1) * n // grid)) for i in range(grid)]
    pooled = np.stack([tokens[0], *(patches[rows, columns].mean((0, 1)) for rows in spans for columns in spans)])
    h, s, v = np.asarray(image.resize((32, 32), Image.Resampling.BOX).convert("HSV"), int).T
    bins = ((h * 12 + 128) // 256 % 12 * 3 + s * 3 // 256) * 4 + v * 4 // 256
    shares = [np.bincount(part.ravel(), minlength=144) / part.size for part in (bins, bins[8:24, 8:24])]
    seen = {"tokens": pooled, "colours": np.sqrt(144 * np.concatenate(shares)), "dense": np.ravel(dense)}
    return {name: value[None].astype(np.float16).astype(np.float32) for name, value in seen.items()}


def read(text: str, name: str, known: dict[str, int]) -> np.ndarray:
    """A text's vector, from its words, their stems and their pairs."""
    stem, folded = facts()["stem"], unicodedata.normalize("NFC", text.lower()).replace("’", "'")
    words = regex.findall(facts()["words"], folded, regex.V1)
    terms = [*words, *(f"{word[:stem]}…" for word in words if len(word) >= stem), *map(" ".join, pairwise(words))]
    return run(name, terms=np.array([known[term] for term in terms if term in known], np.int64))[0]


def fit(text: str, seen: dict[str, np.ndarray]) -> float:
    """The search score of a text for a photo."""
    return float(read(text, "search_text", facts()["search"]) @ run("search_photo", **seen)[0])


def caption(path: str, language: str | None = None) -> str:
    c, seen = facts()["captioner"], look(path)
    style, n = c["languages"][language or next(iter(c["languages"]))], c["no_repeats_of"]
    beams: list[tuple[float, list[int]]] = [(0, [style["start"]])]
    while going := [(score, ids) for score, ids in beams if ids[-1] != c["end"]]:
        beams = [beam for beam in beams if beam not in going]
        following = run("captioner", **seen, written=np.array([ids for _, ids in going]))[0]
        for (score, ids), row in zip(going, following, strict=True):
            repeats = [ids[at + n - 1] for at in range(len(ids) - n + 1) if ids[at : at + n - 1] == ids[1 - n :]]
            row[c["banned"] + repeats + [c["end"]] * (len(ids) == 1)] = -np.inf
            tokens = [c["end"]] if len(ids) > c["longest"] else row.argsort()[-c["beam"] :].tolist()
            beams += [(score + row[token], [*ids, token]) for token in tokens if row[token] > -np.inf]
        beams = sorted(beams, reverse=True)[: c["beam"]]
    # Longer captions are repaid for their length, and the search embedding chooses among the best.
    repaid = min(c["nats_for_a_token"], *(-score / (len(ids) - 1) for score, ids in beams))
    merits = {write(ids[1:-1], style): score + repaid * len(ids) for score, ids in reversed(beams)}
    near = [text for text in merits if merits[text] >= max(merits.values()) - c["farthest_behind"]]
    return max(near, key=lambda text: merits[text] + c["nats_for_fit"] * fit(text, seen))


def write(ids: list[int], style: dict[str, Any]) -> str:
    c = facts()["captioner"]
    pieces = [(c["tokens"][each], regex.fullmatch(c["word"], c["tokens"][each], regex.V1)) for each in ids]
    text = "".join(" " * bool(word and was) + piece for (_, was), (piece, word) in pairwise([("", None), *pieces]))
    text = regex.sub(c["dangling"], "", " ".join(text.split()))
    text = text[:1].title() + text[1:] if style["capital"] and pieces[0][0].islower() else text
    return text if regex.search(c["closed"], text) else text + style["full_stop"]


def draw(text: str, noise: np.ndarray | None = None) -> Image.Image:
    p = facts()["painter"]
    noise = np.random.default_rng().standard_normal(p["noise"], np.float32) if noise is None else noise
    picture = run("painter", text=read(text, "painter_text", p["terms"]), noise=noise)[0]
    return Image.fromarray(((picture + 1) * 127.5).round().clip(0, 255).astype(np.uint8).transpose(1, 2, 0))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["caption", photo, *language]:
            print(caption(photo, *language))
        case ["draw", prompt, output]:
            draw(prompt).save(output)
        case ["search", query, *photos]:
            for score, photo in sorted(((fit(query, look(each)), each) for each in photos), reverse=True):
                print(f"{photo}\t{score:.4f}")
        case _:
            sys.exit(__doc__)
