"""Normalising, words and vocabularies, in any script."""
