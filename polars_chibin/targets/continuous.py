"""A target that is an amount, such as the loss given default."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from polars_chibin.arrays import Floats, Mask
from polars_chibin.targets.base import Sums, Test
from polars_chibin.targets.chi_square import StatisticName
from polars_chibin.targets.evidence import quotient, ratio
from polars_chibin.targets.means import MeanTarget

# Of the standard deviation: two means this close are equal, and no spread is smaller than this.
_EQUAL_MEANS, _LEAST_SPREAD = 1e-9, 1e-6


@dataclass(frozen=True, kw_only=True)
class ContinuousTarget(MeanTarget):
    """Sums are of w, w d and w d², for the weight w and the distance d of a value from `origin`.

    An origin near the values keeps the digits of their variance. The gain is the share of the
    variance that the bins' means explain.
    """

    origin: float = 0.0
    noun: ClassVar[str] = "an amount"

    @property
    def value_sums(self) -> int:
        return 2

    @cached_property
    def variance(self) -> float:
        return float(_squares(self.totals) / self.totals[0])

    @property
    def varies(self) -> bool:
        return self.variance > 1e-13 * self.totals[2] / self.totals[0]

    def rate_terms(self, sums: Sums) -> tuple[Any, Any]:
        return sums[1], sums[0]

    @cached_property
    def tolerance(self) -> float:
        return _EQUAL_MEANS * math.sqrt(self.variance)

    def mean(self, sums: Sums) -> Floats:
        return self.origin + self.rate(sums)

    def test(self, statistic: StatisticName = "pearson") -> Test:
        """Make Student's t test. Its result is the chi-square that has the same p-value."""
        from scipy.special import ndtri, stdtr  # slow to import

        def test(left: Sums, right: Sums) -> float:
            t2, freedom = self._t_squared(left, right)
            if not t2:
                return 0.0
            tail = stdtr(freedom, -math.sqrt(t2))
            chi2 = ndtri(tail) ** 2 if tail > 1e-300 else freedom * math.log1p(t2 / freedom)
            return round(float(chi2), 8)  # so that equal statistics tie

        return test

    def differ(self, left: Sums, right: Sums, critical: float) -> Mask:
        from scipy.special import ndtr, stdtr

        t2, freedom = self._t_squared(left, right)
        # The chi-square lies between f - 1/2 and f times this (Wallace 1959), which settles most.
        log = np.log1p(quotient(t2, freedom))
        differ: Mask = (freedom - 0.5) * log > critical
        unsure = ~differ & (freedom * log > critical)
        differ[unsure] = stdtr(freedom[unsure], -np.sqrt(t2[unsure])) < ndtr(-math.sqrt(critical))
        return differ

    def chi_square(self, sums: Floats) -> float:
        rows, gaps, variance = self._gaps(sums)
        return float(quotient(rows @ gaps**2, variance))

    def deviance(self, sums: Floats) -> float:
        # One huge claim in a small bin is no evidence, so a bin's own spread counts if it is wider.
        rows, gaps, variance = self._gaps(sums)
        spreads = np.maximum(_squares(sums) / sums[0] + gaps**2, variance)
        return float(rows @ quotient(gaps**2, spreads))

    def tails(self, sums: Floats) -> Floats:
        """Test each mean by the sample's spread and by its own. Both tests must agree."""
        from scipy.special import ndtr, stdtr

        rows, gaps = self.effective_rows(sums)[0], self.rate(sums) - self.rate(self.totals)
        own = _squares(sums) / sums[0] + _LEAST_SPREAD**2 * self.variance
        spare, gaps = np.maximum(rows - 1, 1e-9), np.array([gaps, -gaps])
        by_sample = ndtr(quotient(gaps * np.sqrt(rows), math.sqrt(self.variance)))
        by_own = stdtr(spare, quotient(gaps * np.sqrt(spare), np.sqrt(own)))
        return np.maximum(by_sample, by_own)  # type: ignore[no-any-return]

    def explained(self, sums: Sums, scores: Floats | None, totals: Sums) -> Floats:
        means, centre = quotient(sums[1], sums[0]), ratio(totals[1], totals[0])
        missed = 0 if scores is None else means - (scores - self.origin)
        return ratio(sums[0] * ((means - centre) ** 2 - missed**2), _squares(totals))

    def columns(self, sums: Sums, whole: bool) -> dict[str, Any]:
        rows = self.effective_rows(sums)[0]
        variance = ratio(
            _squares(sums) * rows, sums[0] * np.where(rows > 1 + 1e-9, rows - 1, np.nan)
        )
        return {"mean": self.mean(sums), "std": np.sqrt(variance)}

    def _t_squared(self, left: Sums, right: Sums) -> tuple[Any, Any]:
        """Compute t² with a pooled variance, and its degrees of freedom. It is 0 without any."""
        (first,), (second,) = self.effective_rows(left), self.effective_rows(right)
        freedom = first + second - 2
        gap = quotient(left[1], left[0]) - quotient(right[1], right[0])
        squares = quotient(first * _squares(left), left[0]) + quotient(
            second * _squares(right), right[0]
        )
        variance = abs(quotient(squares, freedom)) + _LEAST_SPREAD**2 * self.variance
        tested = (abs(gap) > self.tolerance) & (freedom > 0.5)
        return tested * gap * gap / variance * quotient(first * second, first + second), freedom

    def _gaps(self, sums: Floats) -> tuple[Floats, Floats, float]:
        """Give the bins' effective rows, their means less the overall one, and the variance."""
        totals = sums.sum(axis=1)
        gaps = self.rate(sums) - self.rate(totals)
        gaps *= abs(gaps) > self.tolerance
        return self.effective_rows(sums)[0], gaps, _squares(totals) / totals[0]


def _squares(sums: Sums) -> Any:
    """Sum the weighted squared distances from the mean."""
    return abs(sums[2] - sums[1] * quotient(sums[1], sums[0]))
