"""How pickles of bins and cards are opened. They name this module, so it must never move."""

import importlib
from typing import Any


def restore(kind: str, saved: bytes) -> Any:
    """Make an instance of a public class from its saved form, which every later release reads."""
    return getattr(importlib.import_module("polars_chibin"), kind)._restore(saved)
