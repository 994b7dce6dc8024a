"""The merges that make a rate follow a trend, by pooling adjacent violators."""

import math
from collections.abc import Iterator
from itertools import count, groupby, pairwise

import numpy as np

from polars_chibin.arrays import Floats
from polars_chibin.methods.chain import Chain
from polars_chibin.methods.limits import Trend
from polars_chibin.targets.base import Target
from polars_chibin.targets.evidence import quotient

# Turns to try for a peak or a valley. Trying each of many more would take quadratic time.
_MAX_TURNS = 256
_SHAPES = {(1,): "ascending", (-1,): "descending", (1, -1): "peak", (-1, 1): "valley"}


def violations(target: Target, sums: Floats, trend: Trend | None) -> Iterator[list[int]]:
    """List, for each way to follow `trend`, the boundaries that must go, in order."""
    if trend is None:
        yield []
        return
    above, below = target.rate_terms(sums)
    rates, upside_down = np.array([above, below]), np.array([-above, below])
    if trend in ("ascending", "monotonic"):
        yield _rising(rates, target.tolerance)[0]
    if trend in ("descending", "monotonic"):
        yield _rising(upside_down, target.tolerance)[0]
    if trend in ("peak", "valley"):
        yield from _peaks(rates if trend == "peak" else upside_down, target.tolerance)


def trend_of(target: Target, sums: Floats) -> str | None:
    """Name the shape that the rates of regular bins follow."""
    steps = np.diff(target.rate(sums[:, target.size(sums) > 0]))
    signs = tuple(sign for sign, _ in groupby(np.sign(steps[abs(steps) > target.tolerance])))
    return _SHAPES.get(signs, "mixed") if signs else None


def first_tie(target: Target, chain: Chain) -> int | None:
    """Find a boundary between two bins of one rate."""
    starts = chain.starts()
    rates = [quotient(*target.rate_terms(chain.sums[start])) for start in starts]
    steps = zip(starts[1:], pairwise(rates), strict=True)
    return next((start for start, (a, b) in steps if abs(a - b) <= target.tolerance), None)


def _rising(rates: Floats, tolerance: float) -> tuple[list[int], list[int]]:
    """List the boundaries to drop for a rising rate, and how many go for each prefix.

    `rates` has a row of numerators and one of denominators.
    """
    kept: list[tuple[int, float, float, float]] = []  # a bin's start and terms, and the rate before
    dropped, done, last = [], [0], -math.inf
    for start, above, below in zip(count(), *rates.tolist()):
        # A bin without exposure has no rate, so it fits no trend by itself.
        while kept and (not below or last >= above / below - tolerance):
            dropped.append(start)
            start, more_above, more_below, last = kept.pop()
            above += more_above
            below += more_below
        kept.append((start, above, below, last))
        last = above / below if below else math.inf
        done.append(len(dropped))
    return dropped, done


def _peaks(rates: Floats, tolerance: float) -> Iterator[list[int]]:
    n = rates.shape[1]
    left, left_done = _rising(rates, tolerance)
    mirrored, right_done = _rising(rates[:, ::-1], tolerance)
    right = [n - boundary for boundary in mirrored]
    seen = set()
    for turn in np.linspace(n, 0, min(n, _MAX_TURNS) + 1).round().astype(int).tolist():
        dropped = left[: left_done[turn]] + right[: right_done[n - turn]]
        key = frozenset(range(n)).difference(dropped)
        if key not in seen:
            seen.add(key)
            yield dropped
