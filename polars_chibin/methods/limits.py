"""The limits that ChiMerge and optimal bins share."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from polars_chibin.errors import require_choice
from polars_chibin.methods import checks
from polars_chibin.methods.base import MONOTONE_SEARCH, SingleMethod, Table
from polars_chibin.targets.base import Sums
from polars_chibin.targets.chi_square import critical_value

Trend: TypeAlias = Literal["monotonic", "ascending", "descending", "peak", "valley", "auto"]

# A bin that is short of a floor by this share only seems so: in floats, 7% of 100 is over 7.
_ROUNDING = 1e-12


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


class Limited(SingleMethod):
    """A method with the limits of credit scoring."""

    trend: Trend | None

    def __post_init__(self) -> None:
        checks.whole_number(self, "max_bins", 1, optional=True)
        checks.whole_number(self, "min_class_count", 0)
        checks.share(self, "min_bin_size")
        checks.share(self, "alpha", strict=True, optional=True)
        require_choice("trend", self.trend, (*get_args(Trend), None))

    def search(self, table: Table) -> float:
        monotone = self.trend in ("monotonic", "ascending", "descending")
        return MONOTONE_SEARCH if monotone and table.target.gain_name else super().search(table)
