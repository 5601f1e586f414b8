"""Learn from captioned photos in any language, then caption, draw and search."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tuli.errors import TuliError

if TYPE_CHECKING:
    from tuli.api.check import check
    from tuli.api.demo import demo
    from tuli.api.evaluate import evaluate
    from tuli.api.score import score_captions, score_images
    from tuli.api.train import train
    from tuli.model import Caption, Match, Model, load

# Imported on first use, so that `tuli --help` and `tuli check` never wait for torch.
_HOMES = {
    "Caption": "tuli.model",
    "Match": "tuli.model",
    "Model": "tuli.model",
    "check": "tuli.api.check",
    "demo": "tuli.api.demo",
    "evaluate": "tuli.api.evaluate",
    "load": "tuli.model",
    "score_captions": "tuli.api.score",
    "score_images": "tuli.api.score",
    "train": "tuli.api.train",
}

__all__ = [
    "Caption",
    "Match",
    "Model",
    "TuliError",
    "check",
    "demo",
    "evaluate",
    "load",
    "score_captions",
    "score_images",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tuli' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
