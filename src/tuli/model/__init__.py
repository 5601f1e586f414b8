"""The trained model, and its folder on disk."""

from tuli.model.folder import load
from tuli.model.index import Index
from tuli.model.model import Model
from tuli.model.results import Caption, Match

__all__ = ["Caption", "Index", "Match", "Model", "load"]
