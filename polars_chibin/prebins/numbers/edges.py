"""From a histogram to pre-bins at the resolution that a method asks for."""

import math
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from polars_chibin.arrays import Indices, Stored, running
from polars_chibin.dtypes import Ordered
from polars_chibin.methods.base import ExactQuantiles, GivenCuts, Quantiles, Resolution, Widths
from polars_chibin.prebins.numbers import grid
from polars_chibin.prebins.numbers.histogram import Histogram, ranks, union


class Edges(NamedTuple):
    """The inner boundaries of pre-bins, as the number of spans before each."""

    places: Indices
    cuts: Sequence[Decimal] | None = None  # None where the roundest will do


class Recount(NamedTuple):
    """The histogram is too coarse to tell: count again on these thresholds."""

    thresholds: Stored


def edges_of(
    histogram: Histogram, resolution: Resolution, domain: Ordered, right_closed: bool
) -> Edges | Recount:
    """Find the pre-bins. They depend on the column's values alone, not on how it was counted."""
    if isinstance(resolution, GivenCuts):
        cuts = domain.cuts(resolution.cuts)
        return _at_cuts(histogram, cuts, domain, right_closed, keep_empty=resolution.keep_empty)
    if isinstance(resolution, Widths):
        cuts = _even_cuts(histogram, resolution.bins, domain, right_closed)
        return _at_cuts(histogram, cuts, domain, right_closed, keep_empty=True)
    assert isinstance(resolution, Quantiles | ExactQuantiles)
    n, bins = len(histogram), resolution.bins
    exact = isinstance(resolution, ExactQuantiles)
    if bins is None or (n <= (1 if exact else bins) and not histogram.mixed.any()):
        places, coarse = np.arange(n), np.empty(0, np.intp)
    elif exact:
        places, coarse = _exact_quantiles(histogram, bins)
    else:
        places, coarse = _round_quantiles(histogram, bins, domain, right_closed)
    if len(coarse):
        return Recount(grid.finer_grid(histogram, np.unique(coarse), domain, right_closed))
    keep = np.zeros(n + 1, dtype=bool)
    keep[places] = True
    keep[0] = keep[n] = False
    if n > 1 and math.inf in (-histogram.low[0], histogram.high[-1]):
        for end in (1, n - 1):  # no finite cut may fit between an infinity and the largest float
            gap = histogram.high[end - 1], histogram.low[end]
            keep[end] &= domain.between(*gap, right_closed) is not None
    return Edges(keep.nonzero()[0])


def _round_quantiles(
    histogram: Histogram, bins: int, domain: Ordered, right_closed: bool
) -> tuple[Indices, Indices]:
    """Take the first grid edge past each quantile, and both sides of a value that fills a share."""
    sums = running(histogram.mass)
    share = sums[-1] / bins
    heavy = (histogram.mass >= share * (1 - grid.SLACK)).nonzero()[0]
    limit = sums[-1] * grid.cell_share(bins)
    # A value that alone fills a cell is an edge itself, and the grid need not close in on it.
    is_common = histogram.mass >= limit * (1 - grid.SLACK)
    common = is_common.nonzero()[0]
    light = running(histogram.mass * ~is_common) if len(common) else sums
    _, places, blocked = grid.descend(histogram, light, (limit, share), domain, right_closed)
    sides = np.concatenate([heavy, heavy + 1])
    allowed = np.zeros(len(sums), dtype=bool)
    allowed[places] = allowed[sides] = allowed[common + right_closed] = allowed[-1] = True
    candidates = allowed.nonzero()[0]
    quantiles = np.arange(1, bins) * (share * (1 - grid.SLACK))
    chosen = candidates[sums[candidates].searchsorted(quantiles)]
    return np.concatenate([chosen, sides]), np.concatenate(
        [blocked, common[histogram.mixed[common]]]
    )


def _exact_quantiles(histogram: Histogram, bins: int) -> tuple[Indices, Indices]:
    """Take the boundary between values that is nearest to each quantile."""
    sums = running(histogram.mass)
    slack = sums[-1] * grid.SLACK
    quantiles = np.arange(1, bins) * (sums[-1] / bins)
    after = sums.searchsorted(quantiles - slack)
    short, over = quantiles - sums[after - 1], sums[after] - quantiles
    inside = (over > slack) & histogram.mixed[after - 1]
    # An end of the column is no boundary, so a quantile in the first or last value goes inwards.
    nearest = (after - (short < over - slack)).clip(1, max(len(histogram) - 1, 1))
    return nearest, after[inside] - 1


def _even_cuts(
    histogram: Histogram, bins: int, domain: Ordered, right_closed: bool
) -> tuple[Decimal, ...]:
    finite = (abs(histogram.low) != math.inf).nonzero()[0]
    if not len(finite):
        return ()
    low, high = domain.restore(histogram.low[finite[0]]), domain.restore(histogram.high[finite[-1]])
    start, width = Fraction(low), (Fraction(high) - Fraction(low)) / bins
    cuts = {domain.nearest(start + i * width, right_closed) for i in range(1, bins)}
    return tuple(sorted(cut for cut in cuts if (cut < high if right_closed else cut > low)))


def _at_cuts(
    histogram: Histogram,
    cuts: Sequence[Decimal],
    domain: Ordered,
    right_closed: bool,
    *,
    keep_empty: bool,
) -> Edges | Recount:
    thresholds = domain.thresholds(cuts, right_closed)
    places = ranks(histogram.high, thresholds)
    if histogram.straddled(thresholds, places).any():
        return Recount(union([thresholds, histogram.high]))
    if keep_empty:
        return Edges(places, cuts)
    useful = (np.diff(places, prepend=0) > 0) & (places < len(histogram))
    return Edges(places[useful], [cut for cut, keep in zip(cuts, useful, strict=True) if keep])
