"""Sorted values of one class, and their sums in the cells of a grid."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from polars_chibin.arrays import Floats, Indices, Stored
from polars_chibin.dtypes import Ordered
from polars_chibin.prebins.numbers.histogram import Spans, ranks
from polars_chibin.prebins.numbers.sorting import sort_with_order
from polars_chibin.scan.blocks import Addends, take, total
from polars_chibin.scan.labels import Label

_LONG = 4096  # a shorter run is sorted in less time than it takes to look at its range
# A cell may get this many times the share that it had of the first block, which chance stays under.
_GROWTH = 1.6


class Run(NamedTuple):
    """One class's values in a block, sorted, with what each adds to the sums."""

    values: Stored
    addends: Addends

    @classmethod
    def of(cls, values: Stored, addends: Addends = (None,)) -> Run:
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


class Cells:
    """Running sums between thresholds, with each cell's least and greatest value.

    Given `share`, the cells refuse a block that puts more than that share of its rows in one of
    them, and also far more than the first block did.
    """

    def __init__(self, domain: Ordered, thresholds: Stored, share: float | None = None) -> None:
        self.domain, self.thresholds, self.share = domain, thresholds, share
        self.size = len(thresholds) + 1
        self.ceilings: Floats | None = None
        self.totals: dict[Label, Spans] = {}

    def add(self, runs: Mapping[Label, Run]) -> bool:
        found = []
        for label, run in runs.items():
            if len(run.values):
                bounds = np.zeros(self.size + 1, dtype=np.intp)
                bounds[1:-1], bounds[-1] = ranks(run.values, self.thresholds), len(run.values)
                found.append((label, run.values, bounds, run.sums_between(bounds)))
        if self.share is not None and found:
            mass = reduce(np.add, (sums[0] for *_, sums in found))
            if self.ceilings is None:
                self.ceilings = np.maximum(_GROWTH * mass / mass.sum(), self.share)
            elif (mass > self.ceilings * mass.sum()).any():
                return False
        for label, values, bounds, sums in found:
            low, high, so_far = self.totals.get(label) or self._start(label, sums)
            so_far += sums
            # An empty cell gets a value from beyond its other side, which any real one replaces.
            first, stop = bounds.searchsorted([1, len(values)])
            cells = slice(first - 1, stop)
            np.minimum(low[cells], values.take(bounds[cells]), out=low[cells])
            np.maximum(high[cells], values.take(bounds[first : stop + 1] - 1), out=high[cells])
        return True

    def pieces(self) -> Iterator[tuple[Label, Spans]]:
        for label, spans in self.totals.items():
            low, high, sums = spans.filled()
            yield label, Spans(self.domain.widen(low), self.domain.widen(high), sums)

    def _start(self, label: Label, sums: Floats) -> Spans:
        least, greatest = self.domain.bounds
        # Of objects, where 64 bits are too few. Numpy would make floats of 10^19 and its opposite.
        dtype = (
            np.array([greatest]).dtype if least == 0 or not 2**63 <= greatest < 2**64 else object
        )
        low, high = np.full(self.size, greatest, dtype), np.full(self.size, least, dtype)
        return self.totals.setdefault(label, Spans(low, high, np.zeros_like(sums)))
