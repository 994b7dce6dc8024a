"""Sorted values of one class, and their counts in the cells of a grid."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from polars_chibin.arrays import Floats, Indices, Stored
from polars_chibin.dtypes import Ordered
from polars_chibin.prebins.numbers.histogram import Spans, ranks
from polars_chibin.scan.labels import Label


class Run(NamedTuple):
    """One class's values in a block, sorted, with their weights."""

    values: Stored
    weights: Floats | None

    @classmethod
    def of(cls, values: Stored, weights: Floats | None) -> Run:
        if weights is not None:
            return cls(values, weights).take(values.argsort())
        if values.dtype == np.int64 and len(values) > 4096 and _fit_32_bits(values):
            narrow = values.astype(np.int32)  # sorts twice as fast
            narrow.sort()
            return cls(narrow, None)
        return cls(np.sort(values), None)

    def weight(self, start: int, stop: int) -> float:
        return stop - start if self.weights is None else float(self.weights[start:stop].sum())

    def take(self, rows: Any) -> Run:
        return Run(self.values[rows], None if self.weights is None else self.weights[rows])

    def without(self, start: int, stop: int) -> Run:
        if start == 0 or stop == len(self.values):
            return self.take(slice(start) if start else slice(stop, None))
        weights = None if self.weights is None else np.delete(self.weights, slice(start, stop))
        return Run(np.delete(self.values, slice(start, stop)), weights)

    def by_value(self, domain: Ordered, most: float = np.inf) -> Spans | None:
        """Summarise each distinct value, unless there are more than `most`."""
        changes = np.ones(len(self.values) + 1, dtype=bool)
        np.not_equal(self.values[1:], self.values[:-1], out=changes[1:-1])
        if np.count_nonzero(changes) > most + 1:
            return None
        bounds = changes.nonzero()[0]
        values = domain.widen(self.values[bounds[:-1]])
        return Spans(values, values, self.weights_between(bounds))

    def weights_between(self, bounds: Indices) -> Floats:
        """Weigh the stretches between bounds that ascend from 0 to the end, and may repeat."""
        sizes = np.subtract(bounds[1:], bounds[:-1], dtype=np.float64)
        if self.weights is not None and len(self.weights):
            sizes[sizes > 0] = np.add.reduceat(self.weights, bounds[:-1][sizes > 0])
        return sizes

    def sample(self, spacing: float) -> Stored:
        """Take a value for every `spacing` of weight."""
        if self.weights is None or not len(self.values):
            return self.values[int(spacing / 2) :: max(int(spacing), 1)]
        sums = self.weights.cumsum()
        return self.values[sums.searchsorted(np.arange(spacing / 2, sums[-1], spacing))]


def _fit_32_bits(values: Stored) -> bool:
    return abs(int(values[0])) < 2**31 and -(2**31) <= values.min() <= values.max() < 2**31


class Cells:
    """Running counts between thresholds, with each cell's least and greatest value.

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
                found.append((label, run.values, bounds, run.weights_between(bounds)))
        if self.share is not None and found:
            mass = reduce(np.add, (weights for *_, weights in found))
            if self.ceilings is None:
                self.ceilings = np.maximum(1.6 * mass / mass.sum(), self.share)
            elif (mass > self.ceilings * mass.sum()).any():
                return False
        for label, values, bounds, weights in found:
            low, high, total = self.totals.get(label) or self._start(label)
            total += weights
            # An empty cell gets a value from beyond its other side, which any real one replaces.
            first, stop = bounds.searchsorted([1, len(values)])
            cells = slice(first - 1, stop)
            np.minimum(low[cells], values.take(bounds[cells]), out=low[cells])
            np.maximum(high[cells], values.take(bounds[first : stop + 1] - 1), out=high[cells])
        return True

    def pieces(self) -> Iterator[tuple[Label, Spans]]:
        for label, spans in self.totals.items():
            low, high, weights = spans.filled()
            yield label, Spans(self.domain.widen(low), self.domain.widen(high), weights)

    def _start(self, label: Label) -> Spans:
        least, greatest = self.domain.bounds
        dtype = np.array([greatest]).dtype  # of objects, where 64 bits are too few
        low, high = np.full(self.size, greatest, dtype), np.full(self.size, least, dtype)
        return self.totals.setdefault(label, Spans(low, high, np.zeros(self.size)))
