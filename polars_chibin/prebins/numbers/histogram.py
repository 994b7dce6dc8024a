"""Sums over spans of a column's values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from polars_chibin.arrays import Floats, Indices, Mask, Stored


class Spans(NamedTuple):
    """Rows of one class: those of `sums[:, i]` lie from `low[i]` to `high[i]`, both observed."""

    low: Stored
    high: Stored
    sums: Floats  # statistic, span

    def filled(self) -> Spans:
        filled = self.sums[0] > 0
        return Spans(self.low[filled], self.high[filled], self.sums.compress(filled, axis=1))


@dataclass(frozen=True)
class Histogram:
    """Disjoint spans in ascending order, none empty. A span of one value has `low == high`.

    It gives the exact sums on either side of any threshold that no span straddles. Which spans
    there are depends on the order of the rows; nothing that is derived from them may.
    """

    low: Stored
    high: Stored
    sums: Floats  # statistic, class, span

    def __len__(self) -> int:
        return len(self.low)

    @cached_property
    def mass(self) -> Floats:
        """The weight of each span."""
        mass: Floats = self.sums[0].sum(axis=0)
        return mass

    @cached_property
    def mixed(self) -> Mask:
        """Which spans hold more than one value."""
        return self.low < self.high

    def straddled(self, thresholds: Stored, places: Indices) -> Mask:
        """Tell which thresholds lie inside a span. `places` are their ranks in `high`."""
        following = self.low.take(places, mode="clip") if len(self) else thresholds
        inside: Mask = (following <= thresholds) & (places < len(self))
        return inside

    def regroup(self, starts: Indices) -> Histogram:
        """Join the spans from each of `starts` to the next."""
        stops = np.append(starts[1:], len(self)) - 1
        sums = np.add.reduceat(self.sums, starts, axis=-1)
        return Histogram(self.low[starts], self.high[stops], sums)


def fuse(pieces: Sequence[tuple[int, Spans]], classes: int) -> Histogram:
    """Add up spans, each lot with the number of its class. Those that overlap become one."""
    low, high, sums = (
        np.concatenate(each, axis=-1) for each in zip(*(s for _, s in pieces), strict=True)
    )
    kinds = np.array([kind for kind, _ in pieces]).repeat([len(spans.low) for _, spans in pieces])
    order = low.argsort(kind="stable" if len(pieces) <= 4 else None)  # quicker on few sorted runs
    low, reach = low[order], np.maximum.accumulate(high[order])
    apart = np.ones(len(low) + 1, dtype=bool)
    np.greater(low[1:], reach[:-1], out=apart[1:-1])
    groups = apart[:-1].cumsum() - 1
    size = int(groups[-1]) + 1
    cells = kinds[order] * size + groups
    fused: Any = np.array([np.bincount(cells, each[order], classes * size) for each in sums])
    return Histogram(low[apart[:-1]], reach[apart[1:]], fused.reshape(-1, classes, size))


def ranks(values: Stored, thresholds: Stored) -> Indices:
    """Count the sorted `values` at or below each threshold, without converting the values."""
    if values.dtype == thresholds.dtype or values.dtype == object:
        return values.searchsorted(thresholds, "right")
    if values.dtype.kind == "f":
        return values.searchsorted(thresholds.astype(values.dtype), "right")
    limits = np.iinfo(values.dtype)
    top = limits.max if thresholds.dtype == object else min(limits.max, 2**63 - 1)
    within = thresholds.clip(limits.min, top).astype(values.dtype)
    return np.where(thresholds < limits.min, 0, values.searchsorted(within, "right"))


def union(parts: Sequence[Stored]) -> Stored:
    """Sort the values of several arrays, without repeats. `np.unique` hashes, which is slower."""
    values = np.sort(np.concatenate([part for part in parts if len(part)]))
    return values.compress(np.append(True, values[1:] != values[:-1]))
