"""Sums in bins that are already fixed, for each group and class.

Polars' `group_by` takes 1.5 to 4 times as long for this, since it hashes the keys again for each
feature. Here they get small codes once, and each feature is one sum by code.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_chibin.arrays import Floats, Indices, sums_by_code
from polars_chibin.errors import ChibinError
from polars_chibin.scan.blocks import Addends, Block
from polars_chibin.scan.passes import Accumulator

_SMALL_INTEGERS = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)
_DENSE = 2**12  # the most codes that may be reserved for values that do not occur
_LOOSE_PIECES = 64  # adding up each block's sums at once would cost as much as counting it


class Groups(NamedTuple):
    keys: pl.DataFrame  # a row for each group: its values, then its label
    sums: Floats  # group, statistic, bin of each feature in turn


class BinSums(Accumulator):
    """Sums by a column of bin indices for each of `sizes`, and by the columns after those."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = sizes
        self.pieces: list[Groups] = []

    def add(self, block: Block) -> None:
        columns = block.columns + ([] if block.labels is None else [block.labels])
        keys = pl.DataFrame({str(i): key for i, key in enumerate(columns[len(self.sizes) :])})
        codes, groups = _codes(keys, block.rows)
        widest = max(self.sizes)
        dtype = np.min_scalar_type(groups * widest)
        offsets, found = np.multiply(codes, widest, dtype=dtype, casting="unsafe"), []
        for column, size in zip(columns, self.sizes, strict=False):
            cells = offsets + column.to_numpy()
            sums = _histogram(cells, block.addends, groups * widest)
            found.append(sums.reshape(-1, groups, widest)[..., :size])
        present = found[0][0].any(axis=1).nonzero()[0]
        sums = np.concatenate(found, axis=2).swapaxes(0, 1)[present]
        keys = _keys_at(keys, codes, present)
        if block.labels is None:
            keys = pl.DataFrame([*keys, pl.Series(str(keys.width), [True] * len(present))])
        self._keep([Groups(keys, sums)])

    def merge(self, other: Self) -> None:
        self._keep(other.pieces)

    def compact(self) -> None:
        if len(self.pieces) > 1:
            keys = pl.concat(piece.keys for piece in self.pieces)
            sums = np.concatenate([piece.sums for piece in self.pieces])
            present, codes = np.unique(_codes(keys, len(sums))[0], return_inverse=True)
            total = np.zeros((len(present), *sums.shape[1:]))
            np.add.at(total, codes, sums)
            self.pieces = [Groups(_keys_at(keys, codes, np.arange(len(present))), total)]

    def result(self) -> Groups:
        if not self.pieces:
            raise ChibinError("there are no rows to count")
        self.compact()
        return self.pieces[0]

    def _keep(self, pieces: list[Groups]) -> None:
        self.pieces += pieces
        groups = [len(piece.sums) for piece in self.pieces]
        if len(groups) > _LOOSE_PIECES or sum(groups[1:]) > max([*groups[:1], _DENSE]):
            self.compact()


def _histogram(cells: Indices, addends: Addends, size: int) -> Floats:
    plain = len(addends) == 1 and addends[0] is None
    if not plain or cells.dtype != np.uint8 or len(cells) < 100 * size:
        return sums_by_code(cells, addends, size)
    # Counting bytes two at a time halves the work.
    even = len(cells) // 2 * 2
    pairs = np.bincount(cells[:even].view(np.uint16), minlength=size * 256).reshape(size, 256)
    counts: Floats = pairs.sum(axis=1) + pairs[:, :size].sum(axis=0, dtype=np.float64)
    counts[cells[even:]] += 1
    return counts[None]


def _keys_at(keys: pl.DataFrame, codes: Indices, wanted: Indices) -> pl.DataFrame:
    """Find a row of `keys` for each of the codes wanted. Most show up early."""
    members = np.full(wanted[-1] + 1, -1)
    for stop in (_DENSE, len(codes)):
        members[codes[:stop]] = np.arange(len(codes[:stop]))
        if members[wanted].min() >= 0:
            break
    rows = pl.Series(members[wanted].astype(np.uint32))
    return pl.DataFrame([key.gather(rows) for key in keys.get_columns()])


def _codes(keys: pl.DataFrame, rows: int) -> tuple[Indices, int]:
    """Give equal rows of `keys` one code, and say how many codes there can be."""
    codes: NDArray[Any] = np.zeros(rows, dtype=np.uint8)
    size = 1
    for key in keys.get_columns():
        own, own_size = _column_codes(key)
        dtype = np.min_scalar_type(size * own_size) if size * own_size < 2**32 else np.intp
        codes = own if size == 1 else codes.astype(dtype) * own_size + own.astype(dtype)
        size *= own_size
        if size > _DENSE:
            distinct, codes = np.unique(codes, return_inverse=True)
            size = len(distinct)
    return codes, size


def _column_codes(key: pl.Series) -> tuple[Indices, int]:
    if key.dtype == pl.String:
        key = key.cast(pl.Categorical(pl.Categories.random()))
    if not key.dtype.is_numeric():
        key = key.cast(pl.UInt8) if key.dtype in (pl.Boolean, pl.Null) else key.to_physical()
    low, high = (key.min(), key.max()) if key.dtype in _SMALL_INTEGERS else (None, None)
    if not (isinstance(low, int) and isinstance(high, int) and high - low < _DENSE):
        distinct = key.unique()
        codes = key.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
        return codes.to_numpy().astype(np.intp), len(distinct)
    if key.has_nulls():
        return (key.cast(pl.Int64) - low + 1).fill_null(0).to_numpy(), high - low + 2
    # Both sides wrap around alike, and the difference is small.
    return key.to_numpy().astype(np.uint16) - np.uint16(low % 2**16), high - low + 1
