"""The default captioner: a small Transformer over frozen features."""

from tuli.captioners.transformer.captioner import TransformerCaptioner

__all__ = ["TransformerCaptioner"]
