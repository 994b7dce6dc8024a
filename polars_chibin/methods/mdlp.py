"""Minimum-entropy splits with the stopping rule of Fayyad and Irani (1993)."""

import heapq
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from polars_chibin.arrays import Floats, running
from polars_chibin.methods.base import Choice, Table
from polars_chibin.methods.splitting import Splitting, first_best


@dataclass(frozen=True)
class MDLP(Splitting):
    """Split where entropy falls most, for as long as a split pays for its own description.

    Parameters
    ----------
    max_bins
        The most bins; the splits that gain most come first. `None` for no cap.
    prebins
        The candidate cuts, as for `ChiMerge`.

    Examples
    --------
    >>> frame = pl.DataFrame({"x": range(60), "kind": ["a"] * 20 + ["b"] * 20 + ["c"] * 20})
    >>> frame.chibin.fit(target="kind", method=cb.MDLP())["x"].cuts
    [19, 39]
    """

    def choose(self, table: Table) -> Choice:
        sums = running(table.sums)
        boundaries: list[int] = []
        offers: list[tuple[float, int, int, int]] = []

        def offer(start: int, stop: int) -> None:
            if stop - start > 1 and (split := _split(table.target, sums[:, start : stop + 1])):
                heapq.heappush(offers, (-split[0], start + split[1], start, stop))

        offer(0, len(table))
        while offers and len(boundaries) + 1 < self.cap:
            _, boundary, start, stop = heapq.heappop(offers)
            boundaries.append(boundary)
            offer(start, boundary)
            offer(boundary, stop)
        return Choice(sorted(boundaries))


def _split(target: Any, sums: Floats) -> tuple[float, int] | None:
    """Find an interval's best split and the bits that it saves, if the criterion accepts it."""
    sides = sums[:, 1:-1] - sums[:, :1], sums[:, -1:] - sums[:, 1:-1]
    best = first_best(-np.add(*(_bits(target.counts(side).T) for side in sides)))
    left, right = (np.array(target.effective(side[:, best])) for side in sides)
    parts = np.array([left + right, left, right])
    bits, sizes, classes = _bits(parts), parts.sum(axis=1), (parts > 0).sum(axis=1)
    saved = bits[0] - bits[1] - bits[2]
    delta = math.log2(3 ** int(classes[0]) - 2) - (classes * bits / sizes) @ [1, -1, -1]
    accepted = saved > 0 and saved > math.log2(max(sizes[0] - 1, 1)) + delta
    return (float(saved), best + 1) if accepted else None


def _bits(counts: Floats) -> Floats:
    """Compute each row's class entropy times its size."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    bits: Floats = -(counts * np.log2(np.where(counts > 0, shares, 1))).sum(axis=1)
    return bits
