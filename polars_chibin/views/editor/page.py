"""All that the page shows, as JSON values."""

from bisect import bisect_left
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from polars_chibin.arrays import Floats
from polars_chibin.bins import tables
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.bins.notes import all_notes
from polars_chibin.bins.rule import Grid, Rule
from polars_chibin.methods.description import Description
from polars_chibin.methods.limits import Trend
from polars_chibin.targets.base import Target
from polars_chibin.views.display import printable
from polars_chibin.views.editor.calls import METHODS, cap_option, options_of

_MOST_LEVELS = 40
_HIDDEN = {"feature", "index", "bin", "kind", "good", "lift", "ks"}
_PERCENTAGES = {"share", "bad_rate", "explained"}
_TITLES = {"woe": "WOE", "iv": "IV", "ks": "KS", "p_value": "p-value"}


def listed(features: Mapping[str, Feature]) -> list[dict[str, Any]]:
    """List the features, strongest first."""
    rows = []
    for name, feature in features.items():
        measure = feature.target.gain_name
        gain = feature.gain if measure else 0
        shown = _text(measure, gain) if measure else ""
        edited = bool(feature.edits)
        rows.append(
            {"name": name, "label": printable(name), "gain": gain, "shown": shown, "edited": edited}
        )
    return sorted(rows, key=lambda row: -row["gain"])


def shown(feature: Feature, fine: Feature | None) -> dict[str, Any]:
    """Describe the chosen feature. `fine` has its pre-bins, if it has any."""
    rule, target = feature.rule, feature.target
    table = tables.table([feature])
    columns = [name for name in table.columns if name not in _HIDDEN]
    page = {
        "name": feature.name,
        "label": printable(feature.name),
        "figures": _figures(feature),
        "columns": [{"name": name, "title": _heading(name, target)} for name in columns],
        "score": target.score_name,
        "overall": _marks(target, np.array(target.totals)[:, None])[0],
        "bins": _bins(feature, [[*map(_text, columns, row)] for row in table[columns].rows()]),
        "notes": [printable(note) for note in all_notes(feature)],
        "edits": [[edit.detail, edit.reason] for edit in feature.edits],
        "method": _method(feature),
    }
    if isinstance(rule, Grid):
        axes = [{"name": printable(a.column), "labels": labels_of(a)} for a in rule.axes]
        cells = np.reshape(rule.bins, rule.shape).tolist()
        return page | {"shape": "grid", "axes": axes, "cells": cells}
    if rule.categorical:
        shape = "ordinal" if rule.order else "levels"
        prebins = _levels(rule, fine) if fine else []
        return page | {"shape": shape, "prebins": prebins, "rightClosed": rule.right_closed}
    return page | {"shape": "intervals", "prebins": _intervals(rule, fine or feature)}


def _bins(feature: Feature, cells: list[list[str]]) -> list[dict[str, Any]]:
    rule, target, overridden = feature.rule, feature.target, feature.overridden
    bins, labels = _marks(target, feature.bin_sums), labels_of(rule)
    for index, own in enumerate(bins):
        own["label"], own["kind"], own["cells"] = labels[index], rule.kinds[index], cells[index]
        own["joined"] = isinstance(rule, Rule) and len(rule.by_bin[index]) > 1
        own["overridden"] = bool(overridden[index])
        if target.score_name:
            own[target.score_name] = float(feature.scores[index])
    if isinstance(rule, Rule):
        for own, cut in zip(bins, rule.cuts, strict=False):
            own["cut"] = str(rule.domain.dump(cut))
    return bins


def _intervals(rule: Rule, fine: Feature) -> list[dict[str, Any]]:
    (axis,), cuts = fine.rule.axes, rule.cuts
    prebins = _marks(fine.target, fine.sums[:, : axis.regular])
    for own, label, cut in zip(prebins, labels_of(axis), [*axis.cuts, None], strict=False):
        own["label"], own["bin"] = label, len(cuts) if cut is None else bisect_left(cuts, cut)
        if cut is not None:
            own["edge"], own["edgeLabel"] = str(axis.domain.dump(cut)), axis.domain.show(cut)
    return prebins


def _levels(rule: Rule, fine: Feature) -> list[dict[str, Any]]:
    """Give each level a pre-bin. Where there are many, each bin's smallest share one."""
    places, sizes = fine.rule.axes[0].listed, fine.target.size(fine.sums)
    most = len(places) if len(places) <= _MOST_LEVELS else max(_MOST_LEVELS // rule.regular, 2)
    prebins, sums = [], []
    for index, group in enumerate(rule.groups):
        alone = {*sorted(group, key=lambda v: -sizes[places[v]])[: most - (len(group) > most)]}
        for level in filter(alone.__contains__, group):
            text = rule.domain.show(level)
            prebins.append({"bin": index, "level": text, "label": printable(text)})
            sums.append(fine.sums[:, places[level]])
        if rest := [places[level] for level in group if level not in alone]:
            prebins.append({"bin": index, "label": f"{len(rest):,} more"})
            sums.append(fine.sums[:, rest].sum(axis=1))
    marks = _marks(fine.target, np.column_stack(sums)) if sums else []
    return [own | more for own, more in zip(prebins, marks, strict=True)]


def _marks(target: Target, sums: Floats) -> list[dict[str, Any]]:
    """Give what a chart draws of each bin: its size, and its bad rate and WOE or its mean."""
    sizes = target.size(sums)
    columns = {"count": sizes, "share": sizes / target.size(target.totals)}
    if target.score_name:
        columns[target.score_name] = np.where(sizes > 0, target.scores(sums), np.nan)
    if target.score_name == "woe":
        columns["bad_rate"] = target.rate(sums)
    rows = np.column_stack([*columns.values()]).tolist()
    return [
        {name: v if np.isfinite(v) else None for name, v in zip(columns, row, strict=True)}
        | {"thin": thin}
        for row, thin in zip(rows, target.thin(sums).tolist(), strict=True)
    ]


def _figures(feature: Feature) -> list[list[str]]:
    row = tables.summary([feature]).row(0, named=True)
    names = ("iv", "explained", "gini", "p_value", "trend")
    return [[_title(name), _text(name, row[name])] for name in names if row.get(name) is not None]


def _method(feature: Feature) -> dict[str, Any]:
    """Offer the methods, starting from the feature's own or else from the default."""
    method = feature.method
    known = isinstance(method, Description) and method.name in METHODS
    name = method.name if known else "ChiMerge"  # type: ignore[union-attr]
    options = options_of(name) | dict(method.options if known else {})  # type: ignore[union-attr]
    return {
        "description": method,
        "name": name,
        "trend": options.get("trend", "monotonic"),
        "cap": options.get(cap_option(name) or "", 5),
        "trends": get_args(Trend),
        "offered": {
            each: {"trend": "trend" in options_of(each), "cap": bool(cap_option(each))}
            for each in METHODS
        },
    }


def _heading(name: str, target: Target) -> str:
    return printable(name) if len(target.classes) > 2 and name in target.classes else _title(name)


def _title(name: str) -> str:
    return _TITLES.get(name, printable(name[:1].upper() + name[1:].replace("_", " ")))


def _text(name: str, value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if name in _PERCENTAGES:
        return f"{value:z.1%}"
    if name == "p_value":
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    if name in ("woe", "iv", "gini"):
        return f"{value:z.3f}"
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 1000 else f"{value:z.4g}"
