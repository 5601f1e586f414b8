"""Frozen backbones and the feature cache."""
