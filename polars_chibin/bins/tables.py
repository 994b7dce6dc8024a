"""Bins as tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.bins.notes import all_notes
from polars_chibin.bins.rule import Grid
from polars_chibin.methods.trend import trend_of
from polars_chibin.targets import evidence
from polars_chibin.targets.base import typed_counts

_SUMMARY: dict[str, Any] = {
    "feature": pl.String,
    "n_bins": pl.UInt32,
    "iv": pl.Float64,
    "gini": pl.Float64,
    "ks": pl.Float64,
    "explained": pl.Float64,
    "p_value": pl.Float64,
    "trend": pl.String,
    "missing_share": pl.Float64,
    "notes": pl.String,
}


def identity(features: Iterable[Feature]) -> dict[str, pl.Series]:
    """Make the columns that say which bin a row is of."""
    rows = [
        (feature.name, index, label, kind)
        for feature in features
        for index, (label, kind) in enumerate(
            zip(labels_of(feature.rule), feature.rule.kinds, strict=True)
        )
    ]
    schema = {"feature": pl.String, "index": pl.UInt32, "bin": pl.String, "kind": pl.String}
    return {
        name: pl.Series([row[i] for row in rows], dtype=dtype)
        for i, (name, dtype) in enumerate(schema.items())
    }


def size_columns(sizes: Floats, rows: Floats | None, whole: bool) -> dict[str, Any]:
    """Make the columns that need no target. `rows` are the unweighted ones, if they differ."""
    unweighted = {} if rows is None else {"rows": typed_counts(rows, whole=True)}
    return {"count": typed_counts(sizes, whole), **unweighted, "share": evidence.shares(sizes)}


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
    """Make one feature's table, which also has its bins' ends, levels or cells."""
    if isinstance(rule := feature.rule, Grid):
        cells = [[(cell.first, cell.second) for cell in each] for each in rule.by_bin]
        pairs = pl.Series(cells, dtype=pl.List(pl.Array(pl.UInt32, 2)))
        return table([feature]).with_columns(cells=pairs)
    domain = rule.domain
    if not rule.categorical:
        cuts = domain.series(rule.cuts).extend_constant(None, len(rule.kinds) - rule.regular + 1)
        return table([feature]).with_columns(lower=cuts.shift(1), upper=cuts)
    levels = ([v for each in found for v in getattr(each, "values", ())] for found in rule.by_bin)
    lists = pl.concat([domain.series(values).implode() for values in levels])
    return table([feature]).with_columns(levels=lists)


def summary(features: Iterable[Feature]) -> pl.DataFrame:
    rows = [_summary_row(feature) for feature in features]
    rows.sort(key=lambda row: -row.get("iv", row.get("explained", -1)))
    means = sum("explained" in row for row in rows)
    idle = ["explained"] if not means else ["iv", "gini", "ks"] if means == len(rows) else []
    return pl.DataFrame(rows, schema={k: v for k, v in _SUMMARY.items() if k not in idle})


def history(feature: Feature) -> pl.DataFrame:
    (*columns, gain), name = feature.history(), feature.target.gain_name or "iv"
    return pl.DataFrame(
        [*columns, gain or (None,) * len(columns[0])],
        schema={"n_bins": pl.UInt32, "chi2": pl.Float64, "reason": pl.String, name: pl.Float64},
        orient="col",
    )


def _measures(feature: Feature) -> dict[str, Any]:
    target, sums, whole = feature.target, feature.bin_sums, feature.outcome.whole
    rows = target.rows(sums).sum(axis=0) if target.weighting == "sampling" else None
    columns = size_columns(target.size(sums), rows, whole) | target.columns(sums, whole)
    if target.score_name:
        columns[target.score_name] = feature.scores
    return columns | {"iv": feature.gains} if "iv" in columns else columns


def _summary_row(feature: Feature) -> dict[str, Any]:
    rule, target, sums = feature.rule, feature.target, feature.bin_sums
    row = {
        "feature": feature.name,
        "n_bins": rule.regular,
        "p_value": feature.p_value,
        "missing_share": _missing_share(feature),
        "notes": "; ".join(all_notes(feature)),
    }
    if target.gain_name:
        row |= target.strength(sums, feature.scores) | {target.gain_name: feature.gain}
        row["trend"] = trend_of(target, sums[:, : rule.regular]) if rule.ordered else None
    return row


def _missing_share(feature: Feature) -> float:
    """Weigh the missing rows; of a crossed feature, those in a missing bin of either column."""
    sizes = feature.target.size(feature.sums)
    if not isinstance(rule := feature.rule, Grid):
        return float(sizes[rule.missing_place] / sizes.sum())
    first, second = (np.equal(axis.kinds, "missing") for axis in rule.axes)
    return float(sizes @ np.logical_or.outer(first, second).ravel() / sizes.sum())
