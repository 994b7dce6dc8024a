"""One feature as JSON values, and back."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import numpy as np

from polars_chibin.bins.feature import Action, Edit, Feature, Outcome
from polars_chibin.bins.rule import AnyRule, Grid, Rule
from polars_chibin.dtypes import Domain, Ordered, Value, dump_type, load_type
from polars_chibin.errors import require_choice
from polars_chibin.export.json_types import numbers, typed, typed_list
from polars_chibin.methods.base import History
from polars_chibin.methods.description import Description
from polars_chibin.notes import Note
from polars_chibin.prebins.settings import Missing, Special, Unseen
from polars_chibin.targets.base import Target, Weighting, typed_counts
from polars_chibin.targets.classes import MAX_CLASSES, BinaryTarget, ClassTarget, NoTarget
from polars_chibin.targets.continuous import ContinuousTarget
from polars_chibin.targets.poisson import PoissonTarget

_TARGETS: dict[str, Any] = {
    "continuous": ContinuousTarget,
    "poisson": PoissonTarget,
    "none": NoTarget,
    "classes": ClassTarget,
    "binary": BinaryTarget,
}
_HISTORY = {"n_bins": int, "chi2": float, "reason": str, "gain": float}
_READING = {"nulls": list, "date": str, "decimal": str, "unit": str, "latest_year": int}
_SCALAR = (str, int, float, bool)


def dump_feature(feature: Feature) -> dict[str, Any]:
    outcome, target, unlabelled = feature.outcome, feature.target, feature.unlabelled
    return {
        **_dump_rule(feature.rule),
        "outcome": dump_outcome(outcome),
        "sums": typed_counts(feature.sums, outcome.whole).tolist(),
        "unlabelled": None if unlabelled is None else unlabelled.tolist(),
        **({target.score_name: feature.scores.tolist()} if target.score_name else {}),
        "overrides": [
            {"bin": int(index), "counted": float(feature.counted_scores[index])}
            for index in np.flatnonzero(feature.overridden)
        ],
        "search": feature.search,
        "method": _dump_method(feature.method),
        "edits": [edit._asdict() for edit in feature.edits],
        "notes": [{"code": note.code, **note.details} for note in feature.notes],
        "reading": feature.reading,
        "history": {key: list(column) for key, column in feature.history()._asdict().items()},
    }


def load_feature(saved: dict[str, Any]) -> Feature:
    outcome = load_outcome(typed(saved["outcome"], dict))
    scored = outcome.target.score_name
    feature = Feature(
        rule=_load_grid(saved) if "axes" in saved else _load_rule(saved),
        outcome=outcome,
        sums=np.array([numbers(row) for row in typed(saved["sums"], list)]),
        unlabelled=None if saved["unlabelled"] is None else numbers(saved["unlabelled"]),
        saved_scores=numbers(saved[scored]) if scored else None,
        search=float(typed(saved["search"], int, float)),
        notes=tuple(Note(**note) for note in typed_list(saved["notes"], dict)),
        reading=typed(saved["reading"], dict, None),
        history=_load_history(typed(saved["history"], dict)),
        method=_load_method(typed(saved["method"], dict, None)),
        edits=tuple(map(_load_edit, typed_list(saved["edits"], dict))),
    )
    # These are kept as they are, so they must be fit to write.
    json.dumps([feature.reading, saved["notes"]], ensure_ascii=False, allow_nan=False).encode()
    if fault := _fault(feature):
        raise ValueError(f"feature {feature.name!r}: {fault}")
    check_readings(feature)
    feature = _with_overrides(feature, typed_list(saved["overrides"], dict))
    if feature.saved_scores is not None:
        scores = np.append(feature.saved_scores, feature.scores)
        least = 0 if isinstance(outcome.target, PoissonTarget) else -1e100
        if not ((scores >= least) & (scores < 1e100)).all():
            raise ValueError(f"feature {feature.name!r}: a bin's {scored} is out of range")
    return feature


def check_readings(feature: Feature) -> None:
    for rule, reading in feature.readings:
        if not isinstance(reading, Mapping) or not all(
            isinstance(value, _READING.get(key, object)) for key, value in reading.items()
        ):
            raise ValueError(f"the reading of {rule.column!r} has a value of the wrong type")


def _with_overrides(feature: Feature, saved: Sequence[dict[str, Any]]) -> Feature:
    """Part the overrides from the scores. A file shows what each bin scores in the end."""
    if not saved:
        return feature
    if feature.saved_scores is None:
        raise ValueError(f"feature {feature.name!r} has no scores to override")
    scores, overrides = feature.saved_scores.copy(), {}
    for each in saved:
        if not 0 <= (index := typed(each["bin"], int)) < len(scores):
            raise ValueError(f"feature {feature.name!r}: an override is of no bin")
        overrides[feature.rule.bins.index(index)] = float(feature.scores[index])
        scores[index] = typed(each["counted"], int, float)
    return replace(feature, saved_scores=scores, overrides=overrides)


def _dump_method(method: str | None) -> dict[str, Any] | None:
    if isinstance(method, Description):
        return {"name": method.name, "options": dict(method.options)}
    return None if method is None else {"name": method, "options": {}}


def _load_method(saved: dict[str, Any] | None) -> Description | None:
    if saved is None:
        return None
    options = typed(saved["options"], dict).items()
    checked = {typed(option, str): typed(value, *_SCALAR, None) for option, value in options}
    return Description(typed(saved["name"], str), **checked)


def _load_edit(saved: dict[str, Any]) -> Edit:
    require_choice("action", saved["action"], get_args(Action))
    gains = (typed(saved[when], int, float, None) for when in ("before", "after"))
    before, after = (None if gain is None else float(gain) for gain in gains)
    detail, reason = typed(saved["detail"], str), typed(saved["reason"], str, None)
    return Edit(saved["action"], detail, reason, before, after)


def _dump_rule(rule: AnyRule) -> dict[str, Any]:
    if isinstance(rule, Grid):
        return {"name": rule.name, "axes": [*map(_dump_rule, rule.axes)], "bins": list(rule.bins)}

    def values(given: Any) -> list[Any]:
        return [rule.domain.dump(value) for value in given]

    regular = {"cuts": values(rule.cuts)}
    if rule.categorical:
        regular = {"groups": [values(group) for group in rule.groups]}
    return {
        "name": rule.column,
        "type": dump_type(rule.domain),
        **regular,
        "order": None if rule.order is None else values(rule.order),
        "right_closed": rule.right_closed,
        "special": [{"name": name, "values": values(own)} for name, own in rule.specials],
        "missing": rule.missing,
        "unseen": rule.unseen,
        "bins": list(rule.bins),
    }


def _load_grid(saved: dict[str, Any]) -> Grid:
    first, second = map(_load_rule, typed_list(saved["axes"], dict))
    grid = Grid(first, second, typed_list(saved["bins"], int))
    if (
        saved["name"] != grid.name
        or len(grid.bins) != math.prod(grid.shape)
        or grid.leading_to(grid.bins).bins != grid.bins
    ):
        raise ValueError(f"feature {grid.name!r}: its cells do not lead to its bins")
    return grid


def _load_rule(saved: dict[str, Any]) -> Rule:
    domain = load_type(typed(saved["type"], dict))
    require_choice("missing", saved["missing"], get_args(Missing))
    require_choice("unseen", saved["unseen"], get_args(Unseen))
    regular: dict[str, Any]
    if "groups" in saved and "cuts" not in saved:
        regular = {"groups": [_values(domain, group) for group in typed(saved["groups"], list)]}
    elif "groups" in saved or not isinstance(domain, Ordered):
        raise ValueError(f"a column of {domain.family} cannot have these cuts")
    else:
        regular = {"cuts": domain.cuts(typed_list(saved["cuts"], int, float, str))}
    rule = Rule.of(
        [
            Special(typed(each["name"], str, None), _values(domain, each["values"]))
            for each in typed_list(saved["special"], dict)
        ],
        **regular,
        column=typed(saved["name"], str),
        domain=domain,
        order=_values(domain, saved["order"]) if typed(saved["order"], list, None) else None,
        right_closed=typed(saved["right_closed"], bool),
        missing=saved["missing"],
        unseen=saved["unseen"],
    )
    bins = typed_list(saved["bins"], int)
    if (
        len(bins) != len(rule.bins)
        or rule.leading_to(bins).bins != bins
        or bins[: rule.regular] != rule.bins[: rule.regular]
        or (rule.categorical and bins[-1] in bins[:-1])
    ):
        raise ValueError(f"feature {rule.column!r}: its conditions do not lead to its bins")
    if len(rule.listed) < sum(len(getattr(each, "values", ())) for each in rule.conditions):
        raise ValueError(f"feature {rule.column!r}: a value is in two bins")
    if rule.order and sorted(rule.order) != sorted(v for group in rule.groups for v in group):
        raise ValueError(f"feature {rule.column!r}: its order is not of its levels")
    return replace(rule, bins=bins)


def _values(domain: Domain, saved: Any) -> tuple[Value, ...]:
    values = tuple(map(domain.value, typed_list(saved, *_SCALAR)))
    if not values or not all(map(domain.holds, values)):
        raise ValueError(f"a bin lists no value, or one that {domain.dtype} cannot hold")
    return values


def dump_outcome(outcome: Outcome) -> dict[str, Any]:
    target = outcome.target
    return {
        "kind": next(name for name, kind in _TARGETS.items() if type(target) is kind),
        "classes": list(target.classes),
        "target": outcome.column,
        "expression": outcome.expression,
        "event": outcome.event,
        "good_label": outcome.good_label,
        "weighting": target.weighting,
        "weighted": outcome.weighted,
        "weight": outcome.weight_column,
        "whole": outcome.whole,
        "exposed": outcome.exposed,
        "exposure": outcome.exposure_column,
        "origin": getattr(target, "origin", 0),
    }


def load_outcome(saved: dict[str, Any]) -> Outcome:
    kind, classes = _TARGETS[saved["kind"]], typed_list(saved["classes"], str)
    require_choice("weighting", saved["weighting"], get_args(Weighting))
    own: dict[str, Any] = {}
    if kind is ClassTarget and 2 < len(set(classes)) == len(classes) <= MAX_CLASSES:
        own = {"names": classes}
    elif kind is ClassTarget or classes != kind().classes:
        raise ValueError("the classes are not valid")
    if kind is ContinuousTarget:
        own = {"origin": float(typed(saved["origin"], int, float))}
    target: Target = kind(weighting=saved["weighting"], **own)
    return Outcome(
        target=target,
        whole=typed(saved["whole"], bool),
        column=typed(saved["target"], str, None),
        expression=typed(saved["expression"], str, None),
        event=typed(saved["event"], *_SCALAR, None),
        good_label=typed(saved["good_label"], *_SCALAR, None),
        weighted=typed(saved["weighted"], bool),
        weight_column=typed(saved["weight"], str, None),
        exposed=typed(saved["exposed"], bool),
        exposure_column=typed(saved["exposure"], str, None),
    )


def _load_history(saved: dict[str, Any]) -> Callable[[], History]:
    history = History(*(typed_list(saved[key], kind) for key, kind in _HISTORY.items()))
    lengths = {len(column) for column in (*history[:3], history.gain or history.chi2)}
    if len(lengths) > 1 or not all(0 < n_bins < 2**32 for n_bins in history.n_bins):
        raise ValueError("the history's columns do not fit each other")
    return partial(History, *history)


def _fault(feature: Feature) -> str | None:
    """Find a way in which the parts of a feature do not fit each other."""
    rule, sums, target = feature.rule, feature.sums, feature.outcome.target
    unlabelled = sums[:1].ravel() if feature.unlabelled is None else feature.unlabelled
    if sums.shape != (target.statistics, len(rule.conditions)) or len(unlabelled) != len(sums[0]):
        return "its counts do not fit its bins"
    if not (target.possible(sums) and ((unlabelled >= 0) & (unlabelled < 1e100)).all()):
        return "a count is out of range, or a class has no rows"
    counts = sums[: len(target.classes)]
    if ((counts > 0) & (counts < 1e-200)).any() or abs(getattr(target, "origin", 0)) > 1e100:
        return "a count or the origin is out of range"
    if not feature.target.varies:
        return "its target is the same in every row"
    if feature.saved_scores is not None and len(feature.saved_scores) != len(rule.kinds):
        return f"its {target.score_name} does not fit its bins"
    return None if 0 <= feature.search < 1e100 else "its search is out of range"
