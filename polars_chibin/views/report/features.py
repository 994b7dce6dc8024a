"""A section for each feature: its bins as they were fitted, beside those of each sample."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from polars_chibin.bins import tables
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.notes import all_notes
from polars_chibin.bins.rule import Grid
from polars_chibin.export.cards import Card
from polars_chibin.targets.evidence import shares
from polars_chibin.validation.samples import Evaluation
from polars_chibin.views import charts, display
from polars_chibin.views.figures import distinct
from polars_chibin.views.report.document import (
    Block,
    Column,
    Section,
    Table,
    filled,
    rows_to_columns,
)
from polars_chibin.views.report.verdicts import Judged


def section(
    feature: Feature, card: Card | None, judged: Sequence[Judged], by: str | None
) -> Section:
    fitted = display.with_total(feature).drop("kind")
    if card:
        fitted = fitted.with_columns(points=_points(feature, card).extend_constant(None, 1))
    own = {each.name: _of(feature, each.sample.whole.bins).table() for each in judged}
    beside = _with_baseline(feature, own)
    blocks: list[Block] = []
    if not judged or isinstance(feature.rule, Grid):
        blocks.append(charts.feature_figure(feature))
    if judged:
        colours = {name: distinct(place) for place, name in enumerate(own)}
        blocks.append(charts.comparison_figure(feature, beside, colours))
    titles = {name: name for name in feature.target.classes if name in fitted}  # the user's labels
    columns = [Column.of(each.name, each.to_list(), titles.get(each.name)) for each in fitted]
    blocks += [Table(filled(columns), "As fitted", total=True)]
    blocks += [f"Binned by {feature.method}."] if feature.method else []
    blocks += [f"Note: {note}" for note in all_notes(feature)]
    if judged:
        rows = [row for each in judged for row in _stability(feature, card, each, False)]
        blocks += [_comparison(beside), Table.of(rows_to_columns(rows), "Stability")]
    if by is not None:
        blocks += _periods(feature, card, judged, by)
    return Section(feature.name, blocks, is_feature=True)


def _of(feature: Feature, bins: Evaluation) -> Evaluation:
    """Keep one feature's sums."""
    own = next(own for each, own in bins.each() if each is feature)
    sums, everyone = bins.sums[..., own], bins.everyone[..., own]
    return replace(bins, features={feature.name: feature}, sums=sums, everyone=everyone)


def _with_baseline(
    feature: Feature, samples: Mapping[str, pl.DataFrame]
) -> dict[str, pl.DataFrame]:
    """Put the fit first. A sample that has the very same figures stands for it."""
    fitted = tables.table([feature]).with_columns(share=shares(feature.baseline))
    measures = [name for name in ("share", "bad_rate", "mean") if name in fitted]
    for name, table in samples.items():
        if set(measures) <= set(table.columns):
            now, then = (each.select(measures).to_numpy() for each in (table, fitted))
            if np.allclose(now, then, rtol=1e-12, atol=0, equal_nan=True):
                return {name: table, **samples}
    name = "fit"
    while name in samples:
        name = f"({name})"
    return {name: fitted, **samples}


def _comparison(samples: Mapping[str, pl.DataFrame]) -> Table:
    shown = charts.in_use(list(samples.values()))
    samples = {name: table.filter(shown) for name, table in samples.items()}
    first = next(iter(samples.values()))
    columns = [Column.of(name, first[name].to_list()) for name in ("index", "bin")]
    for measure in ("share", "bad_rate", "mean"):
        columns += [
            Column.of(measure, table[measure].to_list(), f"{measure.replace('_', ' ')}, {name}")
            for name, table in samples.items()
            if measure in table
        ]
    return Table(filled(columns), "In each sample")


def _stability(
    feature: Feature, card: Card | None, judged: Judged, by_period: bool
) -> Iterator[dict[str, Any]]:
    sample = judged.sample
    counts, lights = (
        (sample.by_period, judged.by_period) if by_period else (sample.whole, judged.whole)
    )
    assert counts
    assert lights
    bins = _of(feature, counts.bins)
    for group, row in enumerate(bins.stability().drop("feature").to_dicts()):
        row["psi"] = lights.drift[feature.name][group]
        if card:
            then = np.array(card[3].bins[feature.name]) if card[3] else feature.baseline
            moved = shares(bins.everyone[0, group]) - shares(then)
            row["points_shift"] = float(moved @ _points(feature, card).to_numpy())
        if "unseen" not in feature.rule.kinds:
            del row["unseen_share"]
        yield (
            {"sample": sample.name} | row | ({"period": sample.periods[group]} if by_period else {})
        )


def _periods(feature: Feature, card: Card | None, judged: Sequence[Judged], by: str) -> list[Block]:
    cells = rows_to_columns(
        [row for each in judged for row in _stability(feature, card, each, True)]
    )
    counts = (each.sample.by_period for each in judged)
    parts = [_of(feature, each.bins).table().drop("period") for each in counts if each]
    table = pl.concat(parts, how="diagonal_relaxed")
    if isinstance(feature.rule, Grid):
        table = table.with_columns(bin=pl.format("bin {}", "index"))
    title = f"{feature.name}, by {by}"
    columns = [
        Column.of(name, own, by if name == "period" else None) for name, own in cells.items()
    ]
    return [
        charts.drift_figure(table, title, by, cells["period"], cells["sample"]),
        Table(filled(columns), f"Stability, by {by}", folded=True),
    ]


def _points(feature: Feature, card: Card) -> pl.Series:
    return card[0].lookups[feature.name].results
