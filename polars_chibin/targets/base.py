"""What a kind of target has to offer, and the conventions that all kinds share.

Rows are only ever seen through their *sums*: a few statistics that add up, such as the goods and
the bads. Two bins merge by adding their sums, and so do two partitions.

Every function here takes sums with the statistic first. `sums[0]` is a number if `sums` is a tuple
for one bin, and an array if it is for many, whose bins then run along the last axis. So each
formula is written once, for the loop of ChiMerge and for the arrays of the dynamic programme.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from polars_chibin.arrays import Floats, Mask
from polars_chibin.targets.chi_square import StatisticName
from polars_chibin.targets.evidence import ratio

Sums: TypeAlias = Any
Test: TypeAlias = Callable[[Sums, Sums], float]
Weighting: TypeAlias = Literal["none", "repeats", "sampling"]

# Rates this close, relative to their scale, differ only in how their sums were rounded.
_ROUNDING = 1e-10


@dataclass(frozen=True, kw_only=True)
class Target(ABC):
    """A kind of target, with the totals of the sample that was fitted.

    Sums start with the weight of each class. With sampling weights they end with the unweighted
    rows of each class.
    """

    weighting: Weighting = "none"
    totals: tuple[float, ...] = ()

    # What bins maximise and what they score, as tables name them. None where there is no rate.
    gain_name: ClassVar[str | None] = None
    score_name: ClassVar[str | None] = None

    def of(self, sums: Sums) -> Self:
        """Describe the sample whose bins have these sums."""
        return replace(self, totals=tuple(sums.sum(axis=-1).tolist()))

    @property
    @abstractmethod
    def classes(self) -> tuple[str, ...]:
        """Name the classes that are summed apart. Where there are none, all rows are one."""

    @property
    def freedom(self) -> int:
        """The degrees of freedom of a test between two bins."""
        return max(len(self.classes) - 1, 1)

    @property
    def whole(self) -> bool:
        """Whether sums are counts of rows, which integers hold exactly."""
        return self.weighting == "none"

    def size(self, sums: Sums) -> Any:
        """Weigh the rows."""
        return sum(sums[: len(self.classes)])

    def rows(self, sums: Sums) -> Any:
        """Count the rows of each class, without their sampling weights."""
        classes = len(self.classes)
        return sums[-classes:] if self.weighting == "sampling" else sums[:classes]

    def scarcest(self, sums: Sums) -> Any:
        """Count what `min_class_count` limits."""
        return math.inf

    def rate_terms(self, sums: Sums) -> tuple[Any, Any]:
        """Give the numerator and the denominator of the rate that a trend speaks of."""
        raise NotImplementedError

    def rate(self, sums: Sums) -> Floats:
        return ratio(*self.rate_terms(sums))

    @cached_property
    def tolerance(self) -> float:
        """The greatest gap between two rates that are equal."""
        return _ROUNDING * float(self.rate(self.totals))

    def profile(self, sums: Sums) -> Floats:
        """Place bins, with a coordinate first, so that alike ones are near each other."""
        return self.rate(sums)[None]

    @abstractmethod
    def test(self, statistic: StatisticName = "pearson") -> Test:
        """Make the statistic of two single bins. It is chi-square where they do not differ."""

    def differ(self, left: Sums, right: Sums, critical: float) -> Mask:
        """Tell for arrays of bins whether the default statistic is above `critical`."""
        raise NotImplementedError

    def gain(self, sums: Sums) -> Floats:
        """Compute each bin's part of what the bins are chosen to maximise."""
        raise NotImplementedError

    def scores(self, sums: Sums) -> Floats:
        """Compute what each bin scores."""
        raise NotImplementedError

    @abstractmethod
    def columns(self, sums: Sums, whole: bool) -> dict[str, Any]:
        """Make the columns of a table of bins, of any sample. Counts are integers if `whole`."""

    def strength(self, sums: Sums, scores: Floats) -> dict[str, Any]:
        """Measure how well a feature's scores order the rows of any sample."""
        return {}


def typed_counts(counts: Floats, whole: bool) -> Any:
    return counts.astype(np.int64) if whole and counts.max(initial=0) < 2**63 else counts
