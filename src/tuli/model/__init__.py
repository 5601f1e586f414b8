"""The trained model, and its folder on disk."""

from tuli.model.folder import load
from tuli.model.index import Index, Match
from tuli.model.model import Caption, Model

__all__ = ["Caption", "Index", "Match", "Model", "load"]
