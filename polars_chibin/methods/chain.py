"""A row of bins whose neighbours can be merged: the state of every bottom-up method."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Sequence
from operator import add
from typing import TypeAlias

import numpy as np

from polars_chibin.arrays import Floats
from polars_chibin.methods.base import History, Table
from polars_chibin.targets.chi_square import Statistic

Counts: TypeAlias = Sequence[int]
Merge: TypeAlias = tuple[int, str]  # the boundary that went, and the reason


def integers(counts: Floats) -> list[list[int]]:
    """Turn whole-numbered floats into Python integers, which cannot overflow."""
    if counts.max() < 2**63:
        return counts.astype(np.int64).tolist()  # type: ignore[no-any-return]
    return [[int(count) for count in row] for row in counts]


class Chain:
    """Bins in a doubly linked list. A bin goes by the boundary at which it starts."""

    def __init__(self, counts: Sequence[Counts]) -> None:
        self.counts = list(counts)
        self.end = len(counts)
        self.before = list(range(-1, self.end))
        self.after = list(range(1, self.end + 1))
        self.size = self.end
        self.merges: list[Merge] = []

    def __len__(self) -> int:
        return self.size

    def starts(self) -> list[int]:
        """List the bins that remain. All but the first start at an inner boundary."""
        found, start = [], 0
        while start < self.end:
            found.append(start)
            start = self.after[start]
        return found

    def bins(self) -> list[Counts]:
        return [self.counts[start] for start in self.starts()]

    def pair(self, boundary: int) -> tuple[Counts, Counts]:
        return self.counts[self.before[boundary]], self.counts[boundary]

    def sides(self, start: int) -> list[int]:
        """List the inner boundaries of the bin at `start`."""
        return [side for side in (start, self.after[start]) if 0 < side < self.end]

    def merge(self, boundary: int, reason: str) -> int:
        """Join the bins on both sides of `boundary`, and return where the new bin starts."""
        start, stop = self.before[boundary], self.after[boundary]
        self.merges.append((boundary, reason))
        self.size -= 1
        self.counts[start] = tuple(map(add, self.counts[start], self.counts[boundary]))
        self.after[start], self.before[stop] = stop, start
        self.counts[boundary] = ()
        return start

    def weakest(self, score: Callable[[Counts, Counts], float]) -> Iterator[tuple[float, int]]:
        """Offer the boundary with the lowest score, the leftmost among equals, again and again.

        The caller merges it or stops. Each round takes O(log n).
        """
        counts, before, after, end = self.counts, self.before, self.after, self.end
        scores: list[float | None] = [None] * end
        heap = [(score(*self.pair(boundary)), boundary) for boundary in self.starts()[1:]]
        for value, boundary in heap:
            scores[boundary] = value
        heapq.heapify(heap)
        while heap:
            entry = value, boundary = heapq.heappop(heap)
            if scores[boundary] != value:
                continue  # the pair has changed since this entry was made
            yield entry
            scores[boundary] = None
            for side in (before[boundary], after[boundary]):
                if 0 < side < end:
                    value = score(counts[before[side]], counts[side])
                    if value != scores[side]:
                        scores[side] = value
                        heapq.heappush(heap, (value, side))


def replay(table: Table, merges: Sequence[Merge], statistic: Statistic) -> History:
    """Make `merges` again from the pre-bins of `table`, and record each."""
    if not merges:
        return History()
    chain, pairs = Chain(integers(table.counts)), []
    for boundary, reason in merges:
        pairs.append(chain.pair(boundary))
        chain.merge(boundary, reason)
    history = History(
        n_bins=tuple(range(len(table) - 1, len(chain) - 1, -1)),
        chi2=tuple(statistic(table.unit, left, right) for left, right in pairs),
        reason=tuple(reason for _, reason in merges),
    )
    if table.classes != 2:
        return history
    sides = np.array(pairs, dtype=np.float64)
    losses = table.iv(sides).sum(axis=1) - table.iv(sides.sum(axis=1))
    iv = table.iv(table.counts).sum() + table.iv(table.aside).sum() - losses.cumsum()
    return history._replace(iv=tuple(iv.tolist()))
