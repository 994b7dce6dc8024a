"""Charts, as Vega-Lite specifications. Users' text only ever appears in them as data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import polars as pl

from polars_chibin.bins import tables
from polars_chibin.bins.feature import Feature
from polars_chibin.errors import require_choice, require_extra
from polars_chibin.views.display import printable, strength

if TYPE_CHECKING:
    import altair as alt

Line: TypeAlias = Literal["bad_rate", "woe", "mean"]
Spec: TypeAlias = dict[str, Any]

GOOD, BAD, INK, _SHADE = "#9ec1de", "#e4704f", "#22303c", "#eeeeee"
PERCENT = {"format": ".1~%"}


def chart(spec: Spec) -> alt.TopLevelMixin:
    altair = require_extra("altair", "plot")
    return altair.Chart.from_dict(spec, validate=True)  # type: ignore[no-any-return]


def feature_spec(feature: Feature, line: Line | None = None) -> Spec:
    """Draw classes as stacked bars and the line over them. Bins that are not regular are shaded."""
    table = tables.table([feature])
    lines = ["mean"] if feature.target.score_name == "mean" else ["bad_rate", "woe"]
    require_choice("line", line := line or lines[0], lines)  # type: ignore[assignment]
    classes = feature.target.classes
    rows = table.to_dicts()
    bars = [
        {"bin": row["bin"], "class": name, "rows": count}
        for row, counts in zip(rows, feature.bin_sums[: len(classes)].T.tolist(), strict=True)
        for name, count in zip(classes, counts, strict=True)
    ]
    x = {
        "field": "bin",
        "type": "nominal",
        "title": None,
        "scale": {"domain": table["bin"].to_list()},
        "axis": {"labelAngle": -30, "labelLimit": 150},
    }
    colours = {"domain": list(classes)} | ({"range": [GOOD, BAD]} if len(classes) <= 2 else {})
    layers: list[Spec] = [
        {
            "transform": [{"filter": "datum.kind != 'regular'"}],
            "mark": {"type": "rect", "color": _SHADE},
            "encoding": {"x": x},
        },
        {
            "data": {"values": bars},
            "mark": {"type": "bar", "tooltip": True, "width": {"band": 0.8}},
            "encoding": {
                "x": x,
                "y": {"field": "rows", "type": "quantitative", "axis": {"grid": False}},
                "color": {"field": "class", "type": "nominal", "scale": colours, "title": None}
                | ({"legend": None} if len(classes) == 1 else {}),
            },
        },
    ]
    title = printable(feature.name)
    if feature.target.score_name:
        title += strength(feature, "  ({})", 3)
        axis = {"orient": "right"} | (PERCENT if line == "bad_rate" else {})
        name = {"bad_rate": "bad rate", "woe": "WOE"}.get(str(line), "mean")
        y: Spec = {"field": line, "type": "quantitative", "title": name, "axis": axis}
        y |= {"scale": {"zero": line != "mean"}}
        path = {
            "transform": [{"filter": "datum.kind == 'regular'"}],
            "mark": {"type": "line", "color": INK},
        }
        points = {
            "mark": {"type": "point", "filled": True, "color": INK, "opacity": 1, "tooltip": True}
        }
        layers.append({"encoding": {"x": x, "y": y}, "layer": [path, points]})
    return {
        "title": {"text": title, "anchor": "start", "limit": 480},
        "width": min(max(56 * len(rows), 340), 1000),
        "height": 220,
        "data": {"values": rows},
        "layer": layers,
        "resolve": {"scale": {"y": "independent"}},
        "config": {"legend": {"orient": "top"}, "scale": {"bandPaddingInner": 0}},
    }


def ranking_spec(features: Mapping[str, Feature]) -> Spec:
    ranked = sorted(features.values(), key=lambda feature: -feature.gain)
    return {
        "width": 400,
        "data": {"values": [{"feature": printable(f.name), "iv": f.gain} for f in ranked]},
        "mark": {"type": "bar", "color": GOOD, "tooltip": True},
        "encoding": {
            "x": {
                "field": "iv",
                "type": "quantitative",
                "title": "share explained"
                if ranked and ranked[0].target.gain_name == "explained"
                else "IV",
            },
            "y": {
                "field": "feature",
                "type": "nominal",
                "sort": None,
                "title": None,
                "axis": {"labelLimit": 260},
            },
        },
    }


def drift_spec(evaluated: pl.DataFrame) -> Spec:
    """Draw one feature's shares, and bad rates if known, by group: the table's second column."""
    by = evaluated.columns[1]
    measures = [name for name in ("share", "bad_rate", "mean") if name in evaluated.columns]
    used = evaluated.filter(pl.col("count").sum().over("index") > 0)
    values = used.select(
        "index", "bin", *measures, group=pl.nth(1).cast(pl.String).fill_null("null")
    )
    bins = values["bin"].unique(maintain_order=True).to_list()
    shared = {
        "x": {
            "field": "group",
            "type": "ordinal",
            "sort": None,
            "title": by,
            "axis": {"labelOverlap": True},
        },
        "color": {
            "field": "bin",
            "type": "nominal",
            "title": None,
            "scale": {"domain": bins, "scheme": "tableau10" if len(bins) <= 10 else "tableau20"},
        },
    }
    panels = [
        {
            "width": 360,
            "height": 200,
            "mark": {"type": "bar" if name == "share" else "line", "tooltip": True}
            | ({} if name == "share" else {"point": True}),
            "encoding": shared
            | {
                "y": {
                    "field": name,
                    "type": "quantitative",
                    "title": name.replace("_", " "),
                    "axis": {} if name == "mean" else PERCENT,
                }
            }
            | ({"order": {"field": "index", "type": "ordinal"}} if name == "share" else {}),
        }
        for name in measures
    ]
    return {
        "title": {"text": printable(evaluated["feature"][0]), "anchor": "start", "limit": 700},
        "data": {"values": values.to_dicts()},
        "hconcat": panels,
    }
