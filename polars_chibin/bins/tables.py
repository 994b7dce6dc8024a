"""Bins as tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.bins.notes import all_notes
from polars_chibin.targets import evidence

_OWN_COLUMNS = {
    *("feature", "index", "bin", "kind", "count", "share", "lower", "upper", "levels"),
    *("good", "bad", "bad_rate", "woe", "iv", "lift", "ks", "fitted_share", "fitted_woe"),
}
_TRENDS = {(1,): "ascending", (-1,): "descending", (1, -1): "peak", (-1, 1): "valley"}
_SUMMARY: dict[str, Any] = {
    "feature": pl.String,
    "n_bins": pl.UInt32,
    "iv": pl.Float64,
    "gini": pl.Float64,
    "ks": pl.Float64,
    "trend": pl.String,
    "missing_share": pl.Float64,
    "notes": pl.String,
}


def identity(features: Iterable[Feature]) -> dict[str, pl.Series]:
    """Make the columns that say which bin a row is of."""
    rows = [
        (feature.name, index, label, kind)
        for feature in features
        for index, (label, kind) in enumerate(zip(labels_of(feature), feature.kinds, strict=True))
    ]
    schema = {"feature": pl.String, "index": pl.UInt32, "bin": pl.String, "kind": pl.String}
    return {
        name: pl.Series([row[i] for row in rows], dtype=dtype)
        for i, (name, dtype) in enumerate(schema.items())
    }


def size_columns(sizes: Floats, whole: bool) -> dict[str, Any]:
    """Compute the columns that need no target. Here and below, bins run along the last axis."""
    return {"count": typed_counts(sizes, whole), "share": evidence.shares(sizes)}


def target_columns(
    classes: Sequence[str], counts: Floats, rows: Any, whole: bool
) -> dict[str, Any]:
    """Compute the columns that need a target. Classes run along the axis before the bins."""
    if len(classes) < 2:
        return {}
    if len(classes) > 2:
        prefix = "count_" * bool(_OWN_COLUMNS.intersection(classes))
        return {prefix + c: typed_counts(counts[..., k, :], whole) for k, c in enumerate(classes)}
    good, bad = counts[..., 0, :], counts[..., 1, :]
    goods, bads = evidence.shares(good), evidence.shares(bad)
    woe = evidence.woe(goods, bads, rows)
    return {
        "good": typed_counts(good, whole),
        "bad": typed_counts(bad, whole),
        "bad_rate": evidence.ratio(bad, good + bad),
        "woe": woe,
        "iv": (goods - bads) * woe,
        "lift": evidence.ratio(bads, evidence.shares(good + bad)),
        "ks": np.abs(_cumulative_shares(good) - _cumulative_shares(bad)),
    }


def _cumulative_shares(counts: Floats) -> Floats:
    sums = counts.cumsum(axis=-1)
    return evidence.ratio(sums, sums[..., -1:])


def stack(blocks: Sequence[dict[str, Any]]) -> dict[str, pl.Series]:
    """Put blocks of columns under each other. NaN, and what a block lacks, becomes null."""
    columns = {}
    for name in dict.fromkeys(name for block in blocks for name in block):
        parts = [
            block[name] if name in block else np.full(block["count"].shape, np.nan)
            for block in blocks
        ]
        values = np.concatenate(parts, axis=None)
        columns[name] = pl.Series(values, nan_to_null=bool(np.isnan(values).any()))
    return columns


def table(features: Sequence[Feature]) -> pl.DataFrame:
    return pl.DataFrame(identity(features) | stack([_measures(feature) for feature in features]))


def feature_table(feature: Feature) -> pl.DataFrame:
    """Make one feature's table, which also has its bins' ends or levels."""
    domain, others = feature.domain, len(feature.kinds) - feature.regular
    if feature.groups is None:
        cuts = domain.series(feature.cuts or ()).extend_constant(None, others + 1)
        return table([feature]).with_columns(lower=cuts.shift(1), upper=cuts)
    levels: list[list[Any]] = [[] for _ in feature.kinds]
    slots = [*feature.groups, *(special.values for special in feature.specials)]
    for home, values in zip(feature.homes.tolist(), slots, strict=False):
        levels[home] += values
    lists = pl.concat([domain.series(values).implode() for values in levels])
    return table([feature]).with_columns(levels=lists)


def summary(features: Iterable[Feature]) -> pl.DataFrame:
    rows = [_summary_row(feature) for feature in features]
    rows.sort(key=lambda row: 1 if row[2] is None else -row[2])
    return pl.DataFrame(rows, schema=_SUMMARY, orient="row")


def history(feature: Feature) -> pl.DataFrame:
    merges = feature.history()
    return pl.DataFrame(
        merges._replace(iv=merges.iv or (None,) * len(merges.chi2))._asdict(),  # type: ignore[arg-type]
        schema={"n_bins": pl.UInt32, "chi2": pl.Float64, "reason": pl.String, "iv": pl.Float64},
    )


def _measures(feature: Feature) -> dict[str, Any]:
    counts, (classes, rows, whole, *_) = feature.bin_counts, feature.outcome
    columns = size_columns(counts.sum(axis=1), whole) | target_columns(
        classes, counts.T, rows, whole
    )
    return columns | {"woe": feature.woe} if feature.has_woe else columns


def typed_counts(counts: Floats, whole: bool) -> Any:
    return counts.astype(np.int64) if whole and counts.max(initial=0) < 2**63 else counts


def _summary_row(feature: Feature) -> tuple[Any, ...]:
    iv = gini = ks = trend = None
    if feature.has_woe:
        goods, bads = feature.class_shares
        iv, (gini, ks) = feature.iv, map(float, evidence.ranking_power(goods, bads, feature.woe))
        trend = _trend(feature.bin_counts[: feature.regular]) if feature.ordered else None
    missing = float(feature.counts[feature.missing_slot].sum() / feature.counts.sum())
    return (
        feature.name,
        feature.regular,
        iv,
        gini,
        ks,
        trend,
        missing,
        "; ".join(all_notes(feature)),
    )


def _trend(counts: Floats) -> str | None:
    rates = evidence.shares(counts[counts.any(axis=1)])[:, 1]
    signs = tuple(int(sign) for sign, _ in groupby(filter(None, np.sign(np.diff(rates)))))
    return _TRENDS.get(signs, "mixed") if signs else None
