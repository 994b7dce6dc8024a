"""Figures as Vega-Lite specifications.

Users' text is data, or a title. Every mark has its own `text` to describe it, as Vega-Lite would
otherwise build that from titles, in an expression.
"""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from polars_chibin.views.display import printable
from polars_chibin.views.figures import GREY, INK, Columns, Curves, Figure, HeatMap, Panel, ink_on

Spec: TypeAlias = dict[str, Any]

_WIDTH, _LETTER = 640, 6.3  # pixels
_MOST_LINES, _MOST_LABELLED = 8, 24
_PERCENT = {"format": ".2~%"}
DESCRIBED = {"description": {"field": "text"}, "tooltip": {"field": "text"}}
_LEGEND = {"orient": "top", "title": None, "labelLimit": 0, "labelFontSize": 11}
_CONFIG = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "axis": {"labelFontSize": 11, "titleFontWeight": "normal", "gridColor": "#e8ebee"},
}
# A key is a label's place and then its lines, so that two which wrap alike stay apart.
_LINES = {"labelExpr": "slice(split(datum.value, '\\n'), 1)", "labelLimit": 0, "labelAngle": 0}


def spec_of(figure: Figure) -> Spec:
    return configured(view_of(figure))


def configured(view: Spec) -> Spec:
    """Style a whole chart. Altair cannot then join it to another."""
    return view | {"config": _CONFIG}


def view_of(figure: Figure) -> Spec:
    match figure:
        case Columns():
            view = _columns(figure)
        case Curves():
            view = _curves(figure)
        case HeatMap():
            view = _heat_map(figure)
    return view | {"title": {"text": _lines(figure.title, 90), "anchor": "start", "color": INK}}


def _columns(figure: Columns) -> Spec:
    count, periods = len(figure.labels), figure.axis is not None
    crowded = periods or count > _MOST_LABELLED
    step = _WIDTH / count if crowded else _step(figure.labels)
    keys = _keys(figure.labels, 20 if crowded else int((step - 6) / _LETTER))
    axis: Spec = _LINES | {"ticks": False, "labelPadding": 6}
    if crowded:
        axis = _LINES | {"title": figure.axis and printable(figure.axis)}
        keys, axis["values"] = _spaced(keys, figure.runs if periods else [], step)
    x = {"field": "key", "type": "ordinal", "title": None, "axis": axis}
    x["scale"] = {"domain": keys, "paddingInner": 0, "paddingOuter": 0}
    apart = [{"key": key} for key, run in zip(keys, figure.runs, strict=True) if run is None]
    layers = [_layer(apart, {"type": "rect", "color": "#f3f4f5", "aria": False}, x=x)]
    both = figure.lines is not None and figure.bars is not None
    if figure.bars:
        layers.append(_bars(figure, figure.bars, keys, x, 0.6 if both else 0.05))
    if figure.lines:
        layers.append(_line_panel(figure, figure.lines, keys, x, 0.52 if both else 1))
    return {
        "width": round(step * count),
        "height": _height(figure),
        "layer": layers,
        "resolve": {"scale": {"y": "independent"}},
    }


def _height(figure: Columns) -> int:
    return 290 if figure.lines and figure.bars else 170


def _step(labels: Sequence[str]) -> float:
    """Make a column wide enough for its label's words, and for all of it on a few lines."""
    words = max(len(word) for label in labels for word in printable(label).split() or [""])
    letters = min(max(words, max(map(len, labels)) / 4), 24)
    return max(min(_WIDTH / len(labels), 130), letters * _LETTER + 8, 44)


def _spaced(
    keys: list[str], runs: Sequence[str | None], step: float
) -> tuple[list[str], list[str]]:
    """Write each run's name under its periods, and pick as many labels as there is room for."""
    if len(set(runs)) > 1:
        keys = [
            "\n".join([key, *_lines(run or "", 20)]) for key, run in zip(keys, runs, strict=True)
        ]
    widest = max(len(line) for key in keys for line in key.split("\n")[1:])
    return keys, keys[:: math.ceil((widest * _LETTER + 8) / step)]


def _bars(figure: Columns, panel: Panel, keys: list[str], x: Spec, top: float) -> Spec:
    values = np.nan_to_num([each.values for each in panel.series])
    highs = values.cumsum(axis=0) if panel.stacked else values
    rows, count = [], len(panel.series)
    for place in range(count):
        for row in _rows(figure, panel, place, keys):
            high = float(highs[place, row["column"]])
            rows.append(row | {"value": high, "base": high - row["value"]})
    y = _axis(figure, panel, (0, float(highs.max()) or 1), (1, top), grid=False)
    mark: Spec = {"type": "bar", "width": {"band": 0.84}}
    channels = {"x": x, "y": y, "y2": {"field": "base"}, **DESCRIBED}
    if not panel.stacked:
        offsets = {"domain": list(range(count)), "paddingOuter": 0.3, "paddingInner": 0.05}
        channels["xOffset"] = {"field": "place", "type": "ordinal", "scale": offsets}
        mark = {"type": "bar"}
    layers = [_layer(rows, mark, **channels, **_coloured(figure, panel))]
    if panel.series[0].labelled and len(keys) <= _MOST_LABELLED:
        form = "{:,.0f} ({:.0%})" if len(keys) <= _MOST_LABELLED // 3 else "{:,.0f}"
        totals = [
            {"key": key, "value": total, "label": form.format(total, total / highs[-1].sum())}
            for key, total in zip(keys, highs[-1].tolist(), strict=True)
        ]
        text = {"type": "text", "dy": -6, "fontSize": 10, "color": "#5b6770", "aria": False}
        layers.append(_layer(totals, text, x=x, y=y, text={"field": "label"}))
    return {"layer": layers}


def _line_panel(figure: Columns, panel: Panel, keys: list[str], x: Spec, bottom: float) -> Spec:
    low, high = panel.limits
    y, colour = (
        _axis(figure, panel, (low, high), (bottom, 0.03), grid=True),
        _coloured(figure, panel),
    )
    rows = [row for place in range(len(panel.series)) for row in _rows(figure, panel, place, keys)]
    for row in rows:
        value = row["value"]
        row["value"] = min(max(value, low), high)
        row["shape"] = (
            "triangle-up" if value > high else "triangle-down" if value < low else "circle"
        )
    layers = []
    if panel.overall is not None:
        label = f"all: {panel.style.spell(panel.overall)}"
        overall = [{"value": panel.overall, "label": label, "text": f"{panel.title} of {label}"}]
        rule = {"type": "rule", "color": GREY, "strokeDash": [4, 3]}
        text = {"type": "text", "align": "left", "dx": 4, "color": "#5b6770", "aria": False}
        layers += [
            _layer(overall, rule, y=y, **DESCRIBED),
            _layer(overall, text, x={"value": "width"}, y=y, text={"field": "label"}),
        ]
    # Over periods, rates of a few rows would zigzag across all the others.
    faint = figure.axis is not None and not all(row["thin"] for row in rows)
    joined = [
        row | ({"value": None} if faint and row["thin"] else {})
        for row in rows
        if row["run"] is not None
    ]
    detail = [{"field": "run"}, {"field": "place"}]
    line = {"type": "line", "aria": False, "strokeWidth": 1.8}
    point = {"type": "point", "filled": True, "opacity": 1, "size": 20 if figure.axis else 45}
    fading = {"opacity": {"condition": {"test": "datum.thin", "value": 0.4}, "value": 1}}
    shape = {"field": "shape", "type": "nominal", "scale": None}
    layers += [
        _layer(joined, line, x=x, y=y, detail=detail, **colour),
        _layer(rows, point, x=x, y=y, shape=shape, **colour, **fading, **DESCRIBED),
    ]
    if len(keys) <= _MOST_LABELLED:
        labelled = [row for row in rows if panel.series[row["place"]].labelled]
        ink = next((each.colour for each in panel.series if each.labelled), INK)
        text = {"type": "text", "dy": -11, "color": ink, "aria": False}
        for halo in ({"stroke": "white", "strokeWidth": 3, "strokeJoin": "round"}, {}):
            layers.append(_layer(labelled, text | halo, x=x, y=y, text={"field": "label"}))
    return {"layer": layers}


def _rows(figure: Columns, panel: Panel, place: int, keys: list[str]) -> list[Spec]:
    series, spell, rows = panel.series[place], panel.style.spell, []
    name = panel.title if series.name == panel.title else f"{panel.title}, {series.name}"
    for column in np.flatnonzero(np.isfinite(series.values)).tolist():
        value, run = float(series.values[column]), figure.runs[column]
        where = " ".join(filter(None, [run, figure.labels[column]]))
        rows.append(
            {"key": keys[column], "column": column, "run": run, "place": place, "value": value}
            | {"series": printable(series.name), "label": spell(value)}
            | {"thin": series.thin is not None and bool(series.thin[column])}
            | {"text": printable(f"{where}: {name}: {spell(value)}")}
        )
    return rows


def _axis(
    figure: Columns, panel: Panel, domain: Sequence[float], span: Sequence[float], grid: bool
) -> Spec:
    """Make an axis on a part of the height, so that lines and bars never cover each other."""
    # A bin chart may be resized. One of periods may be joined to others, and then has no `height`.
    ends = [_height(figure) * end if figure.axis else {"expr": f"height * {end}"} for end in span]
    axis = {"title": panel.title, "orient": "left", "grid": grid, "tickCount": 4, "minExtent": 40}
    return {
        "field": "value",
        "type": "quantitative",
        "stack": None,
        "scale": {"domain": list(domain), "range": ends, "nice": False, "zero": False},
        "axis": axis | (_PERCENT if panel.percent else {}),
    }


def _coloured(figure: Columns, panel: Panel) -> Spec:
    if len(panel.series) == 1:
        return {"color": {"value": panel.series[0].colour}}
    panels = [each for each in (figure.lines, figure.bars) if each and len(each.series) > 1]
    return {"color": _colours({s.name: s.colour for each in panels for s in each.series}, _WIDTH)}


def _colours(colours: dict[str, str], width: int) -> Spec:
    names = {printable(name): colour for name, colour in colours.items()}
    columns = max(int(width / (max(map(len, names)) * _LETTER + 24)), 1)
    return {
        "field": "series",
        "type": "nominal",
        "scale": {"domain": list(names), "range": list(names.values())},
        "legend": {"columns": columns, "symbolLimit": 0, "symbolType": "square"} | _LEGEND,
    }


def _curves(figure: Curves) -> Spec:
    x: Spec = {"field": "x", "type": "quantitative", "scale": {"zero": figure.x_percent}}
    x["axis"] = {"title": figure.x_title, "tickCount": 6} | (_PERCENT if figure.x_percent else {})
    y: Spec = {"field": "y", "type": "quantitative"}
    y["axis"] = {"title": figure.y_title, "tickCount": 6, **_PERCENT}
    colour = _colours({each.name: each.colour for each in figure.curves}, 330)
    colour["legend"] |= {"symbolType": "stroke", "symbolStrokeWidth": 3}
    layers = []
    if figure.diagonal:
        top = max(round(float(np.max([each.x, each.y])), 6) for each in figure.curves)
        line = {"type": "line", "color": GREY, "strokeDash": [4, 3], "strokeWidth": 1}
        layers.append(
            _layer([{"x": 0, "y": 0}, {"x": top, "y": top}], line | {"aria": False}, x=x, y=y)
        )
    for each in figure.curves:
        name = printable(each.name)
        rows = [
            {
                "x": round(a, 6),
                "y": round(b, 6),
                "place": place,
                "series": name,
                "text": f"{name}: {a:g}, {b:.2%}",
            }
            for place, (a, b) in enumerate(zip(each.x.tolist(), each.y.tolist(), strict=True))
        ]
        line = {"type": "line", "point": each.dotted, "strokeWidth": 1.8}
        order = {"field": "place", "type": "quantitative"}
        layers.append(_layer(rows, line, x=x, y=y, color=colour, order=order, **DESCRIBED))
    return {"width": 280, "height": 220, "layer": layers}


def _heat_map(figure: HeatMap) -> Spec:
    step = _step(figure.labels[1])
    down, across = _keys(figure.labels[0], 30), _keys(figure.labels[1], int((step - 6) / _LETTER))
    rows = [
        {"down": down[i], "across": across[j], "bin": index, "value": figure.values[index]}
        | {"colour": figure.colours[index], "ink": ink_on(figure.colours[index])}
        | {"text": printable(f"{first} & {second}: bin {index}, {figure.values[index]}")}
        for i, first in enumerate(figure.labels[0])
        for j, second in enumerate(figure.labels[1])
        for index in [figure.bins[i][j]]
    ]
    cell = {
        channel: {"field": field, "type": "ordinal", "scale": {"domain": keys}}
        | {"axis": _LINES | {"title": printable(title), "ticks": False, "labelPadding": 6}}
        for channel, field, keys, title in zip(
            "yx", ("down", "across"), (down, across), figure.axes, strict=True
        )
    }
    fill, ink = ({"field": name, "type": "nominal", "scale": None} for name in ("colour", "ink"))
    bold = {"type": "text", "dy": -7, "fontWeight": "bold", "fontSize": 13, "aria": False}
    small = {"type": "text", "dy": 8, "fontSize": 10, "aria": False}
    return {
        "width": round(step * len(across)),
        "height": len(down) * max(40, 26 * max(key.count("\n") for key in down) - 10),
        "layer": [
            _layer(rows, {"type": "rect", "stroke": "white"}, color=fill, **cell, **DESCRIBED),
            _layer(rows, bold, color=ink, text={"field": "bin"}, **cell),
            _layer(rows, small, color=ink, text={"field": "value"}, **cell),
        ],
    }


def _layer(rows: list[Spec], mark: Spec, **encoding: Any) -> Spec:
    return {"data": {"values": rows}, "mark": mark, "encoding": encoding}


def _keys(labels: Iterable[str], width: int) -> list[str]:
    return ["\n".join([str(place), *_lines(label, width)]) for place, label in enumerate(labels)]


def _lines(text: str, width: int) -> list[str]:
    lines = textwrap.wrap(
        printable(text), width, max_lines=_MOST_LINES, placeholder=" …", break_on_hyphens=False
    )
    return lines or [" "]
