"""ChiMerge (Kerber 1992), with the limits of credit scoring."""

from __future__ import annotations

import heapq
import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from polars_chibin.errors import require_choice
from polars_chibin.methods import checks
from polars_chibin.methods.base import Choice, Prebins, Table, pool
from polars_chibin.methods.chain import Chain, Merge, replay
from polars_chibin.methods.limits import Floor, Limited, Limits, Trend
from polars_chibin.methods.trend import Way, first_tie, ways
from polars_chibin.notes import Note
from polars_chibin.targets.base import Target, Test
from polars_chibin.targets.chi_square import STATISTICS, StatisticName

_ORDER = ["trend", "min_bin_size", "min_class_count", "alpha", "max_bins"]


@dataclass(frozen=True)
class ChiMerge(Limited):
    """Merge the most alike neighbours until every limit holds.

    The limits speak of the regular bins; special and missing bins come on top. They are enforced in
    this order, which keeps the most IV: the size and class count of the two end bins, the trend,
    those of the other bins, then significance and the cap.

    Parameters
    ----------
    max_bins
        The most bins; `None` for no cap.
    min_bins
        Where the significance test stops merging. The other limits override it.
    alpha
        Neighbours must differ at this level of significance; `None` for no test.
    min_bin_size
        The least share of the regular rows in a bin.
    min_class_count
        The fewest goods, and the fewest bads, in a bin; of a Poisson target, the fewest events.
    trend
        The shape that the bad rate, or the mean, strictly follows. `"monotonic"` is whichever of
        ascending and descending gains more. `"auto"` is that too, unless the rows clearly show a
        peak or a valley. Unordered categories and many classes ignore it.
    prebins
        A number of near-equal-frequency starting bins, a list of cuts, or `None` to start from
        every distinct value.
    statistic
        `"pearson"`, `"yates"` (with the continuity correction of a 2x2 table) or `"kerber"` (with
        at least 0.5 expected in each denominator).

    Examples
    --------
    >>> loans = cb.datasets.loans(20_000)
    >>> bins = loans.chibin.fit("age", target="bad", method=cb.ChiMerge(max_bins=3))
    >>> len(bins["age"].cuts)
    2
    """

    max_bins: int | None = 5
    min_bins: int = 1
    alpha: float | None = 0.05
    min_bin_size: float = 0.01
    min_class_count: int = 1
    trend: Trend | None = "monotonic"
    prebins: Prebins = 100
    statistic: StatisticName = "pearson"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole_number(self, "min_bins", 1, self.max_bins or math.inf)
        checks.prebins(self)
        require_choice("statistic", self.statistic, STATISTICS)

    def check_target(self, target: Target) -> None:
        if self.statistic != "pearson" and target.noun != "classes":
            raise ValueError(f"statistic={self.statistic!r} is for classes, not for {target.noun}")

    def choose(self, table: Table) -> Choice:
        limits, make_test = Limits.of(self, table), partial(table.target.test, self.statistic)
        (edges, filling), test = _fill_ends(table, limits), make_test()
        inner = replace(table, sums=pool(table.sums, edges[1:]))
        runs = [
            self._finish(way, inner, limits, test)
            for way in ways(table.target, inner.sums, limits.trend)
        ]
        best = runs[0] if len(runs) == 1 else _highest_gain(inner, runs)
        merges = filling + [(edges[i], "trend") for i in best.way.dropped()]
        merges += [(edges[i], option) for i, option in best.merges]

        def last_limit(run: _Run) -> str | None:
            if not run.merges and len(run.way.kept) < len(inner) - 1:
                return "trend"
            return next((option for _, option in reversed(run.merges or filling)), None)

        # Where no way leaves a split, the one that came furthest names the limit in its way.
        last = max(filter(None, map(last_limit, runs)), key=_ORDER.index, default="alpha")
        return Choice(
            [edges[i] for i in best.boundaries],
            history=partial(replay, table, merges, make_test),
            binding=frozenset(option for _, option in merges),
            why_one_bin=Note("no_split_meets", options={last: getattr(self, last)}),
        )

    def _finish(self, way: Way, table: Table, limits: Limits, test: Test) -> _Run:
        """Enforce the limits that come after the trend."""
        if not way.kept:
            return _Run(way, [], [])
        chain, turns = Chain(table.bins(way.kept)), limits.trend in ("peak", "valley", "auto")
        while True:
            for floor in limits.floors:
                _merge_small(chain, table.target, test, floor)
            self._merge_alike(chain, test, limits)
            bins = chain.bins()
            # A merge across a turn can leave two neighbours with one rate, and one that brings in a
            # heavy row can leave fewer effective rows than there were.
            if turns and (tie := first_tie(table.target, chain)):
                chain.merge(tie, "trend")
            elif len(bins) == 1 or not any(f.lacks(b) for f in limits.floors for b in bins):
                break
        merges = [(way.kept[i - 1], option) for i, option in chain.merges]
        return _Run(way, [way.kept[i - 1] for i in chain.starts()[1:]], merges)

    def _merge_alike(self, chain: Chain, test: Test, limits: Limits) -> None:
        """Run Kerber's loop: merge the pair with the lowest statistic, and repeat."""
        counts = range(len(chain), 1, -1)
        for bins, (chi2, boundary) in zip(counts, chain.weakest(test), strict=False):
            if limits.critical is not None and chi2 <= limits.critical and bins > self.min_bins:
                chain.merge(boundary, "alpha")
            elif bins > limits.max_bins:
                chain.merge(boundary, "max_bins")
            else:
                break


class _Run(NamedTuple):
    """A way to follow the trend, the boundaries that the later limits leave, and their merges."""

    way: Way
    boundaries: list[int]
    merges: list[Merge]


def _fill_ends(table: Table, limits: Limits) -> tuple[list[int], list[Merge]]:
    """Grow the end bins until they hold enough, as any answer must. Give where bins then start."""
    n, reasons = len(table), dict[int, str]()
    ends = np.array([table.sums, table.sums[:, ::-1]]).cumsum(axis=2).swapaxes(0, 1)
    for floor in limits.floors:
        # How many pre-bins at each end are together still too few.
        short = np.zeros((2, n), dtype=bool)
        short[:, :-1] = floor.lacks(ends[..., :-1])
        first, last = short.argmin(axis=1).tolist()
        for boundary in (*range(1, first + 1), *range(n - 1, n - 1 - last, -1)):
            reasons.setdefault(boundary, floor.option)
    return [start for start in range(n) if start not in reasons], [*reasons.items()]


def _highest_gain(table: Table, runs: list[_Run]) -> _Run:
    """Pick the first of the best runs. Rounding decides nothing."""
    bins = np.hstack([pool(table.sums, run.boundaries) for run in runs])
    starts = [0, *accumulate(len(run.boundaries) + 1 for run in runs[:-1])]
    return runs[int(np.add.reduceat(table.target.gain(bins), starts).round(13).argmax())]


def _merge_small(chain: Chain, target: Target, test: Test, floor: Floor) -> None:
    """Join each bin that is under the floor, smallest first, to its more alike neighbour."""
    sums = chain.sums
    heap = [(target.size(sums[i]), i, sums[i]) for i in chain.starts() if floor.lacks(sums[i])]
    heapq.heapify(heap)
    while heap and len(chain) > 1:
        _, start, small = heapq.heappop(heap)
        if sums[start] is not small:
            continue  # the bin has been merged since this entry was made
        boundary = min(chain.sides(start), key=lambda side: test(*chain.pair(side)))
        start = chain.merge(boundary, floor.option)
        if floor.lacks(sums[start]):
            heapq.heappush(heap, (target.size(sums[start]), start, sums[start]))
