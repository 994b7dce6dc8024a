"""The merges that make a rate follow a trend, by pooling adjacent violators."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import count, groupby, pairwise
from typing import NamedTuple

import numpy as np

from polars_chibin.arrays import Floats, running
from polars_chibin.methods.base import Table, pool
from polars_chibin.methods.chain import Chain
from polars_chibin.methods.limits import Trend
from polars_chibin.targets.base import Target
from polars_chibin.targets.evidence import quotient

# Turns to try for a peak or a valley. Trying each of many more would take quadratic time.
_MAX_TURNS = 256
# A stretch fitted to noise gains a deviance of about 1 + ln(bins). A turn must gain this many times
# that, which flat and monotone rates seldom do.
_TURN_COST = 4.5
_SHAPES = {(1,): "ascending", (-1,): "descending", (1, -1): "peak", (-1, 1): "valley"}


class Way(NamedTuple):
    """A way to follow a trend."""

    kept: list[int]  # the boundaries that stay
    dropped: Callable[[], list[int]]  # the others as they go; only the best way is asked for them


def ways(target: Target, sums: Floats, trend: Trend | None) -> Iterator[Way]:
    """List the ways to follow `trend`."""
    n = sums.shape[1]
    if trend is None:
        yield Way([*range(1, n)], list)
        return
    above, below = target.rate_terms(sums)
    rates, upside_down = np.array([above, below]), np.array([-above, below])
    if trend == "auto":
        yield from _clear_shape(target, sums, [rates, upside_down])
    if trend in ("ascending", "monotonic"):
        yield _rising(rates, target.tolerance).way(n)
    if trend in ("descending", "monotonic"):
        yield _rising(upside_down, target.tolerance).way(n)
    if trend in ("peak", "valley"):
        yield from _peaks(rates if trend == "peak" else upside_down, target.tolerance)


def trend_of(target: Target, sums: Floats) -> str | None:
    """Name the shape that the rates of regular bins follow."""
    steps = np.diff(target.rate(sums[:, target.size(sums) > 0]))
    signs = tuple(sign for sign, _ in groupby(np.sign(steps[abs(steps) > target.tolerance])))
    return _SHAPES.get(signs, "mixed") if signs else None


def shown_trend(table: Table, boundaries: Iterable[int]) -> Trend:
    """Name what `"auto"` came to, from the boundaries that it led to."""
    shape = trend_of(table.target, pool(table.sums, boundaries))
    return "peak" if shape == "peak" else "valley" if shape == "valley" else "monotonic"


def first_tie(target: Target, chain: Chain) -> int | None:
    """Find a boundary between two bins of one rate."""
    starts = chain.starts()
    rates = [quotient(*target.rate_terms(chain.sums[start])) for start in starts]
    steps = zip(starts[1:], pairwise(rates), strict=True)
    return next((start for start, (a, b) in steps if abs(a - b) <= target.tolerance), None)


class _Rising(NamedTuple):
    """The boundaries to drop for a rising rate. Each prefix of the bins is solved on the way."""

    dropped: list[int]
    done: list[int]  # how many of them go for each prefix
    starts: list[int]  # where each prefix's last bin then starts

    def way(self, bins: int) -> Way:
        """Solve the first `bins`."""
        kept, stop = [], bins
        while stop and (stop := self.starts[stop - 1]):
            kept.append(stop)
        return Way(kept[::-1], lambda: self.dropped[: self.done[bins]])


def _rising(rates: Floats, tolerance: float) -> _Rising:
    """Pool adjacent violators.

    `rates` has a row of numerators and one of denominators.
    """
    kept: list[tuple[int, float, float, float]] = []  # a bin's start and terms, and the rate before
    dropped, done, starts, last = [], [0], [], -math.inf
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
        starts.append(start)
    return _Rising(dropped, done, starts)


class _Peak:
    """A rate that rises up to some turn, and falls from there."""

    def __init__(self, rates: Floats, tolerance: float) -> None:
        self.rates, self.n = rates, rates.shape[1]
        self.left, self.right = _rising(rates, tolerance), _rising(rates[:, ::-1], tolerance)

    def way(self, turn: int) -> Way:
        n, left, right = self.n, self.left.way(turn), self.right.way(self.n - turn)
        middle = [turn] if 0 < turn < n else []
        kept = [*left.kept, *middle, *(n - each for each in reversed(right.kept))]
        return Way(kept, lambda: left.dropped() + [n - each for each in right.dropped()])

    def squares(self) -> Floats:
        """Say for each turn how well the bins fit: their sum of squared rates, by weight."""
        sides = []
        for rates, rising in ((self.rates, self.left), (self.rates[:, ::-1], self.right)):
            before = running(rates)
            above, below = before[:, 1:] - before[:, rising.starts]
            squares = [0.0]
            for start, last in zip(rising.starts, quotient(above**2, below).tolist(), strict=True):
                squares.append(squares[start] + last)
            sides.append(squares)
        return np.add(sides[0], sides[1][::-1])


def _peaks(rates: Floats, tolerance: float) -> Iterator[Way]:
    peak, n, seen = _Peak(rates, tolerance), rates.shape[1], set()
    for turn in np.linspace(n, 0, min(n, _MAX_TURNS) + 1).round().astype(int).tolist():
        way = peak.way(turn)
        if (key := tuple(way.kept)) not in seen:
            seen.add(key)
            yield way


def _clear_shape(target: Target, sums: Floats, both_ways: list[Floats]) -> Iterator[Way]:
    """Follow the best peak or valley if it clearly beats the best monotone trend, or else that."""
    shapes, n = [_Peak(rates, target.tolerance) for rates in both_ways], sums.shape[1]
    squares = np.array([shape.squares() for shape in shapes])
    squares = (squares / (squares.max() or 1)).round(12)

    def deviance(way: Way) -> float:
        return target.deviance(pool(sums, way.kept))

    side, turn = divmod(int(squares.argmax()), n + 1)
    turning, monotone = shapes[side].way(turn), [shape.way(n) for shape in shapes]
    added = deviance(turning) - deviance(monotone[int(squares[:, n].argmax())])
    yield from [turning] if added > _TURN_COST * (1 + math.log(n)) else monotone
