"""The values of one class, as they came and sorted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats, Indices, Stored, ascending
from polars_chibin.dtypes import Ordered
from polars_chibin.prebins.numbers.histogram import Spans
from polars_chibin.prebins.numbers.sorting import sort_with_order
from polars_chibin.scan.blocks import Addends, take, total

_LONG = 4096  # a shorter run is sorted in less time than it takes to look at its range


class Rows(NamedTuple):
    """One class's values, with what each adds to the sums."""

    values: Stored
    addends: Addends

    def take(self, mask: pl.Series) -> Rows:
        rows = mask.to_numpy() if self.values.dtype == object else mask  # polars converts objects
        values, *addends = take((self.values, *self.addends), rows)
        return Rows(np.asarray(values), tuple(addends))

    @classmethod
    def joined(cls, pieces: Sequence[Rows]) -> Rows:
        values, *addends = (
            None if arrays[0] is None else np.concatenate(arrays)
            for arrays in zip(*((piece.values, *piece.addends) for piece in pieces), strict=True)
        )
        return cls(np.asarray(values), tuple(addends))


class Run(NamedTuple):
    """Rows in the order of their values."""

    values: Stored
    addends: Addends

    @classmethod
    def of(cls, values: Stored, addends: Addends = (None,)) -> Run:
        if len(values) > _LONG and ascending(values[:_LONG]) and ascending(values):
            return cls(values, addends)
        if any(addend is not None for addend in addends):
            order, values = sort_with_order(values)
            return cls(
                values, tuple(a if a is None else a.take(order, mode="wrap") for a in addends)
            )
        if values.dtype == np.int64 and len(values) > _LONG and _fit_32_bits(values):
            narrow = values.astype(np.int32)  # sorts twice as fast
            narrow.sort()
            return cls(narrow, addends)
        return cls(np.sort(values), addends)

    def take(self, rows: Any) -> Run:
        return Run(self.values[rows], take(self.addends, rows))

    def split(self, start: int, stop: int) -> tuple[list[float], Run]:
        """Sum the rows from `start` to `stop`, and give the others."""
        sums = total(take(self.addends, slice(start, stop)), stop - start)
        if start == 0 or stop == len(self.values):
            return sums, self.take(slice(start) if start else slice(stop, None))
        values, *addends = (
            each if each is None else np.delete(each, slice(start, stop))
            for each in (self.values, *self.addends)
        )
        return sums, Run(np.asarray(values), tuple(addends))

    def by_value(self, domain: Ordered, most: float = np.inf) -> Spans | None:
        """Summarise each distinct value, unless there are more than `most`."""
        changes = np.ones(len(self.values) + 1, dtype=bool)
        np.not_equal(self.values[1:], self.values[:-1], out=changes[1:-1])
        if np.count_nonzero(changes) > most + 1:
            return None
        bounds = changes.nonzero()[0]
        values = domain.widen(self.values[bounds[:-1]])
        return Spans(values, values, self.sums_between(bounds))

    def sums_between(self, bounds: Indices) -> Floats:
        """Sum the stretches between bounds that ascend from 0 to the end, and may repeat."""
        sums = np.empty((len(self.addends), len(bounds) - 1))
        sums[:] = sizes = bounds[1:] - bounds[:-1]
        for row, addend in zip(sums, self.addends, strict=True):
            if addend is not None and len(addend):
                row[sizes > 0] = np.add.reduceat(addend, bounds[:-1][sizes > 0])
        return sums

    def sample(self, spacing: float) -> Stored:
        """Take a value for every `spacing` of weight."""
        if self.addends[0] is None or not len(self.values):
            return self.values[int(spacing / 2) :: max(int(spacing), 1)]
        sums = self.addends[0].cumsum()
        return self.values[sums.searchsorted(np.arange(spacing / 2, sums[-1], spacing))]


def _fit_32_bits(values: Stored) -> bool:
    return abs(int(values[0])) < 2**31 and -(2**31) <= values.min() <= values.max() < 2**31
