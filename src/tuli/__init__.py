"""Learn from captioned photos in any language, then caption, draw and search."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tuli.errors import TuliError

if TYPE_CHECKING:
    from tuli.api.cache import cache
    from tuli.api.caption import caption
    from tuli.api.check import check
    from tuli.api.demo import demo
    from tuli.api.evaluate import evaluate
    from tuli.api.export import export
    from tuli.api.garden import grow_garden
    from tuli.api.score import score_captions, score_images
    from tuli.api.train import train
    from tuli.model import Caption, Match, Model, load
    from tuli.studio import serve

# Imported on first use, so that `tuli --help` and `tuli check` never wait for torch.
_HOMES = {
    "Caption": "tuli.model",
    "Match": "tuli.model",
    "Model": "tuli.model",
    "cache": "tuli.api.cache",
    "caption": "tuli.api.caption",
    "check": "tuli.api.check",
    "demo": "tuli.api.demo",
    "evaluate": "tuli.api.evaluate",
    "export": "tuli.api.export",
    "grow_garden": "tuli.api.garden",
    "load": "tuli.model",
    "score_captions": "tuli.api.score",
    "score_images": "tuli.api.score",
    "serve": "tuli.studio",
    "train": "tuli.api.train",
}

__all__ = [
    "Caption",
    "Match",
    "Model",
    "TuliError",
    "cache",
    "caption",
    "check",
    "demo",
    "evaluate",
    "export",
    "grow_garden",
    "load",
    "score_captions",
    "score_images",
    "serve",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tuli' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
