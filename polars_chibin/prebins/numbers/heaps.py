"""Edges beside round numbers on which rows are heaped.

Amounts that are heaped on 15,000 may be cut there, but nobody would cut them at 14,990. So such a
heap shares its pre-bin with the values just below it. The exception is where those clearly differ
from it, as when a policy starts at 15,000. Then the cut is 14,999.
"""

from decimal import Decimal

import numpy as np

from polars_chibin.arrays import Indices, running
from polars_chibin.dtypes import Ordered
from polars_chibin.dtypes.decimals import EXACT
from polars_chibin.methods.base import Table, pool
from polars_chibin.prebins.base import Sample
from polars_chibin.prebins.numbers.grid import SLACK
from polars_chibin.prebins.numbers.histogram import Histogram, union
from polars_chibin.targets.chi_square import tail

_ROUND_DIGITS = (2, 3)  # as in 15,000 and 12,500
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
    others = np.array([*{*heaps.tolist()} - {*missed}], dtype=np.intp)
    fixed = np.zeros(len(sums), dtype=bool)
    fixed[heaps + right_closed] = fixed[others] = fixed[others + 1] = True
    reach, before = share * (0.5 + SLACK), sums[places][:, None]
    near = (before >= sums[missed] - reach) & (before <= sums[np.add(missed, 1)] + reach)
    kept = places[fixed[places] | ~near.any(axis=1)]
    if not (target := sample.target).supervised:
        return kept, {}
    misses = np.add(missed, not right_closed)
    edges = union([kept, misses])
    pooled, test = sample.arrange(pool(histogram.sums, edges)), target.test()
    prebin = Table(target, pooled, pooled[:, :0]).bins()
    cuts = {
        place: _beside(histogram, place, domain, right_closed)
        for place, i in zip(misses.tolist(), edges.searchsorted(misses), strict=True)
        if tail(test(prebin[i], prebin[i + 1]), target.freedom) < _ALPHA
    }
    return (union([kept, np.array([*cuts])]) if cuts else kept), cuts


def _just_missed(
    histogram: Histogram, heaps: Indices, domain: Ordered, right_closed: bool
) -> list[int]:
    """Find the round heaps whose neighbour is so near that a cut between them needs more digits."""
    neighbours = (heaps + (-1 if right_closed else 1)).clip(0, len(histogram) - 1)
    values = histogram.low[heaps].tolist()
    nearest = (histogram.high if right_closed else histogram.low)[neighbours].tolist()
    return [
        heap
        for heap, value, other in zip(heaps.tolist(), values, nearest, strict=True)
        if any(
            0 < abs(value - other) * 10**digits < abs(value)
            and _has_digits(domain.restore(value), digits)
            for digits in _ROUND_DIGITS
        )
    ]


def _has_digits(value: Decimal, most: int) -> bool:
    return len(EXACT.normalize(value).as_tuple().digits) <= most


def _beside(histogram: Histogram, place: int, domain: Ordered, right_closed: bool) -> Decimal:
    """Cut 1 away from the heap, if that parts it from its neighbour."""
    low, high = histogram.high[place - 1], histogram.low[place]
    cut = EXACT.add(domain.restore(high if right_closed else low), -1 if right_closed else 1)
    if low <= domain.threshold(cut, right_closed) < high:
        return cut
    return domain.between(low, high, right_closed)  # type: ignore[return-value]
