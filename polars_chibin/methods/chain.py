"""A row of bins whose neighbours can be merged: the state of every bottom-up method."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from itertools import starmap
from operator import add
from typing import TypeAlias

import numpy as np

from polars_chibin.methods.base import History, Table
from polars_chibin.targets.base import Sums, Test

Merge: TypeAlias = tuple[int, str]  # the boundary that went, and the reason


def added(left: Sums, right: Sums) -> Sums:
    return [*map(add, left, right)]


class Chain:
    """Bins in a doubly linked list. A bin goes by the boundary at which it starts."""

    def __init__(self, sums: Sequence[Sums]) -> None:
        self.sums = list(sums)
        self.end = len(sums)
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

    def bins(self) -> list[Sums]:
        return [self.sums[start] for start in self.starts()]

    def pair(self, boundary: int) -> tuple[Sums, Sums]:
        return self.sums[self.before[boundary]], self.sums[boundary]

    def sides(self, start: int) -> list[int]:
        """List the inner boundaries of the bin at `start`."""
        return [side for side in (start, self.after[start]) if 0 < side < self.end]

    def merge(self, boundary: int, reason: str) -> int:
        """Join the bins on both sides of `boundary`, and return where the new bin starts."""
        start, stop = self.before[boundary], self.after[boundary]
        self.merges.append((boundary, reason))
        self.size -= 1
        self.sums[start] = added(self.sums[start], self.sums[boundary])
        self.after[start], self.before[stop] = stop, start
        self.sums[boundary] = ()
        return start

    def merge_all(self, boundaries: Sequence[int], reason: str) -> None:
        for boundary in boundaries:
            self.merge(boundary, reason)

    def weakest(self, score: Test) -> Iterator[tuple[float, int]]:
        """Offer the boundary with the lowest score, the leftmost among equals, again and again.

        The caller merges it or stops. Each round takes O(log n).
        """
        sums, before, after, end = self.sums, self.before, self.after, self.end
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
                    value = score(sums[before[side]], sums[side])
                    if value != scores[side]:
                        scores[side] = value
                        heapq.heappush(heap, (value, side))


def replay(table: Table, merges: Sequence[Merge], make_test: Callable[[], Test]) -> History:
    """Make `merges` again from the pre-bins of `table`, and record each."""
    if not merges:
        return History()
    chain, pairs = Chain(table.bins()), []
    for boundary, reason in merges:
        pairs.append(chain.pair(boundary))
        chain.merge(boundary, reason)
    history = History(
        n_bins=tuple(range(len(table) - 1, len(chain) - 1, -1)),
        chi2=tuple(starmap(make_test(), pairs)),
        reason=tuple(reason for _, reason in merges),
    )
    if table.target.gain_name is None:
        return history
    gain, sides = table.target.gain, np.array(pairs, dtype=np.float64).T
    losses = gain(sides).sum(axis=0) - gain(sides.sum(axis=1))
    gains = gain(table.sums).sum() + table.others_gain - losses.cumsum()
    return history._replace(gain=tuple(gains.tolist()))
