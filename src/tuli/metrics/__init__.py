"""Scores for captions, pictures and search."""
