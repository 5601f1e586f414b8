"""The corpus, its readers and splits, and opening photos."""

from tuli.data.decoding import read_lines
from tuli.data.options import Data, ReadOptions
from tuli.data.read import Reference, read_corpus, read_references, uncaptioned

__all__ = ["Data", "ReadOptions", "Reference", "read_corpus", "read_lines", "read_references", "uncaptioned"]
