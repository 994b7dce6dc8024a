"""A card on other rows."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from polars_chibin.bins.expressions import check_columns
from polars_chibin.bins.feature import Feature, Outcome
from polars_chibin.scan.group_sums import GroupSums
from polars_chibin.scan.labels import Label
from polars_chibin.scan.passes import scan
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
    if all(outcome.column in source.schema for outcome in fitted):
        source = recall.with_fitted_target(fitted, source)
    source = recall.with_fitted_kind(fitted, recall.with_fitted_weights(fitted, source))
    source.inspect()
    keys, check = keys_of(by, source.schema), partial(check_columns, [*points.rules.values()])
    (sums,) = scan(source, [*keys.values(), points.total(lenient=True)], [GroupSums], check)
    cells, bad = sums.result(), None
    if source.target is not None:
        bad = recall.bad_among(fitted, source, {*cells["label"].drop_nulls().unique()}, event)
    elif event is not None:
        raise TypeError("event needs a target")
    counts = ScoreCounts.of(cells, [*keys], bad, source.weighting, points.scale)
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
