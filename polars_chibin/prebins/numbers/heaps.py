"""Edges beside round numbers on which rows are heaped.

Amounts that are heaped on 15,000 may be cut there, but nobody would cut them at 14,990. So such a
heap shares its pre-bin with the values just below it. The exception is where those clearly differ
from it, as when a policy starts at 15,000. Then the cut is 14,999.
"""

from decimal import Decimal

import numpy as np

from polars_chibin.arrays import Indices, running
from polars_chibin.dtypes import Ordered
from polars_chibin.dtypes.decimals import EXACT, digits
from polars_chibin.methods.base import pool
from polars_chibin.prebins.base import Sample
from polars_chibin.prebins.numbers.grid import SLACK
from polars_chibin.prebins.numbers.histogram import Histogram
from polars_chibin.targets.chi_square import tail

_NEAR = 0.99  # a value just misses another if it is more than this share of it
_ALPHA = 0.001  # strict, as a column may have dozens of heaps
_MOST_SHARES = 100  # finer pre-bins would leave too few rows beside a heap to test


def without_near_misses(
    histogram: Histogram,
    places: Indices,
    prebins: int,
    domain: Ordered,
    right_closed: bool,
    sample: Sample,
) -> tuple[Indices, dict[int, Decimal]]:
    """Clear the edges around each round heap. Give the cuts of the edges that have to stay."""
    if domain.dtype.is_temporal() or (len(histogram) <= prebins and not histogram.mixed.any()):
        return places, {}
    sums = running(histogram.mass)
    share = sums[-1] / min(prebins, _MOST_SHARES)
    heaps = np.flatnonzero(histogram.mass >= share * (1 - SLACK))
    if not len(heaps) or not (missed := _just_missed(histogram, heaps, domain, right_closed)):
        return places, {}
    others = heaps[~np.isin(heaps, missed)]
    fixed = np.isin(places, np.concatenate([heaps + right_closed, others, others + 1]))
    reach, before = share * (0.5 + SLACK), sums[places][:, None]
    near = (before >= sums[missed] - reach) & (before <= sums[np.add(missed, 1)] + reach)
    kept, cuts = places[fixed | ~near.any(axis=1)], {}
    ends = np.concatenate([[0], kept, [len(histogram)]])
    for heap in missed:
        place, after = heap + (not right_closed), ends.searchsorted(heap, "right")
        start, stop = ends[after - 1], ends[after]
        if start < place < stop:
            sides = sample.arrange(pool(histogram.sums[..., start:stop], [place - start]))
            target = sample.target
            if target.supervised and tail(target.deviance(sides), target.freedom) < _ALPHA:
                cuts[place] = _beside(histogram, place, domain, right_closed)
    return np.union1d(kept, np.array([*cuts], dtype=np.intp)), cuts


def _just_missed(
    histogram: Histogram, heaps: Indices, domain: Ordered, right_closed: bool
) -> list[int]:
    """Find the heaps that only a longer number, which just misses them, could cut off."""
    places = heaps + (not right_closed)
    places = places[(places > 0) & (places < len(histogram))]
    below, above = histogram.high[places - 1], histogram.low[places]
    low, high = below.astype(float), above.astype(float)
    near = np.where(low > 0, low > high * _NEAR, high < low * _NEAR)
    return [
        int(place) - (not right_closed)
        for place, *gap in zip(places[near], below[near], above[near], strict=True)
        if digits(domain.between(gap[0], gap[1], right_closed) or Decimal(0))
        > digits(domain.restore(gap[right_closed]))
    ]


def _beside(histogram: Histogram, place: int, domain: Ordered, right_closed: bool) -> Decimal:
    """Cut 1 away from the heap, if that parts it from its neighbour."""
    low, high = histogram.high[place - 1], histogram.low[place]
    cut = EXACT.add(domain.restore(high if right_closed else low), -1 if right_closed else 1)
    if low <= domain.threshold(cut, right_closed) < high:
        return cut
    return domain.between(low, high, right_closed)  # type: ignore[return-value]
