"""Older saved forms, brought up to the present one. They keep every score that they had."""

import math
from typing import Any

import numpy as np

from polars_chibin.export.json_types import typed, typed_list


def from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    features = [_feature(saved) for saved in typed_list(document["features"], dict)]
    document = document | {"version": 2, "features": features}
    if "scorecard" not in document:
        return document
    card = typed(document["scorecard"], dict)
    given = typed(card["coefficients"], dict)
    coefficients = [card["intercept"], *(given[typed(each["name"], str)] for each in features)]
    return document | {
        "scorecard": card | {"remainder": 0},
        "regression": [{"coefficient": c, "std_error": None, "vif": None} for c in coefficients],
        "selection": [],
        "training": None,
    }


def _feature(old: dict[str, Any]) -> dict[str, Any]:
    counts = [typed_list(row, int, float) for row in typed(old["counts"], list)]
    classes, rows = typed_list(old["classes"], str), float(typed(old["rows"], int, float))
    specials, missing = typed_list(old["special"], dict), typed(old["missing"], dict)
    joins = [typed(each["joins"], int, None) for each in (*specials, missing)]
    levels = "groups" in old
    regular = len(typed(old["groups"], list)) if levels else len(typed(old["cuts"], list)) + 1
    sums = np.array(counts, dtype=float).T
    if sums.shape != (len(classes), regular + len(joins) + levels):
        raise ValueError("the counts do not fit the bins")
    if not all(join is None or 0 <= join < regular for join in joins):
        raise ValueError("a bin joins one that is not there")
    if not 1 <= rows < 1e100:
        raise ValueError("the number of rows is out of range")
    free = iter(range(regular, len(counts)))
    bins = [*range(regular), *(next(free) if j is None else j for j in joins + [None] * levels)]
    whole = all(isinstance(count, int) for row in counts for count in row)
    # The weights' column was not saved. Counts with no target's name were a table of counts.
    weighted = not math.isclose(sums.sum(), rows) or (not whole and old["target"] is not None)
    binary, groups = classes == ("good", "bad"), typed(old.get("groups", []), list)
    order = [level for group in groups for level in typed(group, list)]
    return {key: old[key] for key in old.keys() & {"cuts", "groups"}} | {
        **{key: old[key] for key in ("name", "type", "right_closed", "unseen", "reading")},
        "order": order if typed(old["ordered"], bool) and levels else None,
        "special": old["special"],
        "missing": missing["policy"],
        "bins": bins,
        "outcome": {
            "kind": "binary" if binary else "none" if classes == ("count",) else "classes",
            "classes": list(classes),
            **{key: old[key] for key in ("target", "event", "good_label")},
            "expression": None,
            "weighting": "repeats" if weighted or not whole else "none",
            "weighted": weighted,
            "weight": None,
            "whole": whole,
            "exposed": False,
            "exposure": None,
        },
        "sums": [list(row) for row in zip(*counts, strict=True)],
        "unlabelled": None,
        "overrides": [],
        "method": None,
        "edits": [],
        "woe": _woe(sums, bins, rows, regular, levels and old["unseen"] == "riskiest")
        if binary
        else None,
        # How the cuts were found was not saved, so they are taken for the default method's.
        "search": max(4.0 * (regular - 1), 0.0)
        if not levels or old["ordered"]
        else float(max(len(order) - regular, 0)),
        "notes": [{"code": "text", "text": text} for text in typed_list(old["notes"], str)],
        "history": typed(old["history"], dict) | {"gain": old["history"]["iv"]},
    }


def _woe(sums: Any, bins: list[int], rows: float, regular: int, riskiest: bool) -> list[float]:
    """Compute WOE as version 1 did: a bin that lacks a class got 1 / rows of each."""
    with np.errstate(all="ignore"):  # counts that are out of range are refused later
        counts = np.array([np.bincount(bins, each) for each in sums]).T.copy()
        goods, bads = counts.T / counts.T.sum(axis=1, keepdims=True)
        added = ((goods == 0) | (bads == 0)) / rows
        woe = np.log((goods + added) / (bads + added))
        if riskiest and counts[:regular].any():
            rates = counts[:regular, 1] / counts[:regular].sum(axis=1)
            woe[-1] = woe[np.nanargmax(rates.round(12))]
    return woe.tolist()  # type: ignore[no-any-return]
