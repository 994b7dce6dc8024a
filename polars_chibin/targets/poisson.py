"""A target that counts events over an exposure, such as claims over years of cover."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from polars_chibin.arrays import Floats, Mask
from polars_chibin.targets.base import Sums, Test, typed_counts
from polars_chibin.targets.chi_square import StatisticName
from polars_chibin.targets.evidence import quotient, ratio
from polars_chibin.targets.means import MeanTarget


@dataclass(frozen=True, kw_only=True)
class PoissonTarget(MeanTarget):
    """Sums are of w times 1, e, y, y², e² and y ln(y / e), for y events in an exposure e.

    With sampling weights w, those of w² y and w² e² follow. The rate is the frequency, and the gain
    is the share of the Poisson deviance that the bins' frequencies explain.
    """

    scarce: ClassVar[str] = "events"
    noun: ClassVar[str] = "a frequency"

    @property
    def value_sums(self) -> int:
        return 7 if self.weighting == "sampling" else 5

    @property
    def varies(self) -> bool:
        return self.totals[2] > 0 and bool(_deviance(self.totals) > 1e-12 * self.totals[2])

    def possible(self, sums: Floats) -> bool:
        return super().possible(sums) and bool((np.delete(sums, 5, axis=0) >= 0).all())

    def rate_terms(self, sums: Sums) -> tuple[Any, Any]:
        return sums[2], sums[1]

    def mean(self, sums: Sums) -> Floats:
        return self.rate(sums)

    def scarcest(self, sums: Sums) -> Any:
        return quotient(sums[2] * sums[2], sums[6]) if self.weighting == "sampling" else sums[2]

    def test(self, statistic: StatisticName = "pearson") -> Test:
        return lambda left, right: round(self._pearson(left, right), 8)  # so that equal ones tie

    def differ(self, left: Sums, right: Sums, critical: float) -> Mask:
        return np.asarray(self._pearson(left, right) > critical)

    def chi_square(self, sums: Floats) -> float:
        events, expected = self._expected(sums, sums.sum(axis=1))
        return float(quotient((events - expected) ** 2, expected).sum())

    def deviance(self, sums: Floats) -> float:
        events, expected = self._expected(sums, sums.sum(axis=1))
        return float(2 * (_times_log(events, quotient(events, expected)) - events + expected).sum())

    def tails(self, sums: Floats) -> Floats:
        """Run exact Poisson tests."""
        from scipy.special import gammainc, gammaincc  # slow to import

        events, expected = self._expected(sums, self.totals)
        above = np.where(events > 0, gammainc(np.maximum(events, 1e-9), expected), 1)
        return np.array([gammaincc(events + 1, expected), above])

    def explained(self, sums: Sums, scores: Floats | None, totals: Sums) -> Floats:
        overall = ratio(totals[2], totals[1])
        scores = quotient(sums[2], sums[1]) if scores is None else scores
        saved = _times_log(sums[2], ratio(scores, overall)) - sums[1] * (scores - overall)
        return ratio(2 * saved, _deviance(totals))

    def columns(self, sums: Sums, whole: bool) -> dict[str, Any]:
        means, overall = self.rate(sums), self.rate(sums.sum(axis=-1, keepdims=True))
        events = typed_counts(sums[2], whole)
        return {
            "exposure": sums[1],
            "events": events,
            "mean": means,
            "relativity": ratio(means, overall),
        }

    @cached_property
    def _frequency(self) -> float:
        return self.totals[2] / self.totals[1]

    @cached_property
    def _dispersion(self) -> float:
        """How many times a Poisson count's variance the events have; at least 1."""
        _, _, events, squares, exposure_squares, *_ = self.totals
        return max(quotient(squares - self._frequency**2 * exposure_squares, events), 1.0)

    def _effective(self, sums: Sums) -> tuple[Any, Any]:
        """Scale events and exposure to those of equally weighted rows that would say as much."""
        if self.weighting != "sampling":
            return sums[2], sums[1]
        squared = self._frequency**2
        shrink = quotient(sums[2] + squared * sums[4], sums[6] + squared * sums[7])
        return sums[2] * shrink, sums[1] * shrink

    def _pearson(self, left: Sums, right: Sums) -> Any:
        """Test whether two bins share their events as they share their exposure."""
        (events1, exposure1), (events2, exposure2) = self._effective(left), self._effective(right)
        cross = events1 * exposure2 - events2 * exposure1
        return quotient(cross * cross, (events1 + events2) * exposure1 * exposure2)

    def _expected(self, sums: Floats, totals: Sums) -> tuple[Floats, Floats]:
        """Give the events, and those at the overall frequency, allowing for overdispersion."""
        events, exposure = np.divide(self._effective(sums), self._dispersion)
        return events, exposure * quotient(totals[2], totals[1])


def _deviance(totals: Sums) -> Any:
    """Compute the deviance of one frequency for all rows."""
    return 2 * (totals[5] - _times_log(totals[2], ratio(totals[2], totals[1])))


def _times_log(factor: Any, value: Any) -> Floats:
    """Compute `factor * ln(value)`, which is 0 where the factor is."""
    with np.errstate(divide="ignore"):
        return factor * np.log(np.where(factor > 0, value, 1))  # type: ignore[no-any-return]
