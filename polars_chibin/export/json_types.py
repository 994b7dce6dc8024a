"""Checks of what a JSON document holds."""

import json
import math
from typing import Any

import numpy as np

from polars_chibin.arrays import Floats


def typed(value: Any, *kinds: type | None) -> Any:
    """Check the JSON type of a value."""
    if (None if value is None else type(value)) not in kinds:
        expected = " or ".join(kind.__name__ if kind else "null" for kind in kinds)
        raise TypeError(f"expected {expected}, got {json.dumps(value)[:40]}")
    if isinstance(value, str):
        value.encode()  # JSON can spell half of a character
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"the number {json.dumps(value)} is out of range")
    return value


def typed_list(values: Any, *kinds: type | None) -> tuple[Any, ...]:
    return tuple(typed(value, *kinds) for value in typed(values, list))


def numbers(values: Any) -> Floats:
    return np.array(typed_list(values, int, float), dtype=np.float64)
