"""How well a card's scores order and predict a sample's outcomes, from counts for each score."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats, Indices, sum_by
from polars_chibin.errors import ChibinError
from polars_chibin.scan.labels import Label
from polars_chibin.targets import evidence
from polars_chibin.targets.base import Weighting, typed_counts
from polars_chibin.validation.groups import in_groups, with_keys

PSI_BANDS = 10
_MOST_SCORES = 2000  # that a card keeps; points with decimals give nearly one for each row
_WITH_OUTCOMES = ("bad_rate", "auc", "gini", "gini_se", "ks", "brier", "calibration_p")
_PERFORMANCE = ("count", "bad_rate", "predicted", *_WITH_OUTCOMES[1:-1], "psi", "calibration_p")


class Scaling(Protocol):
    def probability(self, units: Indices) -> Floats: ...
    def printed(self, units: Any) -> pl.Series: ...


class Distribution(NamedTuple):
    """Scores in ascending order, in units of the last decimal, and the weight up to each."""

    units: tuple[int, ...]
    weights: tuple[float, ...]
    rows: float

    def edges(self, bands: int) -> Indices:
        """Find the top score of each band but the best. Equal scores stay together."""
        so_far = np.cumsum(self.weights)
        quantiles = np.arange(1, bands) * (so_far[-1] / bands * (1 - 1e-12))
        places = np.unique(so_far.searchsorted(quantiles))
        return np.take(self.units, places[places < len(self.units) - 1])

    def psi(self, units: Indices, weights: Floats, rows: float) -> float:
        edges = self.edges(PSI_BANDS)
        then, now = (
            evidence.shares(sum_by(edges.searchsorted(scores), sizes, len(edges) + 1))
            for scores, sizes in ((self.units, self.weights), (units, weights))
        )
        return float(evidence.iv(now, then, rows + self.rows).sum())


@dataclass(frozen=True)
class ScoreCounts:
    """Sums for each score that occurs in each group, in the order of both."""

    keys: pl.DataFrame  # a row for each group
    starts: Indices  # where each group's scores start
    units: Indices
    sums: Floats  # weight, squared weight, rows; then good, bad, unlabelled; then score
    scale: Scaling
    labelled: bool  # there is a target

    @classmethod
    def of(
        cls, cells: pl.DataFrame, by: list[str], bad: Label, weighting: Weighting, scale: Scaling
    ) -> Self:
        """Arrange the result of `GroupSums` over the keys `by` and the score. `bad` may be None."""
        columns = cells.get_columns()
        score, labels, totals = columns[len(by)], columns[len(by) + 1], columns[len(by) + 2 :]
        keys, groups = in_groups(cells[:, : len(by)], by, cells.height)
        low = score.to_numpy().astype(np.int64)
        span = int(np.ptp(low)) + 1
        distinct, places = np.unique(groups * span + (low - low.min()), return_inverse=True)
        classes = np.full(cells.height, 2)
        for label in labels.drop_nulls().unique().to_list() if bad is not None else ():
            classes[(labels == label).fill_null(False).to_numpy()] = label == bad
        cell = classes * len(distinct) + places
        sums = np.array([sum_by(cell, each.to_numpy(), 3 * len(distinct)) for each in totals])
        sums = (sums if weighting == "sampling" else sums[[0, 0, 0]]).reshape(3, 3, -1)
        starts = (distinct // span).searchsorted(np.arange(groups.max() + 1))
        return cls(keys, starts, distinct % span + low.min(), sums, scale, bad is not None)

    def distribution(self) -> Distribution:
        units, weights = self.units, self.sums[0].sum(axis=0)
        exact = Distribution(
            tuple(units.tolist()), tuple(weights.tolist()), float(self.sums[2].sum())
        )
        if len(units) <= _MOST_SCORES:
            return exact
        tops = np.append(exact.edges(_MOST_SCORES), units[-1])
        weights = np.bincount(tops.searchsorted(units), weights)
        return Distribution(tuple(tops.tolist()), tuple(weights.tolist()), exact.rows)

    def performance(self, baseline: Distribution | None) -> pl.DataFrame:
        groups = zip(
            np.split(self.units, self.starts[1:]),
            np.split(self.sums, self.starts[1:], axis=2),
            strict=True,
        )
        rows = [self._measures(units, sums, baseline) for units, sums in groups]
        names = [name for name in _PERFORMANCE if self.labelled or name not in _WITH_OUTCOMES]
        columns = {
            name: pl.Series([row.get(name) for row in rows], dtype=pl.Float64) for name in names
        }
        columns["count"] = pl.Series(typed_counts(columns["count"].to_numpy(), whole=True))
        return with_keys(self.keys, np.arange(len(rows)), columns, first=0)

    def gains(self, baseline: Distribution | None, bands: int) -> pl.DataFrame:
        if (
            isinstance(bands, bool)
            or not isinstance(bands, int)
            or not 1 <= bands <= _MOST_SCORES // 2
        ):
            raise ValueError(
                f"bands must be a whole number from 1 to {_MOST_SCORES // 2:,}, got {bands!r}"
            )
        edges = (baseline or self.distribution()).edges(bands)
        band, chance = (
            len(edges) - edges.searchsorted(self.units),
            self.scale.probability(self.units),
        )
        good, bad, unlabelled, *expected = (
            sum_by(band, each, len(edges) + 1) for each in (*self.sums[0], *self.sums[0] * chance)
        )
        count, known = good + bad + unlabelled, good + bad
        observed = pl.DataFrame({"band": band + 1, "score": self.scale.printed(self.units)})
        ends = observed.group_by("band").agg(lowest=pl.min("score"), highest=pl.max("score"))
        columns = {
            "count": typed_counts(count, whole=True),
            "share": evidence.shares(count),
            "good": typed_counts(good, whole=True),
            "bad": typed_counts(bad, whole=True),
            "bad_rate": evidence.ratio(bad, known),
            "predicted": np.where(
                known > 0,
                evidence.ratio(expected[0] + expected[1], known),
                evidence.ratio(expected[2], count),
            ),
            "approved_share": count.cumsum() / count.cumsum()[-1],
            "approved_bad_rate": evidence.ratio(bad.cumsum(), known.cumsum()),
            "ks": abs(evidence.shares(good).cumsum() - evidence.shares(bad).cumsum()),
        }
        needless = () if self.labelled else ("good", "bad", "bad_rate", "approved_bad_rate", "ks")
        table = pl.DataFrame({"band": np.arange(len(count)) + 1}).join(
            ends, "band", "left", maintain_order="left"
        )
        return table.with_columns(
            pl.Series(name, values, nan_to_null=True)
            for name, values in columns.items()
            if name not in needless
        )

    def curves(self) -> pl.DataFrame:
        """List each score with the shares of goods and bads at it, and at or below it."""
        good, bad = evidence.shares(self.sums[0, :2])
        columns = {
            "good": good,
            "bad": bad,
            "goods_below": good.cumsum(),
            "bads_below": bad.cumsum(),
        }
        return pl.DataFrame({"score": self.scale.printed(self.units), **columns}, nan_to_null=True)

    def shift_to(self, bad_rate: float | None) -> float:
        """Find what to add to all log odds of bad to predict that rate, or the sample's own."""
        weights = self.sums[0].sum(axis=0)
        if bad_rate is None:
            goods, bads = self.sums[0, :2].sum(axis=1)
            if not (goods and bads):
                raise ChibinError("calibrate needs rows with goods and bads, or else a bad_rate")
            weights, bad_rate = self.sums[0, :2].sum(axis=0), bads / (goods + bads)
        if not 0 < bad_rate < 1:
            raise ValueError(f"bad_rate must be strictly between 0 and 1, got {bad_rate!r}")
        from scipy.optimize import brentq  # slow to import
        from scipy.special import expit, logit

        log_odds = logit(self.scale.probability(self.units).clip(1e-300, 1 - 1e-16))
        ends = logit(bad_rate) - log_odds.max() - 1, logit(bad_rate) - log_odds.min() + 1
        return float(
            brentq(lambda s: np.average(expit(log_odds + s), weights=weights) - bad_rate, *ends)
        )

    def _measures(
        self, units: Indices, sums: Floats, baseline: Distribution | None
    ) -> dict[str, float]:
        chance, everyone = self.scale.probability(units), sums[0].sum(axis=0)
        (good, bad, _), known = sums[0], sums[0, :2].sum(axis=0)
        found = {
            "count": everyone.sum(),
            "predicted": np.average(chance, weights=known if known.any() else everyone),
        }
        if baseline is not None:
            found["psi"] = baseline.psi(units, everyone, sums[2].sum())
        if known.any():
            # Each row adds the variance of its own miss. Weights may depend on the outcome.
            variance = sums[1, 0] @ chance**2 + sums[1, 1] @ (1 - chance) ** 2
            if (sums[0] == sums[1]).all():  # without them, the card itself says what it is
                variance = known @ (chance * (1 - chance))
            z = (bad.sum() - known @ chance) / math.sqrt(variance or 1e-300)
            found["bad_rate"] = bad.sum() / known.sum()
            found["brier"] = (good @ chance**2 + bad @ (1 - chance) ** 2) / known.sum()
            found["calibration_p"] = math.erfc(abs(z) / math.sqrt(2))
        return found | (_ranking(sums[0, :2], sums[1, :2]) if good.any() and bad.any() else {})


def _ranking(weights: Floats, squares: Floats) -> dict[str, float]:
    """Compute AUC and KS, and DeLong's error, from the goods and bads of each score."""
    shares = evidence.shares(weights)
    goods_below, bads_below = shares.cumsum(axis=1)
    # For a good, the share of bads that it outscores; for a bad, that of goods that outscore it.
    placements = np.array([bads_below - shares[1] / 2, 1 - goods_below + shares[0] / 2])
    auc = float(shares[0] @ placements[0])
    found = {"auc": auc, "gini": 2 * auc - 1, "ks": float(abs(goods_below - bads_below).max())}
    spare = weights.sum(axis=1) ** 2 - squares.sum(axis=1)  # n (n - 1) without weights
    if (spare > 1e-9 * squares.sum(axis=1)).all():
        found["gini_se"] = 2 * math.sqrt(
            ((squares * (placements - auc) ** 2).sum(axis=1) / spare).sum()
        )
    return found
