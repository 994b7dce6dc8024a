"""Running sums in the cells of a grid."""

from collections.abc import Iterator, Mapping
from functools import reduce

import numpy as np

from polars_chibin.arrays import Floats, Stored
from polars_chibin.dtypes import Ordered
from polars_chibin.prebins.numbers.histogram import Spans, ranks
from polars_chibin.prebins.numbers.runs import Run
from polars_chibin.scan.labels import Label

# A cell may get this many times the share that it had of the first block, and this many standard
# errors on top, up to as much again. Those count where cells have few rows.
_GROWTH, _CHANCE = 1.6, 6


class Cells:
    """Running sums between thresholds, with each cell's least and greatest value.

    Given `share`, the cells refuse a block that puts more than that share of its rows in one of
    them, and also far more than the first block did.
    """

    def __init__(self, domain: Ordered, thresholds: Stored, share: float | None = None) -> None:
        self.domain, self.thresholds, self.share = domain, thresholds, share
        self.size = len(thresholds) + 1
        self.ceilings: Floats | None = None
        self.sums: dict[Label, Floats] = {}
        least, greatest = domain.bounds
        # Of objects, where 64 bits are too few. Numpy would make floats of 10^19 and its opposite.
        dtype = (
            np.array([greatest]).dtype if least == 0 or not 2**63 <= greatest < 2**64 else object
        )
        self.low, self.high = np.full(self.size, greatest, dtype), np.full(self.size, least, dtype)

    def add(self, runs: Mapping[Label, Run], sifted: Mapping[Label, Floats]) -> bool:
        """Take the sums that a sieve caught, and count the other rows unless they do not fit."""
        for label, sums in sifted.items():
            self.sums[label] = self.sums.get(label, 0) + sums
        found = []
        for label, run in runs.items():
            if len(run.values):
                bounds = np.zeros(self.size + 1, dtype=np.intp)
                bounds[1:-1], bounds[-1] = ranks(run.values, self.thresholds), len(run.values)
                found.append((label, run.values, bounds, run.sums_between(bounds)))
        if self.share is not None and found:
            mass = reduce(np.add, (sums[0] for *_, sums in found))
            if self.ceilings is None:
                rows = self.share * sum(len(run.values) for run in runs.values())
                usual = np.maximum(_GROWTH * mass / mass.sum(), self.share)
                self.ceilings = usual * min(1 + _CHANCE / np.sqrt(rows), 2)
            elif (
                mass > self.ceilings * (mass.sum() + sum(s[0].sum() for s in sifted.values()))
            ).any():
                return False
        for label, values, bounds, sums in found:
            self.sums[label] = self.sums.get(label, 0) + sums
            # An empty cell gets a value from beyond its other side, which any real one replaces.
            first, stop = bounds.searchsorted([1, len(values)])
            low, high = self.low[first - 1 : stop], self.high[first - 1 : stop]
            np.minimum(low, values.take(bounds[first - 1 : stop]), out=low)
            np.maximum(high, values.take(bounds[first : stop + 1] - 1), out=high)
        return True

    def pieces(self) -> Iterator[tuple[Label, Spans]]:
        for label, sums in self.sums.items():
            low, high, filled = Spans(self.low, self.high, sums).filled()
            yield label, Spans(self.domain.widen(low), self.domain.widen(high), filled)
