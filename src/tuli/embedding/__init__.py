"""The space that text and photos share."""
