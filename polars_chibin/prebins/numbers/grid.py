"""The grid of round numbers from which pre-bin edges are picked.

The line is cut at 0 and at a power of ten on either side. A cell that holds too many rows, and more
than one value, is cut in ten (time: into days, hours, minutes), and so on down. The grid is thus a
function of the values alone, and the grids of different samples nest.

Take 1,000 incomes from 8,000 to 90,000, and let a cell hold 5 rows:

    cut at -100,000, 0 and 100,000      (0, 100,000] has 1,000 rows, so it is cut in ten
    cut at 10,000, 20,000, ...          (80,000, 90,000] has 4 rows, and stays
                                        (30,000, 40,000] has 310, so it is cut in ten
    cut at 31,000, 32,000, ...          (35,000, 36,000] has 33, so it is cut in ten
    cut at 35,100, 35,200, ...          each has about 3, and stays

If the median is 35,172, the edge of its pre-bin is the next cut, 35,200.
"""

import math
from fractions import Fraction
from itertools import takewhile

import numpy as np

from polars_chibin.arrays import Floats, Indices, Stored, running
from polars_chibin.dtypes import Ordered
from polars_chibin.prebins.numbers.histogram import Histogram, ranks, union

# Sums of weights that differ by less than this, relatively, are equal.
SLACK = 1e-10
# A counting grid is this much finer than the pre-bins need, so that other rows fit it too.
_MARGIN = 0.6
_FOUR_DIGITS = 1000  # the least number of steps at which an edge has four significant digits
# A recount adds about this many cells in all, within these bounds for each span that it divides.
_NEW_CELLS, _FEWEST_PARTS, _MOST_PARTS = 50_000, 20, 5000


def cell_share(prebins: int) -> float:
    """Give the most that a cell may hold, as a share of the rows: half a pre-bin, or 0.5%."""
    return 0.5 / max(prebins, 100)


def descend(
    histogram: Histogram,
    sums: Floats,
    limits: tuple[float, float],
    domain: Ordered,
    right_closed: bool,
) -> tuple[Stored, Indices, Indices]:
    """Build the grid: its thresholds, their places among the spans, and the spans in its way.

    `sums` is the weight before each span. A cell may hold the first of `limits`, or the second once
    its edges have four significant digits.
    """
    low, high, mixed = histogram.low, histogram.high, histogram.mixed.any()
    steps = domain.steps(_magnitude(histogram, limits[0]))
    most, most_if_fine = (limit * (1 + SLACK) for limit in limits)
    step, parts, factors = next(steps), 2, np.array([-1, 0, 1])
    found, blocked = [], []
    while True:
        thresholds = domain.multiples(factors, step, right_closed)
        places = ranks(high, thresholds)
        found.append((thresholds, places))
        before = sums[places]
        mass = before[1:] - before[:-1]
        mass[parts :: parts + 1] = 0  # from the end of one divided cell to the start of the next
        if mixed and (straddled := histogram.straddled(thresholds, places)).any():
            blocked.append(places[straddled])
            mass[straddled[:-1] | straddled[1:]] = 0
        heavy = (mass > most).nonzero()[0]
        heavy = heavy[low[places[heavy]] < high[places[heavy + 1] - 1]]
        if max(-factors[0], factors[-1]) >= _FOUR_DIGITS:
            heavy = heavy[(abs(factors[heavy]) < _FOUR_DIGITS) | (mass[heavy] > most_if_fine)]
        if not len(heavy) or (finer := next(steps, None)) is None:
            break
        cells = factors[heavy]
        if max(-cells[0], cells[-1]) > 10**16:  # a few more digits would overflow
            cells = cells.astype(object)
        parts, step = int(step // finer), finer
        factors = np.add.outer(cells * parts, np.arange(parts + 1)).ravel()
    all_thresholds, all_places = map(np.concatenate, zip(*found, strict=True))
    return all_thresholds, all_places, np.concatenate([np.empty(0, np.intp), *blocked])


def counting_grid(sample: Histogram, prebins: int, domain: Ordered, right_closed: bool) -> Stored:
    """Make thresholds on which rows like `sample` can be counted finely enough for `prebins`."""
    sums = running(sample.mass)
    limit = sums[-1] * _MARGIN * cell_share(prebins)
    thresholds = descend(sample, sums, (limit, limit), domain, right_closed)[0]
    common = sample.high[sample.mass >= limit]
    return union([thresholds, common, domain.before(common), _infinite_ends(domain)])


def finer_grid(histogram: Histogram, spans: Indices, domain: Ordered, right_closed: bool) -> Stored:
    """Make thresholds that keep all of a histogram's boundaries and divide some of its spans."""
    parts = [histogram.high, _infinite_ends(domain)]
    most = min(max(_NEW_CELLS // len(spans), _FEWEST_PARTS), _MOST_PARTS)
    for low, high in zip(
        histogram.low[spans].tolist(), histogram.high[spans].tolist(), strict=True
    ):
        if math.inf in (-low, high):
            continue
        start, stop = Fraction(low), Fraction(high)
        steps = domain.steps(max(-low, high))
        step = next(steps)
        for finer in steps:
            if stop - start > most * finer:
                break
            step = finer
        first, last = start // step, stop // step + 1
        wide = max(-first, last) >= 2**63
        factors = np.array(range(first, last + 1), dtype=object if wide else np.int64)
        parts.append(domain.multiples(factors, step, right_closed))
        # Even steps alone would take a pass for every few digits that a span reaches over.
        if 0 < (nearest := max(start, -stop)) < step:
            for power in takewhile(nearest.__lt__, steps):
                parts.append(domain.multiples(np.array([-1, 1]), power, right_closed))
    return union(parts)


def _infinite_ends(domain: Ordered) -> Stored:
    """Give thresholds that keep infinities apart from finite values."""
    if domain.bounds[1] != math.inf:
        return np.empty(0)
    return np.append(domain.before(np.array([math.inf])), -math.inf)


def _magnitude(histogram: Histogram, tail: float) -> float:
    """Find how far from 0 the finite values reach, but for `tail` weight at either end."""
    sums, last = running(histogram.mass), len(histogram) - 1
    start, stop = (min(max(at - 1, 0), last) for at in sums.searchsorted([tail, sums[-1] - tail]))
    ends = [histogram.low[start], histogram.high[stop]]
    if math.inf in map(abs, ends):
        values = np.concatenate([histogram.low, histogram.high])
        ends = [0, *values[np.isfinite(values)]]
    return max(map(abs, ends))  # type: ignore[no-any-return]
