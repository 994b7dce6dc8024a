"""The bins with the highest gain that the limits allow, by dynamic programming."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from polars_chibin.arrays import Indices, running
from polars_chibin.methods import checks
from polars_chibin.methods.base import Choice, Prebins, Quantiles, Resolution, Table, pool
from polars_chibin.methods.chimerge import ChiMerge
from polars_chibin.methods.limits import Limited, Limits, Trend
from polars_chibin.methods.programme import SHAPES, Search
from polars_chibin.methods.trend import shown_trend
from polars_chibin.targets.base import Target

MAX_PREBINS = 2000
# `prebins="auto"` counts _FINE pre-bins. The search takes quadratic time, so it first runs over
# _COARSE of their edges, and then over all within _REACH of a cut: two coarse steps and a half.
_FINE, _COARSE, _REACH = 2500, 256, 24


@dataclass(frozen=True)
class Optimal(Limited):
    """Find the bins with the highest IV, or share explained, that the limits allow.

    The limits mean what they do for `ChiMerge`, with Pearson's statistic.

    Parameters
    ----------
    prebins
        The candidate cuts, as for `ChiMerge`, at most 2,000; the result is exact over them.
        `"auto"` solves over 256 of 2,500 pre-bins, then again over all those near the chosen cuts.

    Examples
    --------
    >>> loans = cb.datasets.loans(20_000)
    >>> best = loans.chibin.fit("income", target="bad", method=cb.Optimal())["income"]
    >>> best.iv >= loans.chibin.fit("income", target="bad")["income"].iv
    True
    """

    max_bins: int | None = 5
    min_bin_size: float = 0.01
    min_class_count: int = 1
    trend: Trend | None = "monotonic"
    alpha: float | None = None
    prebins: Prebins | Literal["auto"] = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.prebins, str) and self.prebins == "auto"):
            checks.prebins(self, MAX_PREBINS)

    @property
    def resolution(self) -> Resolution:
        return Quantiles(_FINE) if self.prebins == "auto" else super().resolution

    def check_target(self, target: Target) -> None:
        if target.gain_name is None:
            raise ValueError(f"Optimal needs two classes, not {len(target.classes)}")

    @property
    def rough(self) -> ChiMerge:
        limits = self.alpha, self.min_bin_size, self.min_class_count, self.trend
        return ChiMerge(self.max_bins, 1, *limits)

    def choose(self, table: Table) -> Choice:
        # ChiMerge's answer is a feasible start, and its merges show which limits bind.
        merged = self.rough.choose(table)
        limits, edges = Limits.of(self, table), np.arange(len(table) + 1)
        refine = self.prebins == "auto" and len(table) > _COARSE
        if refine:
            edges = np.union1d(_coarse(table, limits), [0, *merged.boundaries, len(table)])
        elif len(table) > 1.5 * MAX_PREBINS:  # heavy values add pre-bins to those asked for
            raise ValueError(
                f"Optimal takes at most {MAX_PREBINS:,} pre-bins, not {len(table):,}; "
                "give a number for prebins"
            )
        solutions, trend = [], limits.trend
        if trend == "auto":
            trend = shown_trend(table, merged.boundaries)
        for shape in SHAPES[trend]:
            found = _solve(table, limits, edges, shape)
            if refine:
                found = _solve(table, limits, _near(found[1], len(table)), shape)
            solutions.append(found)
        boundaries = max(solutions, key=lambda solution: solution[0])[1]
        return Choice(boundaries, binding=merged.binding, why_one_bin=merged.why_one_bin)


def _solve(
    table: Table, limits: Limits, edges: Indices, shape: Sequence[int]
) -> tuple[float, list[int]]:
    """Search without the test of neighbours, which is slow, and again if the result fails it."""
    found = Search(table, limits._replace(critical=None), edges, shape).run()
    if limits.critical is not None:
        bins = pool(table.sums, found[1])
        if not table.target.differ(bins[:, :-1], bins[:, 1:], limits.critical).all():
            return Search(table, limits, edges, shape).run()
    return found


def _coarse(table: Table, limits: Limits) -> Indices:
    """Pick evenly spaced boundaries, and those of the smallest end bins allowed."""
    sizes, least = table.target.size(running(table.sums)), limits.least_size
    ranks = np.append(np.linspace(0, sizes[-1], _COARSE + 1), [least, sizes[-1] - least])
    above = sizes.searchsorted(ranks)
    gaps = np.flatnonzero(np.diff(sizes) >= sizes[-1] / _COARSE)
    return np.concatenate([above, above[-1:] - 1, gaps]).clip(0, len(table))


def _near(boundaries: Sequence[int], n: int) -> Indices:
    reach = min(_REACH, _COARSE // (len(boundaries) + 1))
    around = np.add.outer(np.array(boundaries, dtype=np.intp), np.arange(-reach, reach + 1))
    return np.union1d(around.clip(0, n), [0, n])
