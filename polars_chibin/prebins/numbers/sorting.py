"""Sorting values so that other columns can follow them."""

import numpy as np

from polars_chibin.arrays import Indices, Stored, ascending

_LONG = 4096  # fewer values are sorted in less time than it takes to make their keys


def sort_with_order(values: Stored) -> tuple[Indices, Stored]:
    """Give the order of `values`, and them in it.

    Numpy sorts three times as fast as it finds an order. So each value becomes an integer key with
    its row's number in the low bits. Values too close for the other bits are put right afterwards.
    """
    if len(values) < _LONG or values.dtype == object:
        order = values.argsort()
        return order, values[order]
    keys, row_bits = _as_integers(values), (len(values) - 1).bit_length()
    least = keys.min()
    spare = 64 - row_bits - (int(keys.max()) - int(least)).bit_length()
    keys = np.subtract(keys, least, dtype=np.uint64, casting="unsafe")  # both sides wrap alike
    if spare >= 32:
        keys = keys.astype(np.uint32)  # sorts twice as fast
    elif spare < 0:
        keys >>= -spare
    keys <<= row_bits
    keys |= np.arange(len(keys), dtype=keys.dtype)
    keys.sort()
    keys &= 2**row_bits - 1
    order = (
        keys.view(np.intp) if keys.itemsize == np.dtype(np.intp).itemsize else keys.astype(np.intp)
    )
    values = values.take(order, mode="wrap")  # which checks no bounds
    if (spare < 0 or values.dtype.kind == "f") and not ascending(values):
        mended = values.argsort(kind="stable")  # linear where nearly all is in order
        return order[mended], values[mended]
    return order, values


def _as_integers(values: Stored) -> Stored:
    """Give integers in the same order: a float's bits, with those of negative ones reversed."""
    if values.dtype.kind != "f":
        return values
    bits = values.view(f"i{values.itemsize}")
    if bits.min() >= 0:
        return bits
    return bits ^ ((bits >> (8 * values.itemsize - 1)) & np.iinfo(bits.dtype).max)  # type: ignore[no-any-return]
