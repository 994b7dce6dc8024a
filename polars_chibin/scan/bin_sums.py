"""Counts of bins that are already fixed, for each group and class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_chibin.arrays import Floats, Indices
from polars_chibin.errors import ChibinError
from polars_chibin.scan.blocks import BLOCK_ROWS
from polars_chibin.scan.frames import Frame, Input
from polars_chibin.scan.source import Advance, Source, workers

_SMALL_INTEGERS = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)
_DENSE = 2**12  # the most codes that may be reserved for values that do not occur


class Groups(NamedTuple):
    """A row of `sums` for each row of `keys`: its unweighted rows, then each feature's bins."""

    keys: pl.DataFrame
    sums: Floats


@dataclass(frozen=True)
class Grouped:
    """A count of each of `indices`, which run up to `sizes`, by the keys `by` and the target."""

    indices: Sequence[pl.Expr]
    sizes: Sequence[int]
    by: Sequence[Input]

    def run(self, source: Source) -> Groups:
        pieces = [piece for found in source.map(self) for piece in found]
        if not pieces:
            raise ChibinError("there are no rows to count")
        return _add_up(pieces)

    def __call__(self, source: Source, frame: Frame, advance: Advance) -> list[Groups]:
        pieces: list[Groups] = []
        with workers(pl.thread_pool_size()) as run:
            for columns, target, weights in source.batches(frame, [*self.indices, *self.by]):
                rows = len(columns[0])
                columns += [] if target is None else [target]
                size = min(BLOCK_ROWS, max(rows // pl.thread_pool_size() + 1, 2**14))
                tasks = [(columns, weights, start, size) for start in range(0, rows, size)]
                pieces += run(self._count, tasks, rows * len(columns))
                if sum(piece.sums.size + 1000 for piece in pieces[1:]) > max(
                    pieces[0].sums.size, 10**6
                ):
                    pieces = [_add_up(pieces)]
                advance(rows)
        return [_add_up(pieces)] if pieces else []

    def _count(
        self, columns: list[pl.Series], weights: Floats | None, start: int, length: int
    ) -> Groups:
        columns = [column.slice(start, length) for column in columns]
        weights = None if weights is None else weights[start : start + length]
        keys = pl.DataFrame({str(i): key for i, key in enumerate(columns[len(self.sizes) :])})
        codes, groups = _codes(keys, len(columns[0]))
        widest = max(self.sizes)
        offsets = np.multiply(
            codes, widest, dtype=np.min_scalar_type(groups * widest), casting="unsafe"
        )
        sums = [
            _histogram(offsets + column.to_numpy(), weights, groups * widest).reshape(
                groups, widest
            )[:, :size]
            for column, size in zip(columns, self.sizes, strict=False)
        ]
        rows = sums[0].sum(axis=1) if weights is None else np.bincount(codes, minlength=groups)
        present = rows.nonzero()[0]
        found = np.column_stack([rows, *sums])[present]
        return Groups(_keys_at(keys, codes, present), found)


def _histogram(cells: Indices, weights: Floats | None, size: int) -> Floats:
    if weights is not None or cells.dtype != np.uint8 or len(cells) < 100 * size:
        return np.bincount(cells, weights, size).astype(np.float64)
    # Counting bytes two at a time halves the work.
    even = len(cells) // 2 * 2
    pairs = np.bincount(cells[:even].view(np.uint16), minlength=size * 256).reshape(size, 256)
    counts: Floats = pairs.sum(axis=1) + pairs[:, :size].sum(axis=0, dtype=np.float64)
    counts[cells[even:]] += 1
    return counts


def _add_up(pieces: Sequence[Groups]) -> Groups:
    if len(pieces) == 1:
        return pieces[0]
    keys, sums = pl.concat(p.keys for p in pieces), np.concatenate([p.sums for p in pieces])
    present, codes = np.unique(_codes(keys, len(sums))[0], return_inverse=True)
    total = np.zeros((len(present), sums.shape[1]))
    np.add.at(total, codes, sums)
    return Groups(_keys_at(keys, codes, np.arange(len(present))), total)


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
    if key.dtype not in _SMALL_INTEGERS:
        return _dense_codes(key)
    low, high = key.min(), key.max()
    if not (isinstance(low, int) and isinstance(high, int) and high - low < _DENSE):
        return _dense_codes(key)
    if key.has_nulls():
        return (key.cast(pl.Int64) - low + 1).fill_null(0).to_numpy(), high - low + 2
    # Both sides wrap around alike, and the difference is small.
    return key.to_numpy().astype(np.uint16) - np.uint16(low % 2**16), high - low + 1


def _dense_codes(key: pl.Series) -> tuple[Indices, int]:
    distinct = key.unique()
    codes = key.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
    return codes.to_numpy().astype(np.intp), len(distinct)
