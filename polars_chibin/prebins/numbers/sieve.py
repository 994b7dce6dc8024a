"""Counting without a sort the values that lie among those already counted."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats, Stored, sums_by_code
from polars_chibin.prebins.numbers.runs import Rows
from polars_chibin.scan.labels import Label

_BUCKET_BITS = 17  # enough that few buckets hold an edge, in a table that stays in the cache
_TAIL = 100  # one in this many spans at each end is left out, so that outliers cost no buckets
_LARGEST = 1e300  # distances between values within this cannot overflow
_TRIAL_VALUES, _LEAST_CAUGHT = 500, 0.6  # where it catches less, a sort alone is quicker


class Sieve:
    """Sums in spans, by a table from buckets of values to the span that holds the whole bucket.

    A value's bucket is the leading bits of a float: its distance from a point below the spans. That
    is rounded, but it never falls as the value rises. So a value lies in a span for certain if its
    bucket is strictly between those of the span's ends. Other values are held back to be sorted.

        spans      10.3 ........... 19.6   20.2 ...... 29.9
        buckets    10  11  12  ...  19     20  21 ...  29
        table      0   1   1   ...  0      0   2  ...  0
    """

    def __init__(self, low: Stored, high: Stored, specials: Stored) -> None:
        """Take ascending spans. Those whose `low` is not under their `high` catch nothing."""
        self.size = len(low)
        self.sums: dict[Label, Floats] = {}
        self.held: dict[Label, list[Rows]] = {}
        self.origin, self.shift, self.first = 0.0, 0, 0
        self.table: Stored = np.zeros(1, dtype=np.uint8)
        spans = np.flatnonzero((low < high) & (low > -_LARGEST) & (high < _LARGEST))
        if not len(spans):
            return
        spans = spans[len(spans) // _TAIL : len(spans) - len(spans) // _TAIL]
        low, high = low[spans].astype(float), high[spans].astype(float)
        # From here, buckets are nearly even up to the median, and then widen as a long tail does.
        self.origin = low[0] - (high[len(spans) // 2] - low[0])
        start, stop = self._buckets(np.array([low[0], high[-1]])).tolist()
        self.shift = max((stop - start).bit_length() - _BUCKET_BITS, 0)
        self.first = start >> self.shift
        starts, stops = self._buckets(low), self._buckets(high)
        wide = stops > starts + 1
        ends = np.column_stack([starts[wide] + 1, stops[wide]]).ravel()
        numbers = np.zeros(len(ends) + 1, dtype=np.min_scalar_type(self.size))
        numbers[1::2] = spans[wide] + 1
        self.table = numbers.repeat(np.diff(ends, prepend=0, append=stops[-1] + 1))
        self.table.put(self._buckets(specials), 0, mode="clip")

    @property
    def held_numbers(self) -> int:
        """How many addends wait to be sorted."""
        return sum(len(r.values) * len(r.addends) for rows in self.held.values() for r in rows)

    def suits(self, classes: Mapping[Label, Rows]) -> bool:
        """Try a few of a block's values."""
        values = max((rows.values for rows in classes.values()), key=len)
        trial = self._spans(values[:: len(values) // _TRIAL_VALUES | 1])
        return bool(np.count_nonzero(trial) > _LEAST_CAUGHT * len(trial))

    def add(self, classes: Mapping[Label, Rows]) -> None:
        for label, rows in classes.items():
            spans = self._spans(rows.values)
            sums = sums_by_code(spans, rows.addends, self.size + 1)[:, 1:]
            self.sums[label] = self.sums.get(label, 0) + sums
            rest = rows.take(pl.Series(spans) == 0)
            if len(rest.values):
                self.held.setdefault(label, []).append(rest)

    def drain(self) -> tuple[dict[Label, Floats], dict[Label, Rows]]:
        """Hand over the sums of the values that were caught, and the rows of the others."""
        sums, held = self.sums, self.held
        self.sums, self.held = {}, {}
        return sums, {label: Rows.joined(pieces) for label, pieces in held.items()}

    def _spans(self, values: Stored) -> Stored:
        """Number each value's span from 1. The table's ends, where NaN also falls, are 0."""
        return self.table.take(self._buckets(values), mode="clip").astype(np.int32)

    def _buckets(self, values: Stored) -> Stored:
        with np.errstate(over="ignore", invalid="ignore"):
            distances = np.subtract(values, self.origin, dtype=np.float64, casting="unsafe")
        buckets: Stored = distances.view(np.int64)
        buckets >>= self.shift
        buckets -= self.first
        return buckets
