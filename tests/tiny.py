"""Tiny models of every kind, and comparing them."""

import json

import timm
import torch
from safetensors.torch import load_file, save_file
from transformers import DistilBertConfig, DistilBertForMaskedLM

from tuli.api.garden import COLOURS, SHAPES, SIZES

LSTM = {"width": 8, "word_width": 8, "batch": 16}
GAN = {"width": 2, "critic_width": 2, "noise": 4, "condition": 4, "text_width": 8, "word_width": 4, "batch": 4}
STACK = GAN | {"size": 128, "residual_blocks": 1}
CAPTIONERS = {
    "default": {"width": 64, "layers": 1},
    "show-tell": LSTM,
    "show-attend-tell": LSTM | {"attention_width": 4},
    "none": {},
}
PAINTERS = {
    "default": {"size": 256, "width": 2, "flow_width": 8, "flow_layers": 1, "batch": 2}
    | dict.fromkeys(("content_code", "colour_code", "layout_code"), 2),
    "canvasgan": GAN | {"state_width": 8},
    "gan-int-cls": GAN,
    "stackgan": STACK,
    "stackgan-bert": STACK | {"bert_layers": 1, "bert_batch": 8},
}
# Between them, these have every captioner and painter.
KINDS = dict(zip(PAINTERS, [*CAPTIONERS, "none"], strict=True))


def options(painter, networks, **more):
    """The arguments of `tuli.train` for the kind with that painter. `networks` is a folder from `make_networks`."""
    own = PAINTERS[painter] | ({"bert": str(networks / "bert")} if painter == "stackgan-bert" else {})
    parts = {
        "embedding": {"width": 8, "components": 8, "hidden": 4},
        "captioner": CAPTIONERS[KINDS[painter]],
        "painter": own,
    }
    settings = {f"{role}.{key}": value for role, chosen in parts.items() for key, value in chosen.items()}
    named = {"captioner": KINDS[painter], "painter": painter, "backbone": str(networks / "backbone")}
    return named | more | {"settings": settings | more.get("settings", {})}


def make_networks(folder):
    """A backbone and a BERT with random weights."""
    torch.manual_seed(0)
    network, path = timm.create_model("test_resnet"), folder / "backbone"
    path.mkdir()
    save_file(network.state_dict(), path / "model.safetensors")
    usual = {"input_size": [3, 64, 64], "mean": [0.5] * 3, "std": [0.5] * 3, "num_classes": 1000}
    config = {"architecture": "test_resnet", "num_features": network.num_features, "pretrained_cfg": usual}
    (path / "config.json").write_text(json.dumps(config))

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "flower", "petal", "##s", *COLOURS, *SHAPES, *SIZES]
    sizes = {"dim": 8, "hidden_dim": 8, "n_heads": 2, "n_layers": 2, "max_position_embeddings": 32}
    DistilBertForMaskedLM(DistilBertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder / "bert")
    (folder / "bert" / "vocab.txt").write_text("\n".join(pieces))
    (folder / "bert" / "tokenizer_config.json").write_text("{}")
    return folder


def weights(folder):
    files = sorted(folder.glob("*/weights.safetensors"))
    return {(file.parent.name, key): value for file in files for key, value in load_file(file).items()}


def same_weights(first, second):
    first, second = weights(first), weights(second)
    return bool(first) and first.keys() == second.keys() and all(torch.equal(first[key], second[key]) for key in first)


def outputs(model, garden):
    return (
        model.search("red flower", garden, k=3),
        model.captioner and model.caption(garden / "photos" / "0001.jpg"),
        model.painter and model.draw("red flower", seed=1)[0].tobytes(),
    )
