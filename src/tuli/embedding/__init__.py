"""The space that text and photos share."""

from tuli.embedding.shared import Embedding

__all__ = ["Embedding"]
