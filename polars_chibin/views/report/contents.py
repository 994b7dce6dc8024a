"""What a report says, in order."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from typing import Any

import polars as pl

from polars_chibin.bins import edits, tables
from polars_chibin.bins.feature import Feature, Outcome
from polars_chibin.export.cards import Card
from polars_chibin.scorecard import records
from polars_chibin.targets.base import typed_counts
from polars_chibin.views import card_charts, display
from polars_chibin.views.report import features as feature_sections
from polars_chibin.views.report import verdicts
from polars_chibin.views.report.checks import Baseline
from polars_chibin.views.report.document import (
    Block,
    Column,
    Document,
    Section,
    Table,
    rows_to_columns,
)
from polars_chibin.views.report.samples import Counts, Samples

Features = Mapping[str, Feature]

_SIZES = ("count", "rows", "no_outcome", "bad", "bad_rate", "exposure", "events", "mean", "std")
_MEASURES = ("predicted", "auc", "gini", "gini_se", "ks", "brier", "calibration_p")


def document(features: Features, card: Card | None, samples: Samples) -> Document:
    baseline, source = _baseline(card, samples)
    judged = [verdicts.Judged(sample, baseline) for sample in samples.each]
    sections = [_overview(features, card, samples)]
    if judged:
        means = any(each.target.score_name == "mean" for each in features.values())
        sections.append(
            verdicts.verdict(judged, samples.by, source, "mean" if means else "bad_rate")
        )
    if samples.by is not None:
        sections.append(verdicts.periods(judged, samples.by, _periods(samples)))
    summary = tables.summary(features.values())
    if card:
        sections += [*_model(features, card), *_performance(samples, baseline)]
    sections.append(_features(features, summary))
    order = list(features) if card else summary["feature"]
    sections += [
        feature_sections.section(features[name], card, judged, samples.by) for name in order
    ]
    sections.append(_edits(features))
    return Document("Scorecard report" if card else "Binning report", sections)


def _baseline(card: Card | None, samples: Samples) -> tuple[Baseline, str]:
    """Take the training rows, or for a card from given coefficients the first sample."""
    if card and (training := card[3]):
        gini, error = map(training.performance.get, ("gini", "gini_se"))
        return Baseline(training.scores, gini, error, training.bins), "the training rows"
    if not samples.each or (scores := samples.each[0].whole.scores) is None:
        return Baseline(None, None, None), "the fit"
    gini, error = map(scores.performance(None).row(0, named=True).get, ("gini", "gini_se"))
    return Baseline(scores.distribution(), gini, error), f"the sample {samples.each[0].name!r}"


def _overview(features: Features, card: Card | None, samples: Samples) -> Section:
    training = card[3] if card else None
    outcomes = [training.outcome] if training else [each.outcome for each in features.values()]
    settings = {
        "Target": _distinct(map(_target, outcomes)),
        "Target of the samples": samples.target,
        "Weights": _distinct(map(_weights, outcomes)),
        "Features": f"{len(features):,}",
        "Binned by": _methods(features),
        "Edits by hand": f"{sum(len(each.edits) for each in features.values()):,}",
        "Followed by": samples.by,
    }
    if card:
        points, terms, candidates, _ = card
        scale = points.scale
        lowest, highest = scale.printed(
            [sum(map(end, points.units.values())) for end in (min, max)]
        )
        regression = "Logistic regression on WOE" + ", with given coefficients" * (not training)
        settings["Features"] = f"{len(features):,}" + f" of {len(candidates):,} candidates" * bool(
            candidates
        )
        settings["Model"] = regression if terms else "Cuts and points, fitted together"
        settings["Scale"] = (
            f"{scale.points:g} points mean odds of {scale.odds:g} goods to 1 bad, and "
            f"{scale.pdo:g} more points double the odds"
        )
        settings["Possible scores"] = f"{lowest} to {highest}; higher is safer"
    settings["Written by"] = f"polars_chibin {version('polars-chibin')}"
    names, values = zip(*((k, v) for k, v in settings.items() if v), strict=True)
    rows = [{"sample": each.name} | _sizes(each.whole)[0] for each in samples.each]
    fitted: Mapping[str, Any] = {}
    if training:
        fitted = training.performance
    elif features and len({each.target.totals for each in features.values()}) == 1:
        total = display.with_total(next(iter(features.values()))).row(-1, named=True)
        fitted = {name: total[name] for name in _SIZES if name in total}
    if fitted and not any(_has_figures(row, fitted) for row in rows):
        rows.insert(0, {"sample": "(as fitted)", **fitted})
    cells = rows_to_columns(rows)
    shown = {name: cells[name] for name in ("sample", *_SIZES, *_MEASURES) if name in cells}
    blocks = [Table([Column("setting", names), Column("value", values)])]
    return Section("Overview", blocks + [Table.of(shown, "Samples")] * bool(rows))


def _has_figures(row: Mapping[str, Any], figures: Mapping[str, Any]) -> bool:
    names = (name for name in ("count", "bad_rate", "mean", "gini") if figures.get(name))
    return all(math.isclose(row.get(name) or 0, figures[name]) for name in names)


def _sizes(counts: Counts) -> list[dict[str, Any]]:
    """Describe each group of a sample."""
    bins, scores = counts
    own = next(bins.each())[1]
    sums, everyone = (each[..., own].sum(axis=-1) for each in (bins.sums, bins.everyone))
    target, whole = bins.target, bins.whole
    columns = tables.size_columns(
        everyone[0], everyone[-1] if target.weighting == "sampling" else None, whole
    )
    unknown = everyone[0] - target.size(sums) * target.supervised
    if (unknown > 1e-9 * everyone[0]).any():
        columns["no_outcome"] = typed_counts(unknown, whole)
    if target.score_name:
        columns |= target.columns(sums[..., None], whole)
    table = pl.DataFrame(tables.stack([columns])).select(name for name in _SIZES if name in columns)
    if scores:
        measures = scores.performance(None)
        table = table.hstack(measures.select(name for name in _MEASURES if name in measures))
    return table.to_dicts()


def _periods(samples: Samples) -> dict[str, list[Any]]:
    kept = ("count", "rows", "bad_rate", "mean", "predicted", "gini")
    return rows_to_columns(
        [
            {"sample": each.name, "period": period} | {k: row[k] for k in kept if k in row}
            for each in samples.each
            if each.by_period
            for period, row in zip(each.periods, _sizes(each.by_period), strict=True)
        ]
    )


def _target(outcome: Outcome) -> str:
    target, name = outcome.target, outcome.column or outcome.expression or "unnamed"
    if not target.supervised:
        return "none"
    if target.score_name == "woe":
        return name if outcome.event is None else f"{name}, where {outcome.event!r} is bad"
    if target.score_name is None:
        return f"{name}, with the classes {', '.join(target.classes)}"
    exposure = f" over {outcome.exposure_column or 'an exposure'}" * outcome.exposed
    return f"{name}, {target.noun}{exposure}"


def _weights(outcome: Outcome) -> str:
    if not outcome.weighted:
        return "none"
    kind = "repeats of each row" if outcome.target.weighting == "repeats" else "sampling weights"
    return f"{outcome.weight_column or 'an expression'}, as {kind}"


def _methods(features: Features) -> str | None:
    """Name the commonest method. Each feature's section has its own."""
    methods = Counter(each.method for each in features.values())
    if len(methods) < 2:
        return next(iter(methods), None)
    method, count = methods.most_common(1)[0]
    share = f"for {count:,} of {len(features):,} features; each feature's section names its own"
    return f"{method or 'A method not on record'}, {share}"


def _distinct(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(texts))


def _model(features: Features, card: Card) -> Iterator[Section]:
    points, terms, candidates, _ = card
    if terms:
        about = (
            "The regression is of bad on each feature's WOE, so its coefficient should be negative."
        )
        yield Section("Coefficients", [about, Table.of(records.coefficient_table(terms, features))])
    if candidates:
        table = records.selection_table(candidates)
        taken, left = (table.filter(keep=keep).drop("keep") for keep in (True, False))
        blocks: list[Block] = [
            Table.of(left, "Left out") if left.height else "No feature was left out."
        ]
        if taken["step"].sum():  # they came in one by one
            blocks.append(Table.of(taken.sort("step", maintain_order=True), "Taken"))
        yield Section("Selection", blocks)
    table = tables.table(list(features.values())).with_columns(
        points=pl.concat(points.lookups[name].results for name in features)
    )
    shown = table.select("feature", "index", "bin", "count", "share", "bad_rate", "woe", "points")
    yield Section(
        "Points", ["A score is the sum of one bin's points for each feature.", Table.of(shown)]
    )


def _performance(samples: Samples, baseline: Baseline) -> Iterator[Section]:
    scores = {each.name: each.whole.scores for each in samples.each if each.whole.scores}
    if not scores:
        return
    about = (
        "Bands had equal shares of the baseline's rows, and the best comes first. A cut-off at a "
        "band's lowest score approves that band and those above it."
    )
    gains = [Table.of(each.gains(baseline.scores, 10), name) for name, each in scores.items()]
    yield Section("Gains and cut-offs", [about, *gains])
    curves: list[Block] = [card_charts.scores(scores)]
    if ranked := {name: each for name, each in scores.items() if card_charts.ranks(each)}:
        curves = [
            card_charts.roc(scores),
            card_charts.calibration(scores, baseline.scores),
            *curves,
            card_charts.cut_offs(scores),
        ]
    for name, each in ranked.items():
        curves += [card_charts.ks(each, name), card_charts.classes(each, name)]
    yield Section("Curves", curves)


def _features(features: Features, summary: pl.DataFrame) -> Section:
    blocks: list[Block] = [Table.of(summary.drop("notes"))] if features else ["There are none."]
    return Section("Features", blocks)


def _edits(features: Features) -> Section:
    table = edits.table(features.values())
    return Section("Edits", [Table.of(table) if table.height else "No edits are on record."])
