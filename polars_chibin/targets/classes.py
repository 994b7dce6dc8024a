"""Targets that are classes. A bin's sums are its weight in each."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from polars_chibin.arrays import Floats, Mask
from polars_chibin.targets import evidence
from polars_chibin.targets.base import Sums, Target, Test, typed_counts
from polars_chibin.targets.chi_square import STATISTICS, StatisticName, pearson_terms

MAX_CLASSES = 100
# Weighted counts are tested in millionths of a row. As integers, they tie exactly.
_MILLIONTHS = 10**6
# A class with one of these names would take the place of a table's own column.
_TABLE_COLUMNS = {
    *("feature", "index", "bin", "kind", "count", "share", "lower", "upper", "levels"),
    *("good", "bad", "bad_rate", "woe", "iv", "lift", "ks", "fitted_share", "fitted_woe"),
}


@dataclass(frozen=True, kw_only=True)
class ClassTarget(Target):
    """Any number of classes, without an order."""

    names: tuple[str, ...]

    @property
    def classes(self) -> tuple[str, ...]:
        return self.names

    def counts(self, sums: Sums) -> Any:
        """Weigh each class."""
        return sums[: len(self.names)]

    def effective(self, sums: Sums) -> Any:
        """Count each class as a test should."""
        scale = max(sum(self.rows(self.totals)) / self.size(self.totals), 1)
        return [count * scale for count in self.counts(sums)]

    def profile(self, sums: Sums) -> Floats:
        return evidence.ratio(self.counts(sums), self.size(sums))

    def test(self, statistic: StatisticName = "pearson") -> Test:
        if self.whole:
            return partial(STATISTICS[statistic], 1)

        def integers(sums: Sums) -> list[int]:
            return [round(count * _MILLIONTHS) for count in self.effective(sums)]

        return lambda left, right: STATISTICS[statistic](_MILLIONTHS, *map(integers, (left, right)))

    def columns(self, sums: Sums, whole: bool) -> dict[str, Any]:
        prefix = "count_" * bool(_TABLE_COLUMNS.intersection(self.names))
        return {prefix + name: typed_counts(sums[k], whole) for k, name in enumerate(self.names)}


@dataclass(frozen=True, kw_only=True)
class NoTarget(ClassTarget):
    """Rows without an outcome, which are all of one class."""

    names: tuple[str, ...] = ("count",)

    def columns(self, sums: Sums, whole: bool) -> dict[str, Any]:
        return {}


@dataclass(frozen=True, kw_only=True)
class BinaryTarget(ClassTarget):
    """Goods and bads. The rate is the bad rate, the gain is the IV, and bins score their WOE."""

    names: tuple[str, ...] = ("good", "bad")
    gain_name: ClassVar[str] = "iv"
    score_name: ClassVar[str] = "woe"

    def scarcest(self, sums: Sums) -> Any:
        return np.minimum(*self.effective(sums))

    def rate_terms(self, sums: Sums) -> tuple[Any, Any]:
        return sums[1], sums[0] + sums[1]

    def differ(self, left: Sums, right: Sums, critical: float) -> Mask:
        above, below = pearson_terms(*self.effective(left), *self.effective(right))
        return np.asarray(above > critical * below)

    def gain(self, sums: Sums) -> Floats:
        return evidence.iv(*self._shares(sums, self.totals))

    def scores(self, sums: Sums) -> Floats:
        return evidence.woe(*self._shares(sums, self.totals))

    def columns(self, sums: Sums, whole: bool) -> dict[str, Any]:
        goods, bads, rows = self._shares(sums, sums.sum(axis=-1, keepdims=True))
        woe, so_far = evidence.woe(goods, bads, rows), sums[:2].cumsum(axis=-1)
        return {
            "good": typed_counts(sums[0], whole),
            "bad": typed_counts(sums[1], whole),
            "bad_rate": self.rate(sums),
            "woe": woe,
            "iv": (goods - bads) * woe,
            "lift": evidence.ratio(bads, evidence.shares(self.size(sums))),
            "ks": np.abs(np.subtract(*evidence.ratio(so_far, so_far[..., -1:]))),
        }

    def strength(self, sums: Sums, scores: Floats) -> dict[str, Any]:
        goods, bads = evidence.shares(sums[:2])
        gini, ks = evidence.ranking_power(goods, bads, scores)
        return {"ks": ks, "gini": gini}

    def _shares(self, sums: Sums, totals: Sums) -> tuple[Floats, Floats, Any]:
        """Give each bin's share of the goods and of the bads, and the rows that they are of."""
        goods, bads = (evidence.ratio(sums[k], totals[k]) for k in (0, 1))
        return goods, bads, np.maximum(np.round(sum(self.rows(totals)), 3), 1)
