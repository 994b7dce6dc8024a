"""ChiMerge and optimal bins as docs/methods.md states them: slowly, and with none of our code.

A bin is a list of rows, or for classes a tuple of counts. A *kind* says what the rules mean for it.
"""

import math
from fractions import Fraction
from itertools import combinations, groupby, pairwise

import numpy as np
from scipy.stats import chi2


class Counts:
    """Bins that are tuples of whole class counts, in exact arithmetic."""

    size = staticmethod(sum)

    def __init__(self, bins, statistic="pearson", others=()):
        self.totals, self.name = np.sum([*bins, *others], axis=0), statistic
        self.freedom, self.has_rate = len(self.totals) - 1, len(self.totals) == 2

    def join(self, left, right):
        return tuple(a + b for a, b in zip(left, right, strict=True))

    def scarcest(self, counts):
        return min(counts) if self.has_rate else math.inf

    def rate(self, counts):
        return Fraction(counts[1], sum(counts))

    def statistic(self, left, right):
        total, statistic = sum(left) + sum(right), Fraction(0)
        for row in (left, right):
            for observed, *column in zip(row, left, right, strict=True):
                expected = Fraction(sum(row) * sum(column), total)
                gap = abs(observed - expected)
                if self.name == "yates" and len(row) == 2:
                    gap = max(gap - Fraction(1, 2), 0)
                below = max(expected, Fraction(1, 2)) if self.name == "kerber" else expected
                statistic += gap**2 / below if below else 0
        return statistic

    def gain(self, counts):
        goods, bads = np.divide(counts, self.totals)
        added = 0 if min(counts) else 1 / self.totals.min()
        return (goods - bads) * math.log((goods + added) / (bads + added))


def follows(rates, trend):
    steps = ("+" if a < b else "-" if a > b else "=" for a, b in pairwise(rates))
    shapes = {"ascending": ["+"], "descending": ["-"], "monotonic": ["+", "-"]}
    shapes |= {"peak": ["+", "-", "+-"], "valley": ["+", "-", "-+"]}
    return trend is None or "".join(sign for sign, _ in groupby(steps)) in ["", *shapes[trend]]


def is_allowed_split(kind, bins, method, *, ordered=True):
    """Tell whether these are two or more bins that meet every limit of ChiMerge or Optimal."""
    tested = method.alpha is not None and len(bins) > getattr(method, "min_bins", 1)
    critical = chi2.ppf(1 - method.alpha, kind.freedom) if tested else -1
    return (
        1 < len(bins) <= (method.max_bins or math.inf)
        and not any(lacks(each) for lacks in _floors(kind, bins, method) for each in bins)
        and (not (kind.has_rate and ordered) or follows(map(kind.rate, bins), method.trend))
        and all(kind.statistic(*pair) > critical for pair in pairwise(bins))
    )


def best_gain(kind, bins, method):
    """Try every set of boundaries."""
    choices = (c for size in range(len(bins)) for c in combinations(range(1, len(bins)), size))
    tables = ([_all(kind, bins[a:b]) for a, b in pairwise([0, *c, len(bins)])] for c in choices)
    allowed = (t for t in tables if len(t) == 1 or is_allowed_split(kind, t, method))
    return max(sum(map(kind.gain, table)) for table in allowed)


def chimerge(kind, bins, method, *, ordered=True):
    bins, floors = list(bins), _floors(kind, bins, method)
    for lacks in floors:
        while len(bins) > 1 and lacks(bins[0]):
            _merge(kind, bins, 0)
        while len(bins) > 1 and lacks(bins[-1]):
            _merge(kind, bins, len(bins) - 2)
    trend = method.trend if kind.has_rate and ordered else None
    ways = [_finish(kind, way, method, floors, trend) for way in _ways(kind, bins, trend)]
    return ways[0] if trend is None else max(ways, key=lambda w: round(sum(map(kind.gain, w)), 12))


def _floors(kind, bins, method):
    least = Fraction(str(method.min_bin_size)) * sum(map(kind.size, bins))
    return [lambda b: kind.size(b) < least, lambda b: kind.scarcest(b) < method.min_class_count]


def _ways(kind, bins, trend):
    signs = {"ascending": [1], "descending": [-1], "monotonic": [1, -1]}
    if trend is None:
        return [bins]
    if trend in signs:
        return [_pooled(kind, bins, sign) for sign in signs[trend]]
    sign = 1 if trend == "peak" else -1
    turns = range(len(bins), -1, -1)
    return [_pooled(kind, bins[:turn], sign) + _pooled(kind, bins[turn:], -sign) for turn in turns]


def _pooled(kind, bins, sign):
    bins = list(bins)
    while wrong := [
        i for i, (a, b) in enumerate(pairwise(bins)) if sign * kind.rate(a) >= sign * kind.rate(b)
    ]:
        _merge(kind, bins, wrong[-1])
    return bins


def _finish(kind, bins, method, floors, trend):
    for lacks in floors:
        while len(bins) > 1 and (small := [i for i, each in enumerate(bins) if lacks(each)]):
            i = min(small, key=lambda i: kind.size(bins[i]))
            pairs = [left for left in (i - 1, i) if 0 <= left < len(bins) - 1]
            _merge(kind, bins, min(pairs, key=lambda j: kind.statistic(*bins[j : j + 2])))
    critical = -1 if method.alpha is None else chi2.ppf(1 - method.alpha, kind.freedom)
    while len(bins) > 1:
        scores = [kind.statistic(*pair) for pair in pairwise(bins)]
        alike = min(scores) <= critical and len(bins) > getattr(method, "min_bins", 1)
        ties = [
            i for i, (a, b) in enumerate(pairwise(bins)) if trend and kind.rate(a) == kind.rate(b)
        ]
        if alike or len(bins) > (method.max_bins or math.inf):
            _merge(kind, bins, scores.index(min(scores)))
        elif ties:
            _merge(kind, bins, ties[0])
        else:
            break
    return bins


def _merge(kind, bins, left):
    bins[left : left + 2] = [kind.join(*bins[left : left + 2])]


def _all(kind, bins):
    return bins[0] if len(bins) == 1 else kind.join(bins[0], _all(kind, bins[1:]))
