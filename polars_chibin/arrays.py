"""Names for the kinds of numpy array that the library passes around, and sums of them."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

# A column's values as polars stores them: floats, integers, or Python integers past 64 bits.
Stored: TypeAlias = NDArray[Any]

_MANY_CODES = 2**15


def running(sums: Floats) -> Floats:
    """Add up the last axis before each boundary: from 0 before the first item, to the total."""
    before = np.zeros((*sums.shape[:-1], sums.shape[-1] + 1))
    sums.cumsum(axis=-1, out=before[..., 1:])
    return before


def ascending(values: Stored) -> bool:
    """Tell whether no value is above the next. NaN is in no order."""
    return bool((values[:-1] <= values[1:]).all())


def sum_by(places: Any, values: Any, size: int = 0) -> Floats:
    """Add up the values that share a place, for each of `size` places."""
    return np.bincount(places, values, size).astype(np.float64, copy=False)


@cache
def _ones(bits: int) -> NDArray[np.int32]:
    return np.ones(2**bits, dtype=np.int32)


def sums_by_code(codes: NDArray[Any], addends: Sequence[Floats | None], size: int) -> Floats:
    """Add up each of `addends` for each code, which must be under `size`. None is 1 for every row.

    A sparse row that is made dense adds up its repeated entries. On many rows that takes half the
    time of `bincount`, and lets other threads run, but scipy checks no code against `size`.
    """
    if len(codes) < _MANY_CODES:
        return np.array([sum_by(codes, each, size) for each in addends])
    from scipy.sparse import csr_array  # slow to import

    ones = _ones(len(codes).bit_length())[: len(codes)]
    rows = [ones if each is None else each for each in addends]
    sums = np.empty((len(rows), size))
    sparse = csr_array((rows[0], codes, np.array([0, len(codes)], np.int32)), shape=(1, size))
    for own, values in zip(sums, rows, strict=True):
        sparse.data = values
        own[:] = sparse.toarray()
    return sums
