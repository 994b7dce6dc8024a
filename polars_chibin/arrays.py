"""Names for the kinds of numpy array that the library passes around, and sums of them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

# A column's values as polars stores them: floats, integers, or Python integers past 64 bits.
Stored: TypeAlias = NDArray[Any]


def running(sums: Floats) -> Floats:
    """Add up the last axis before each boundary: from 0 before the first item, to the total."""
    before = np.zeros((*sums.shape[:-1], sums.shape[-1] + 1))
    sums.cumsum(axis=-1, out=before[..., 1:])
    return before


def sum_by(places: Any, values: Any, size: int = 0) -> Floats:
    """Add up the values that share a place, for each of `size` places."""
    return np.bincount(places, values, size).astype(np.float64, copy=False)
