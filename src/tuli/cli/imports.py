"""Importing torch, which is most of the time that one caption or picture takes."""

import gc
from importlib import import_module


def import_quickly(module: str) -> None:
    """What a library makes as it is imported is never garbage, so the collector is kept from searching it."""
    gc.disable()
    try:
        import_module(module)
    finally:
        gc.freeze()
        gc.enable()
