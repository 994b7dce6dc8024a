"""Targets that are classes. A bin's sums are its weight in each."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from polars_chibin.arrays import Floats, Mask
from polars_chibin.targets import evidence
from polars_chibin.targets.base import THIN_ALPHA, Sums, Target, Test, typed_counts
from polars_chibin.targets.chi_square import STATISTICS, StatisticName, pearson_terms

MAX_CLASSES = 100
# Weighted counts are tested in millionths of a row. As integers, they tie exactly.
_MILLIONTHS = 10**6
# A class with one of these names would take the place of a table's own column.
_TABLE_COLUMNS = {
    *("feature", "index", "bin", "kind", "count", "rows", "share", "lower", "upper", "levels"),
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
        """Count each class as a test should: in rows of equal weight that would say as much.

        Each class is scaled to its effective rows in the whole sample, which undoes weights that
        depend on the class. The bin is then scaled to its own, which undoes those that go with the
        feature.
        """
        if self.weighting != "sampling":
            return self.counts(sums)
        counts = [count * scale for count, scale in zip(sums, self._scales, strict=False)]
        squares = zip(self.squared_weights(sums), self._scales, strict=True)
        shrink = evidence.quotient(
            sum(counts), sum(each * scale * scale for each, scale in squares)
        )
        return [count * shrink for count in counts]

    @cached_property
    def _scales(self) -> list[float]:
        squares = self.squared_weights(self.totals)
        return [weight / square for weight, square in zip(self.totals, squares, strict=False)]

    def chi_square(self, sums: Floats) -> float:
        counts, expected = self._expected(sums)
        return float(evidence.quotient((counts - expected) ** 2, expected).sum())

    def deviance(self, sums: Floats) -> float:
        counts, expected = self._expected(sums)
        seen = counts > 0
        return float(2 * counts[seen] @ np.log(counts[seen] / expected[seen]))

    def _expected(self, sums: Floats) -> tuple[Floats, Floats]:
        counts = np.array(self.effective(sums))
        return counts, np.outer(evidence.shares(counts.sum(axis=1)), counts.sum(axis=0))

    def tails(self, sums: Floats) -> Floats:
        """Run exact binomial tests for an excess of each class."""
        from scipy.special import betainc  # slow to import

        counts, tails = np.array(self.effective(sums)), np.ones((len(self.names), sums.shape[1]))
        sizes, shares = counts.sum(axis=0), evidence.shares(np.array(self.effective(self.totals)))
        kind, index = np.nonzero(counts > np.outer(shares, sizes))
        hits = counts[kind, index]
        tails[kind, index] = betainc(hits, sizes[index] - hits + 1, shares[kind])
        return tails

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
    supervised: ClassVar[bool] = False

    def columns(self, sums: Sums, whole: bool) -> dict[str, Any]:
        return {}


@dataclass(frozen=True, kw_only=True)
class BinaryTarget(ClassTarget):
    """Goods and bads. The rate is the bad rate, the gain is the IV, and bins score their WOE."""

    names: tuple[str, ...] = ("good", "bad")
    gain_name: ClassVar[str] = "iv"
    score_name: ClassVar[str] = "woe"
    risk_sign: ClassVar[int] = -1
    weak_gain: ClassVar[float] = 0.02
    scarce: ClassVar[str] = "of a class"

    def size(self, sums: Sums) -> Any:
        return sums[0] + sums[1]

    def scarcest(self, sums: Sums) -> Any:
        goods, bads = self.effective_rows(sums)
        return goods * (goods < bads) + bads * (bads <= goods)  # `np.minimum` is slow on numbers

    def rate_terms(self, sums: Sums) -> tuple[Any, Any]:
        return sums[1], sums[0] + sums[1]

    def differ(self, left: Sums, right: Sums, critical: float) -> Mask:
        above, below = pearson_terms(*self.effective(left), *self.effective(right))
        return np.asarray(above > critical * below)

    def stands_out(self, sums: Floats) -> bool:
        if self.tails(sums).min() >= THIN_ALPHA:
            return False  # the other tail could only add to it
        from scipy.stats import binomtest  # takes most of a second to import

        (good,), (bad,) = self.effective(sums)
        rate = evidence.shares(np.array(self.effective(self.totals)))[1]
        rows = round(good) + round(bad)
        return rows > 0 and bool(binomtest(round(bad), rows, rate).pvalue < THIN_ALPHA)

    def gain(self, sums: Sums, scores: Floats | None = None) -> Floats:
        goods, bads, rows = self._shares(sums, self.totals)
        return (goods - bads) * (evidence.woe(goods, bads, rows) if scores is None else scores)

    def scores(self, sums: Sums) -> Floats:
        return evidence.woe(*self._shares(sums, self.totals))

    @property
    def neutral_score(self) -> float:
        return 0.0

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

    def means(self, sums: Floats, scores: Floats) -> Floats:
        own = (scores == self.scores(sums)) & (self.size(sums) > 0)
        goods, bads = self.totals[:2]
        return np.where(own, self.rate(sums), bads / (bads + goods * np.exp(scores.clip(max=200))))

    def strength(self, sums: Sums, scores: Floats | None) -> dict[str, Any]:
        goods, bads, rows = self._shares(sums, sums.sum(axis=-1, keepdims=True))
        found = {"iv": evidence.iv(goods, bads, rows).sum(axis=-1)}
        if scores is not None:
            found["gini"], found["ks"] = evidence.ranking_power(goods, bads, scores)
        return {name: found[name] for name in ("iv", "ks", "gini") if name in found}

    def _shares(self, sums: Sums, totals: Sums) -> tuple[Floats, Floats, Any]:
        """Give each bin's share of the goods and of the bads, and the rarer class's rows."""
        goods, bads = (evidence.ratio(sums[k], totals[k]) for k in (0, 1))
        return goods, bads, np.maximum(self.scarcest(totals), 1)
