"""A card on other rows."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from polars_chibin.arrays import Indices
from polars_chibin.bins.expressions import check_columns
from polars_chibin.bins.feature import Feature, Outcome
from polars_chibin.scan.blocks import Block
from polars_chibin.scan.group_sums import GroupSums
from polars_chibin.scan.labels import Label
from polars_chibin.scan.passes import Plan, scan
from polars_chibin.scan.source import Source
from polars_chibin.scorecard.points import Points
from polars_chibin.scorecard.records import Training
from polars_chibin.targets import evidence
from polars_chibin.validation import recall, samples
from polars_chibin.validation.groups import By, keys_of
from polars_chibin.validation.scores import ScoreCounts


def count_scores(
    points: Points, fitted: Sequence[Outcome], source: Source, event: Label, by: By
) -> ScoreCounts:
    """Count the goods and bads of each score. The fit's target is used if the rows have it."""
    source = _as_fitted(fitted, source)
    keys, check = keys_of(by, source.schema), partial(check_columns, [*points.rules.values()])
    (sums,) = scan(source, [*keys.values(), points.total(lenient=True)], [GroupSums], check)
    return _arranged(points, fitted, source, event, [*keys], sums.result())


def count_bins_and_scores(
    points: Points, features: Mapping[str, Feature], source: Source, event: Label, by: By
) -> tuple[samples.Evaluation, ScoreCounts]:
    """Count the goods and bads of each bin and of each score, in one pass."""
    fitted = recall.outcomes(features)
    source = _as_fitted(fitted, source)
    keys, units = keys_of(by, source.schema), [np.array(points.units[name]) for name in features]
    plans: list[Plan] = [samples.bin_sums(features), partial(_ScoreSums, units)]
    bins, scores = samples.scan_bins_together(features, source, plans, [*keys.values()])
    counts = _arranged(points, fitted, source, event, [*keys], scores.result())
    return samples.arranged(features, source, event, [*keys], bins.result()), counts


class _ScoreSums(GroupSums):
    """Sums for each score, from each feature's bin index, and for the columns after those."""

    def __init__(self, units: Sequence[Indices]) -> None:
        super().__init__()
        self.units = units

    def keys(self, block: Block) -> list[pl.Series]:
        columns, total = block.columns, np.zeros(block.rows, dtype=np.int64)
        for units, index in zip(self.units, columns, strict=False):
            total += units.take(index.to_numpy())
        return [*columns[len(self.units) :], pl.Series(total)]


def _as_fitted(fitted: Sequence[Outcome], source: Source) -> Source:
    if all(outcome.column in source.schema for outcome in fitted):
        source = recall.with_fitted_target(fitted, source)
    source = recall.with_fitted_kind(fitted, recall.with_fitted_weights(fitted, source))
    source.inspect()
    return source


def _arranged(
    points: Points,
    fitted: Sequence[Outcome],
    source: Source,
    event: Label,
    keys: list[str],
    cells: pl.DataFrame,
) -> ScoreCounts:
    bad = None
    if source.target is not None:
        bad = recall.bad_among(fitted, source, {*cells["label"].drop_nulls().unique()}, event)
    elif event is not None:
        raise TypeError("event needs a target")
    counts = ScoreCounts.of(cells, keys, bad, source.weighting, points.scale)
    if recall.bad_is_assumed(fitted, source, event):
        gini = counts.performance(None).select(pl.col("gini").dot("count") / pl.sum("count")).item()
        if gini < -0.1:  # far enough under 0 not to be a weak card's bad luck
            raise recall.reversal()
    return counts


def stability(
    points: Points,
    features: Mapping[str, Feature],
    training: Training | None,
    source: Source,
    by: By,
) -> pl.DataFrame:
    """Compare each feature's bins with the training rows', and say what that does to the score."""
    fitted = [training.outcome] if training else recall.outcomes(features)
    found = samples.count(features, recall.with_fitted_weights(fitted, source), None, by)
    table = found.stability(training.bins if training else None)
    shifts = []
    for feature, own in found.each():
        then = np.array(training.bins[feature.name]) if training else feature.baseline
        moved = evidence.shares(found.everyone[0, :, own]) - evidence.shares(then)
        shifts.append(moved @ points.lookups[feature.name].results.to_numpy())
    table = table.drop("count")
    return table.insert_column(table.width - 1, pl.Series("points_shift", np.concatenate(shifts)))
