"""The default captioner, painter and search embedding as ONNX, for `example.py` to run."""

import copy
import logging
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tuli.captioners.transformer.captioner import NATS_FOR_A_TOKEN, TransformerCaptioner
from tuli.embedding.terms import STEM, TextEncoder
from tuli.errors import TuliError
from tuli.files import copy_file, write_bytes, write_json
from tuli.model import Model
from tuli.model.choice import FARTHEST_BEHIND, NATS_FOR_FIT
from tuli.painters.base import Noise
from tuli.painters.flow import FlowPainter
from tuli.progress import track
from tuli.text import style, words
from tuli.vision import vit
from tuli.vision.colours import COLOURS
from tuli.vision.features import Seen
from tuli.vision.graph import from_pixels
from tuli.vision.plain import PlainBackbone

ANY = torch.export.Dim.DYNAMIC
LONGEST_NOISE = 2**20


class Graph(nn.Module):
    """A function of tensors, with the network that it uses. `inputs` are examples; `dynamic` names their free axes."""

    def __init__(
        self, network: nn.Module, function: Callable[..., Any], inputs: dict[str, Tensor], **dynamic: list[int]
    ) -> None:
        super().__init__()
        self.network, self.function, self.inputs = network, function, inputs
        self.shapes = (tuple(dict.fromkeys(dynamic.get(name, ()), ANY) for name in inputs),)

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*inputs)

    def write(self, path: Path) -> None:
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            examples, names = tuple(self.inputs.values()), list(self.inputs)
            program = torch.onnx.export(
                self.eval(), examples, input_names=names, dynamic_shapes=self.shapes, verbose=False
            )
        assert program
        proto: Any = program.model_proto
        # The exporter notes the source file of every node, and those paths are the user's.
        for each in (proto, proto.graph, *proto.graph.node, *proto.graph.value_info, *proto.graph.initializer):
            each.ClearField("metadata_props")
        write_bytes(path, proto.SerializeToString())


class GivenNoise(Noise):
    """Deals out one row of numbers, in the order in which a painter asks for them."""

    def __init__(self, numbers: Tensor) -> None:
        self.numbers, self.used = numbers, 0

    def __call__(self, *shape: int) -> Tensor:
        start, self.used = self.used, self.used + torch.Size(shape).numel()
        return self.numbers[start : self.used].view(1, *shape)


def write_graphs(model: Model, folder: Path) -> None:
    for role, usual in (("captioner", TransformerCaptioner), ("painter", FlowPainter)):
        if role in model.parts and type(model.parts[role]) is not usual:
            raise TuliError(f"--onnx takes the default {role} only. Leave this one out with --without {role}.")
    if not find_spec("onnxscript"):
        raise TuliError('--onnx needs one more library: pip install "tuli[onnx]"')
    parts: dict[str, Any] = {role: copy.deepcopy(part).cpu() for role, part in model.parts.items()}
    backbone, embedding = model.backbone, parts["embedding"]
    shapes = (1, 1 + backbone.grid**2, backbone.width), (1, COLOURS), (1, backbone.dense_width)
    seen = dict(zip(Seen._fields, map(torch.ones, shapes), strict=True))
    graphs = {
        "search_photo": Graph(embedding, lambda *photo: embedding.of_photos(Seen(*photo))[0], seen),
        "search_text": _text(embedding, embedding.texts, embedding.text_from),
    }
    facts = {**backbone.as_dict(), "words": words.WORDS.pattern, "stem": STEM, "search": embedding.vocabulary.ids}
    if vit.supports(backbone.folder):
        write_bytes(folder / "backbone.onnx", from_pixels(vit.Vit(backbone.folder), backbone.resolution))
    else:
        plain, side = PlainBackbone(backbone.folder), backbone.resolution
        graphs["backbone"] = Graph(plain, plain, {"pixels": torch.zeros(1, side, side, 3, dtype=torch.uint8)})
    if captioner := parts.get("captioner"):
        graphs["captioner"], facts["captioner"] = _captioner(captioner, seen), _wording(captioner, model.languages)
    if painter := parts.get("painter"):
        painter.paint(
            torch.ones(1, painter.flow.text.vectors.shape[1]), noise := GivenNoise(torch.ones(LONGEST_NOISE)), 1
        )
        graphs |= {
            "painter_text": _text(painter.flow, [painter.flow.text], torch.cat),
            "painter": _painter(painter, noise.used),
        }
        facts["painter"] = {"terms": painter.vocabulary.ids, "noise": noise.used}
    for name, graph in track(graphs.items(), "Writing ONNX", len(graphs)):
        graph.write(folder / f"{name}.onnx")
    write_json(folder / "facts.json", facts)
    copy_file(Path(__file__).with_name("example.py"), folder / "example.py")


def _text(network: nn.Module, encoders: list[TextEncoder], join: Callable[[list[Tensor]], Tensor]) -> Graph:
    def vector(terms: Tensor) -> Tensor:
        return join([F.normalize(F.embedding(terms, each.vectors).sum(0, keepdim=True)) for each in encoders])[0]

    return Graph(network, vector, {"terms": torch.zeros(5, dtype=torch.long)}, terms=[0])


def _captioner(captioner: TransformerCaptioner, seen: dict[str, Tensor]) -> Graph:
    def following(tokens: Tensor, colours: Tensor, written: Tensor) -> Tensor:
        """Captions so far (beams, length) -> the log-probabilities of their next tokens."""
        caches = [each.expand(-1, written.shape[0], -1, -1, -1) for each in decoder.read(Seen(tokens, colours, tokens))]
        states, _ = decoder(written, torch.arange(written.shape[1]).expand_as(written), caches)
        return decoder.logits(states[:, -1]).log_softmax(1)

    decoder, written = captioner.decoder, torch.ones(3, 5, dtype=torch.long)
    inputs = {"tokens": seen["tokens"], "colours": seen["colours"], "written": written}
    return Graph(decoder, following, inputs, written=[0, 1])


def _wording(captioner: TransformerCaptioner, languages: list[str]) -> dict[str, Any]:
    wording, settings = captioner.wording, captioner.settings
    return {
        "languages": {each: {"start": wording.start(each), **settings.styles[each]} for each in languages},
        **{"end": wording.end, "banned": wording.unspeakable, "beam": captioner.beam},
        **{"longest": settings.longest, "no_repeats_of": settings.no_repeats_of},
        **{"nats_for_a_token": NATS_FOR_A_TOKEN, "nats_for_fit": NATS_FOR_FIT, "farthest_behind": FARTHEST_BEHIND},
        **{"word": words.WORD.pattern, "dangling": style.DANGLING.pattern, "closed": style.CLOSED.pattern},
        "tokens": captioner.vocabulary.tokens,
    }


def _painter(painter: FlowPainter, count: int) -> Graph:
    def picture(text: Tensor, noise: Tensor) -> Tensor:
        return painter.paint(text[None], GivenNoise(noise), None)[0]

    return Graph(painter, picture, {"text": torch.ones(painter.flow.text.vectors.shape[1]), "noise": torch.ones(count)})
