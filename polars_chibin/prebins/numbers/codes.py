"""Spotting numbers that stand for something else, such as -9 for "no record"."""

import re
from itertools import takewhile
from typing import Any

import numpy as np

from polars_chibin.dtypes import Ordered
from polars_chibin.prebins.base import Sample
from polars_chibin.prebins.numbers.histogram import Histogram

_CODE = re.compile(r"-\d|-?9+\d(\.9+)?")  # -1 to -9, 98, -999, -999.9
_MOST_CODES = 9  # at one end
_FEWEST_ROWS = 5  # fewer may be ordinary values in a thin tail
_MANY_VALUES = 50  # among so many, a single negative one is no part of a scale


def likely_codes(histogram: Histogram, domain: Ordered, sample: Sample) -> tuple[Any, ...]:
    """List the values at either end that are spelled like codes and lie apart from the rest."""
    if not domain.dtype.is_numeric():
        return ()
    low, high, n = histogram.low, histogram.high, len(histogram)

    def is_code(span: int) -> bool:
        if low[span] != high[span] or not _CODE.fullmatch(domain.show(domain.restore(low[span]))):
            return False
        rows = sample.target.rows(sample.arrange(histogram.sums[..., [span]]))
        return bool(rows.sum() >= _FEWEST_ROWS)

    first = [*takewhile(lambda span: low[span] < 0 and is_code(span), range(n)[:_MOST_CODES])]
    last = [*takewhile(lambda span: low[span] > 0 and is_code(span), range(n)[::-1][:_MOST_CODES])]
    start, stop = len(first), n - len(last)
    if stop - start < 3 or not (first or last):
        return ()
    least, greatest = float(low[start]), float(high[stop - 1])
    far = (greatest - least) / 2
    codes = [span for span in reversed(last) if float(low[span]) - greatest > far]
    if first:
        gap = least - float(high[start - 1])
        step = np.median(np.diff(low[start:stop][:10].astype(float)))
        stands_out = gap > 1.5 * step or (start == 1 and n > _MANY_VALUES)
        codes += first if gap > far or (least >= 0 and stands_out) else []
    values = (domain.restore(low[span]) for span in sorted(codes))
    return tuple(int(value) if value == int(value) else float(value) for value in values)
