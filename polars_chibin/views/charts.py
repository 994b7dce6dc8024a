"""Charts of bins."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats, Mask
from polars_chibin.bins import tables
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.bins.rule import Grid
from polars_chibin.errors import require_choice, require_extra
from polars_chibin.notes import THIN_ROWS
from polars_chibin.views import figures, vega
from polars_chibin.views.display import Style, printable, strength, with_total
from polars_chibin.views.figures import BAD, GOOD, INK, Columns, HeatMap, Panel, Series
from polars_chibin.views.vega import Spec

if TYPE_CHECKING:
    import altair as alt

Line: TypeAlias = Literal["bad_rate", "woe", "mean"]

_TITLES = {"bad_rate": "bad rate", "woe": "WOE", "mean": "mean"}
_APART = ("#4d4d4d", "#9b7fb8", "#a8a8a8", "#5e3c99", "#c9b8dc")  # for bins that are not regular
_LONGEST_NAME = 60  # of a bin in a legend


def chart(spec: Spec) -> alt.TopLevelMixin:
    altair = require_extra("altair", "plot")
    return altair.Chart.from_dict(spec, validate=True)  # type: ignore[no-any-return]


def feature_spec(feature: Feature, line: Line | None = None) -> Spec:
    return vega.spec_of(feature_figure(feature, line))


def drift_spec(evaluated: pl.DataFrame) -> Spec:
    """Draw one feature's shares, and rates if known, by group: the table's second column."""
    groups = period_labels(evaluated.filter(index=0).to_series(1))
    table, by = evaluated.drop(pl.selectors.by_index(1)), evaluated.columns[1]
    return vega.view_of(
        drift_figure(table, evaluated["feature"][0], by, groups, [""] * len(groups))
    )


def ranking_spec(features: Mapping[str, Feature]) -> Spec:
    ranked = sorted(features.values(), key=lambda feature: -feature.gain)
    explained = any(feature.target.gain_name == "explained" for feature in ranked)
    rows = [
        {"feature": name, "gain": f.gain, "label": label, "text": f"{name}: {label}"}
        for f in ranked
        for name, label in [(printable(f.name), f"{f.gain:{'.1%' if explained else '.3f'}}")]
    ]
    axis = {"title": "share explained", "format": ".1~%"} if explained else {"title": "IV"}
    y = {"field": "feature", "type": "nominal", "sort": None, "title": None}
    text = {"type": "text", "align": "left", "dx": 4, "aria": False}
    return {
        "width": 400,
        "data": {"values": rows},
        "encoding": {
            "x": {"field": "gain", "type": "quantitative", "axis": axis | {"tickCount": 6}},
            "y": y | {"axis": {"labelLimit": 0, "ticks": False, "labelPadding": 6}},
        },
        "layer": [
            {"mark": {"type": "bar", "color": GOOD}, "encoding": vega.DESCRIBED},
            {"mark": text, "encoding": {"text": {"field": "label"}}},
        ],
    }


def feature_figure(feature: Feature, line: Line | None = None) -> Columns | HeatMap:
    """Show each bin's rows and its rate. Bins that are not regular are left out if empty."""
    lines: list[Line] = ["mean"] if feature.target.score_name == "mean" else ["bad_rate", "woe"]
    require_choice("line", line := line or lines[0], lines)
    title, table = feature.name + strength(feature, " ({})", 3), tables.table([feature])
    if isinstance(feature.rule, Grid):
        return _heat_map(feature, feature.rule, title, table, line if line in table else "share")
    shown, classes = in_use([table]), feature.target.classes
    colours = [GOOD, BAD] if len(classes) <= 2 else [*map(figures.distinct, range(len(classes)))]
    bars = [
        Series("rows" if len(classes) == 1 else name, sums[shown], colour, labelled=True)
        for name, sums, colour in zip(classes, feature.bin_sums, colours, strict=False)
    ]
    table, panel = table.filter(shown), None
    if feature.target.score_name:
        rates = Series(_TITLES[line], floats(table[line]), INK, thin(table), labelled=True)
        panel = _rates(line, [rates], 0.0 if line == "woe" else with_total(feature)[line][-1])
    rows = Panel("rows", bars, stacked=True)
    return Columns(title, table["bin"].to_list(), _runs(table), panel, rows)


def comparison_figure(
    feature: Feature, samples: Mapping[str, pl.DataFrame], colours: Mapping[str, str]
) -> Columns:
    """Show each bin's share and rate in several samples. The first is the baseline."""
    shown, shares = in_use(list(samples.values())), []
    rates: list[Series] = []
    line: Line = "mean" if feature.target.score_name == "mean" else "bad_rate"
    for name, whole in samples.items():
        table, colour = whole.filter(shown), colours.get(name, INK)
        shares.append(Series(name, floats(table["share"]), colour))
        if line in table:
            rates.append(Series(name, floats(table[line]), colour, thin(table), not rates))
    overall = with_total(feature)[line][-1] if feature.target.score_name else None
    crossed = isinstance(feature.rule, Grid)  # whose labels are long, and whose map is beside this
    return Columns(
        feature.name + strength(feature, " ({})", 3),
        [f"bin {index}" for index in table["index"]] if crossed else table["bin"].to_list(),
        _runs(table),
        _rates(line, rates, overall) if rates else None,
        Panel("share", shares, percent=True),
    )


def drift_figure(
    table: pl.DataFrame, title: str, by: str, periods: Sequence[str], samples: Sequence[str]
) -> Columns:
    """Show each bin's share and rate in each period. The table has all bins for each in turn."""
    bins = [own for own in table.partition_by("index") if own["count"].sum()]
    firsts = pl.concat(own.head(1) for own in bins)
    line = next((name for name in ("bad_rate", "mean") if name in table), None)
    shares, rates = [], []
    for own, colour in zip(bins, _bin_colours(firsts), strict=True):
        name = own["bin"][0]
        if len(name) > _LONGEST_NAME:
            name = textwrap.shorten(
                f"bin {own['index'][0]}: {name}", _LONGEST_NAME, placeholder=" …"
            )
        shares.append(Series(name, floats(own["share"]), colour))
        if line:
            rates.append(Series(name, floats(own[line]), colour, thin(own)))
    lines = _rates(line, rates, None) if line else None
    return Columns(title, periods, samples, lines, Panel("share", shares, True, True), by)


def period_labels(periods: pl.Series) -> list[str]:
    """Spell the values of `by`. The first days of months are those months."""
    if periods.dtype in (pl.Date, pl.Datetime):
        for unit, form in (("1mo", "%Y-%m"), ("1d", "%Y-%m-%d")):
            if (periods == periods.dt.truncate(unit)).all():
                periods = periods.dt.to_string(form)
                break
    return ["null" if value is None else str(value) for value in periods]


def floats(column: pl.Series) -> Floats:
    return column.cast(pl.Float64).to_numpy()


def thin(table: pl.DataFrame) -> Mask:
    """Mark the rows of a table that stand for too few rows of data to be allowed a say."""
    if "rows" not in table and "good" in table:
        return floats(table["good"] + table["bad"]) < THIN_ROWS
    return floats(table["rows" if "rows" in table else "count"]) < THIN_ROWS


def _rates(line: str, series: Sequence[Series], overall: float | None) -> Panel:
    return Panel(
        _TITLES[line], series, line == "bad_rate", overall=overall, from_zero=line != "mean"
    )


def in_use(samples: Sequence[pl.DataFrame]) -> Mask:
    filled = np.any([floats(table["count"]) > 0 for table in samples], axis=0)
    return np.asarray(filled | (samples[0]["kind"] == "regular").to_numpy())


def _runs(table: pl.DataFrame) -> list[str | None]:
    return ["" if kind == "regular" else None for kind in table["kind"]]


def _bin_colours(bins: pl.DataFrame) -> list[str]:
    """Colour regular bins from the safest to the riskiest, or else in their order."""
    regular = bins.filter(kind="regular")
    risk = regular["index"]
    ramp: Sequence[str] = figures.LOW_TO_HIGH
    if "fitted_woe" in bins or "fitted_mean" in bins:
        risk = -regular["fitted_woe"] if "fitted_woe" in bins else regular["fitted_mean"]
        ramp = figures.SAFE_TO_RISKY
    places = (floats(risk.rank("ordinal")) - 1) / max(len(risk) - 1, 1)
    if len(risk) <= len(ramp):  # the ramp's own colours are the easiest to tell apart
        places = np.rint(places * (len(ramp) - 1)) / (len(ramp) - 1)
    apart = (_APART[place % len(_APART)] for place in range(bins.height - regular.height))
    return [*figures.shades(places, ramp), *apart]


def _heat_map(
    feature: Feature, grid: Grid, title: str, table: pl.DataFrame, measure: str
) -> HeatMap:
    values = floats(table[measure])
    risk, known = -values if measure == "woe" else values, np.isfinite(values)
    low, high = Panel("", [Series("", risk, INK, thin(table))], from_zero=False).limits
    ramp = figures.LOW_TO_HIGH if measure == "share" else figures.SAFE_TO_RISKY
    colours = figures.shades((np.nan_to_num(risk) - low) / (high - low), ramp)
    spell = Style.of(measure, values.tolist()).spell
    sizes = feature.target.size(feature.sums).reshape(grid.shape)
    down, across = (
        np.equal(axis.kinds, "regular") | sizes.any(axis=1 - place)
        for place, axis in enumerate(grid.axes)
    )
    first = list(compress(labels_of(grid.first), down))
    second = list(compress(labels_of(grid.second), across))
    return HeatMap(
        f"{title}: each cell's bin, and that bin's {_TITLES.get(measure, measure)}",
        (grid.first.column, grid.second.column),
        (first, second),
        np.reshape(grid.bins, grid.shape)[down][:, across].tolist(),
        [colour if filled else "#eeeeee" for colour, filled in zip(colours, known, strict=True)],
        [
            spell(value) if filled else "no rows"
            for value, filled in zip(values, known, strict=True)
        ],
    )
