"""ChiMerge (Kerber 1992), with the limits of credit scoring."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, takewhile
from operator import sub

import numpy as np

from polars_chibin.arrays import Floats
from polars_chibin.errors import require_choice
from polars_chibin.methods import checks
from polars_chibin.methods.base import (
    Choice,
    Prebins,
    Resolution,
    SingleMethod,
    Table,
    resolution_of,
)
from polars_chibin.methods.chain import Chain, Counts, Merge, integers, replay
from polars_chibin.methods.limits import Trend, bins_between, check_limits, least_size, real_losses
from polars_chibin.methods.trend import violations
from polars_chibin.targets.chi_square import STATISTICS, StatisticName, critical_value

Score = Callable[[Counts, Counts], float]
Measure = Callable[[Counts], int]


@dataclass(frozen=True)
class ChiMerge(SingleMethod):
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
        The fewest goods, and the fewest bads, in a bin. Two classes only.
    trend
        The shape that the bad rate strictly follows. `"monotonic"` is whichever of ascending and
        descending ends with the higher IV. Two classes only; unordered categories ignore it.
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
        check_limits(self)
        checks.whole_number(self, "min_bins", 1, self.max_bins or math.inf)
        checks.prebins(self)
        require_choice("statistic", self.statistic, STATISTICS)

    @property
    def resolution(self) -> Resolution:
        return resolution_of(self.prebins)

    def choose(self, table: Table) -> Choice:
        trend = self.trend if table.classes == 2 and table.ordered else None
        sums = table.cumulative()
        columns = integers(sums.T)
        ends = self._fill_ends(table, columns)
        before = [[column[edge] for edge in ends.edges] for column in columns[:2]]
        runs = []
        for dropped in violations(before[0], before[1], trend):
            run = ends.copy()
            run.add([(ends.edges[i], "trend") for i in dropped])
            self._finish(run, table, columns, trend)
            runs.append(run)
        best = _highest_iv(table, sums, runs)
        stages = [(self._limit(option), edges) for option, edges in best.stages]
        return Choice(
            best.edges[1:-1],
            history=partial(replay, table, best.merges, STATISTICS[self.statistic]),
            losses=real_losses(table, sums, stages) if table.classes == 2 else {},
            why_one_bin=f"no split meets {stages[-1][0]}" if stages else "",
        )

    def _floors(self, table: Table) -> list[tuple[str, Measure, int]]:
        """List what each bin must hold: the option, how a bin is measured, and the least."""
        floors: list[tuple[str, Measure, int]] = [
            ("min_bin_size", sum, least_size(table, self.min_bin_size))
        ]
        if table.classes == 2:
            floors.append(("min_class_count", min, self.min_class_count * table.unit))
        return floors

    def _fill_ends(self, table: Table, columns: list[list[int]]) -> _Run:
        """Grow the end bins until they hold enough. No answer could keep these boundaries."""
        run = _Run(list(range(len(table) + 1)), [], [])
        for option, measure, least in self._floors(table):
            inner = run.edges[1:-1]
            low = list(takewhile(lambda i: measure([c[i] for c in columns]) < least, inner))  # noqa: B023
            rest = reversed(inner[len(low) :])
            high = takewhile(lambda i: measure([c[-1] - c[i] for c in columns]) < least, rest)  # noqa: B023
            run.add([(boundary, option) for boundary in (*low, *high)])
        return run

    def _finish(
        self, run: _Run, table: Table, columns: list[list[int]], trend: Trend | None
    ) -> None:
        """Enforce the limits that come after the trend."""
        starts = run.edges
        before = zip(*([column[i] for i in starts] for column in columns), strict=True)
        chain = Chain([tuple(map(sub, stop, start)) for start, stop in pairwise(before)])
        score = partial(STATISTICS[self.statistic], table.unit)

        def end_stage() -> None:
            run.add([(starts[boundary], reason) for boundary, reason in chain.merges])
            chain.merges.clear()

        for option, measure, least in self._floors(table):
            _merge_small(chain, score, measure, least, option)
            end_stage()
        self._merge_alike(chain, score, table.classes)
        while trend in ("peak", "valley") and (tie := _first_tie(chain)):
            # A merge across the turn can leave two neighbours with one bad rate.
            chain.merge(tie, "trend")
            self._merge_alike(chain, score, table.classes)
        end_stage()

    def _merge_alike(self, chain: Chain, score: Score, classes: int) -> None:
        """Run Kerber's loop: merge the pair with the lowest statistic, and repeat."""
        critical = -1.0 if self.alpha is None else critical_value(self.alpha, classes - 1)
        cap = self.max_bins or math.inf
        counts = range(len(chain), 1, -1)
        for bins, (chi2, boundary) in zip(counts, chain.weakest(score), strict=False):
            if chi2 <= critical and bins > self.min_bins:
                chain.merge(boundary, "alpha")
            elif bins > cap:
                chain.merge(boundary, "max_bins")
            else:
                break

    def _limit(self, option: str) -> str:
        return f"{option}={getattr(self, option)!r}"


@dataclass
class _Run:
    """One way through the limits."""

    edges: list[int]  # the boundaries that remain, with both ends
    merges: list[Merge]
    stages: list[tuple[str, list[int]]]  # the limit that ended each stage, and the edges after

    def copy(self) -> _Run:
        return _Run(self.edges, self.merges.copy(), self.stages.copy())

    def add(self, merges: list[Merge]) -> None:
        if merges:
            gone = {boundary for boundary, _ in merges}
            self.edges = [edge for edge in self.edges if edge not in gone]
            self.merges += merges
            self.stages.append((merges[-1][1], self.edges))


def _merge_small(chain: Chain, score: Score, measure: Measure, least: int, reason: str) -> None:
    """Join each bin that measures under `least`, smallest first, to its more alike neighbour."""
    heap = [(sum(chain.counts[i]), i) for i in chain.starts() if measure(chain.counts[i]) < least]
    heapq.heapify(heap)
    while heap and len(chain) > 1:
        size, start = heapq.heappop(heap)
        if sum(chain.counts[start]) != size:
            continue  # the bin has been merged since this entry was made
        boundary = min(chain.sides(start), key=lambda side: score(*chain.pair(side)))
        start = chain.merge(boundary, reason)
        if measure(chain.counts[start]) < least:
            heapq.heappush(heap, (sum(chain.counts[start]), start))


def _first_tie(chain: Chain) -> int | None:
    for boundary in chain.starts()[1:]:
        (good1, bad1), (good2, bad2) = chain.pair(boundary)
        if good1 * bad2 == bad1 * good2:
            return boundary
    return None


def _highest_iv(table: Table, sums: Floats, runs: Sequence[_Run]) -> _Run:
    if len(runs) == 1:
        return runs[0]
    bins, starts = bins_between(sums, [run.edges for run in runs])
    return runs[int(np.add.reduceat(table.iv(bins), starts).round(13).argmax())]
