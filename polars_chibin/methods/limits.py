"""The limits that ChiMerge and optimal bins share, and what they cost."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from polars_chibin.errors import require_choice
from polars_chibin.methods import checks
from polars_chibin.methods.base import Table, pool
from polars_chibin.methods.chain import Merge
from polars_chibin.targets.base import Sums
from polars_chibin.targets.chi_square import critical_value

Trend: TypeAlias = Literal["monotonic", "ascending", "descending", "peak", "valley"]

# A bin that is short of a floor by this share only seems so: in floats, 7% of 100 is over 7.
_ROUNDING = 1e-13


class Floor(NamedTuple):
    """The least that each bin must hold of something."""

    option: str
    measure: Callable[[Sums], Any]
    least: float

    def lacks(self, sums: Sums) -> Any:
        return self.measure(sums) < self.least * (1 - _ROUNDING)


class Limits(NamedTuple):
    """What a method's options ask of one feature's regular bins."""

    floors: list[Floor]
    trend: Trend | None
    critical: float | None  # the statistic of two neighbours must be above it
    max_bins: float
    least_size: float

    @classmethod
    def of(cls, method: Any, table: Table) -> Limits:
        target, alpha = table.target, method.alpha
        least_size = method.min_bin_size * float(target.size(table.sums).sum())
        floors = [
            Floor("min_bin_size", target.size, least_size),
            Floor("min_class_count", target.scarcest, method.min_class_count),
        ]
        return cls(
            floors=[floor for floor in floors if floor.least],
            trend=method.trend if table.ordered and target.gain_name else None,
            critical=None if alpha is None else critical_value(alpha, target.freedom),
            max_bins=method.max_bins or math.inf,
            least_size=least_size,
        )


def check_limits(method: Any) -> None:
    checks.whole_number(method, "max_bins", 1, optional=True)
    checks.whole_number(method, "min_class_count", 0)
    checks.share(method, "min_bin_size")
    checks.share(method, "alpha", strict=True, optional=True)
    require_choice("trend", method.trend, (*get_args(Trend), None))


def real_losses(table: Table, merges: Sequence[Merge], limits: Sequence[str]) -> dict[str, float]:
    """Estimate the IV that each limit cost, given the limit behind each merge.

    Merging pure noise also lowers the IV, and lowers the table's chi-square by about 1 a merge.
    Only what is well beyond that counts.
    """
    if table.target.gain_name is None or not table.sums.any(axis=1).all():
        return {}
    rows, (goods, bads) = table.target.rows(table.sums), table.sums[:2].sum(axis=1)
    kept, losses = set(range(1, len(table))), dict[str, float]()

    def measure() -> Any:
        good, bad, *_ = sums = pool(table.sums, sorted(kept))
        chi2 = ((good / goods - bad / bads) ** 2 / (good + bad)).sum() * goods * bads
        return np.array([chi2 * rows.sum() / (goods + bads), table.target.gain(sums).sum()])

    before = measure()
    for limit, stage in groupby(zip(limits, merges, strict=True), key=lambda pair: pair[0]):
        kept -= (gone := {boundary for _, (boundary, _) in stage})
        drop, loss = before - (before := measure())
        if drop > len(gone) + 5 * math.sqrt(2 * len(gone)) + 5:
            losses[limit] = losses.get(limit, 0) + loss * (1 - len(gone) / drop)
    return losses
