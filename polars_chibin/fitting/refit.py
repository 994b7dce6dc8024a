"""Fitting features again, or counting other rows in the bins that they have."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from polars_chibin.bins import edits, succession
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.rule import Grid, Rule
from polars_chibin.dtypes import Widened, scoring_domain
from polars_chibin.errors import ChibinError, require_names
from polars_chibin.fitting.crossing import count_cells
from polars_chibin.fitting.flow import fit_columns
from polars_chibin.fitting.options import Options
from polars_chibin.methods.base import (
    GivenCuts,
    GivenGroups,
    Method,
    Resolution,
    Unsupervised,
    require_method,
)
from polars_chibin.prebins.settings import Settings
from polars_chibin.scan.frames import expression
from polars_chibin.scan.labels import Label
from polars_chibin.scan.source import Source
from polars_chibin.validation import recall
from polars_chibin.validation.samples import check_direction

_COUNTED = "counted again in the same bins"


def refit(
    features: Mapping[str, Feature],
    source: Source,
    methods: Mapping[str, Method] | None,
    values: Mapping[str, Any],
    event: Label,
    reason: str | None,
) -> dict[str, Feature]:
    """Fit again the features that `methods` names; without it, count all again in their bins.

    `values` has any of `fit`'s options special, missing, unseen and ordinal.
    """
    if not isinstance(methods, Mapping | None):
        raise TypeError(f"methods must be a mapping from feature to method, got {methods!r}")
    options = Options(values)
    named = [*(methods or ()), *options.named_columns()]
    require_names(named, features, "feature")
    for name in named:
        edits.single_rule(features[name], "refit")
    chosen = {name: features[name] for name in (features if methods is None else named)}
    rules = {name: old.rule for name, old in chosen.items() if isinstance(old.rule, Rule)}
    methods, refitted = methods or {}, {}
    if rules:
        single = {name: chosen[name] for name in rules}
        rows = as_fitted(single, source)
        given = {name: _for_feature(values, name) for name in rules}
        columns = []
        for name, rule in rules.items():
            dtype, kept = rows.schema[name], name not in methods
            rules[name] = rule = _with_values(rule, options, given[name], dtype, kept=kept)
            columns.append(settings_of(rule, _Same(rule) if kept else methods[name], dtype))
        for name, new in fit_again(single, rows, columns, event).items():
            old, placed = chosen[name], "missing" in given[name]
            if name in methods:
                how = f"fitted again with {new.method}"
                missing = old.rule.missing == "separate"
            else:
                how, new = _COUNTED, replace(_as_counted(old, rules[name], new), search=old.search)
                missing = old.rule.missing != "riskiest"  # which takes a score, and joins no bin
            new = succession.with_joins(old, new, None, missing=missing and not placed)
            if name not in methods:
                succession.require_rows(old, new)
            new = succession.with_overrides(old, new).with_missing_placed()
            changes = [f"{option}={value!r}" for option, value in given[name].items()]
            refitted[name] = edits.recorded(old, new, "refit", "; ".join([how, *changes]), reason)
    for name, old in chosen.items():
        if isinstance(old.rule, Grid):
            new = count_cells(old.rule, {name: old}, source, event)
            succession.require_rows(old, new)
            new = old.changed(outcome=new.outcome, sums=new.sums, unlabelled=new.unlabelled)
            refitted[name] = edits.recorded(old, new, "refit", _COUNTED, reason)
    return refitted


def _for_feature(values: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Pick the options that speak of a feature: by its name, or of all."""
    return {
        option: value[name] if isinstance(value, Mapping) else value
        for option, value in values.items()
        if not isinstance(value, Mapping) or name in value
    }


def _with_values(
    rule: Rule, options: Options, given: Mapping[str, Any], dtype: pl.DataType, *, kept: bool
) -> Rule:
    """Give a rule the options that are `given`. Its cuts or groups may have to be `kept`."""
    if not given:
        return rule
    asked = options.settings(rule.column, scoring_domain(rule.column, rule.domain, dtype).dtype)
    specials = asked.specials if "special" in given else rule.specials
    taken = {value for special in specials for value in special.values}
    groups = [left for group in rule.groups if (left := [v for v in group if v not in taken])]
    order = asked.ordinal if "ordinal" in given else rule.order
    if kept and order is not None:
        levels = {level for group in groups for level in group}
        if not (rule.categorical and levels <= {*order}):
            raise ChibinError(
                f"feature {rule.column!r}: the ordinal levels are not those of its bins; "
                "list them all, or give a method to fit the feature anew"
            )
        order = tuple(level for level in order if level in levels)
    policies = {option: given[option] for option in given.keys() & {"missing", "unseen"}}
    rule = replace(rule, order=order, **policies)
    return rule.regrouped(groups, specials) if rule.categorical else rule.recut(rule.cuts, specials)


def as_fitted(features: Mapping[str, Feature], source: Source) -> Source:
    """Supply the fit's target and weights, and undo a widening of floats, which moves values."""
    source = recall.as_fitted(recall.outcomes(features), source)
    require_names(features, schema := source.schema)
    casts = [
        expression(name).cast(rule.domain.dtype)
        for name, feature in features.items()
        for rule in feature.rule.axes
        if isinstance(scoring_domain(name, rule.domain, schema[name]), Widened)
    ]
    frames = [frame.lazy().with_columns(casts) if casts else frame for frame in source.partitions]
    return replace(source, partitions=frames)


def fit_again(
    features: Mapping[str, Feature], source: Source, columns: Sequence[Settings], event: Label
) -> dict[str, Feature]:
    """Fit on the features' own outcome, in rows that are `as_fitted`. Nothing is joined."""
    event = recall.fitted_event(recall.outcomes(features), source, event)
    fitted = fit_columns(source, columns, event)
    for name, new in fitted.items():
        recall.check_same_classes(features[name], new, event)
        apart = new.rule.leading_to(range(len(new.rule.conditions)))
        fitted[name] = new.changed(rule=apart, reading=features[name].reading)
    check_direction(features, source, event)
    return fitted


def recount(feature: Feature, rule: Rule, source: Source, event: Label) -> Feature:
    """Count a feature's rows in each condition of another rule for its column."""
    source = as_fitted(features := {feature.name: feature}, source)
    settings = settings_of(rule, _Same(rule), source.schema[rule.column])
    return _as_counted(feature, rule, fit_again(features, source, [settings], event)[rule.column])


def _as_counted(old: Feature, rule: Rule, new: Feature) -> Feature:
    """Restore what counting in the `_Same` bins forgets."""
    assert isinstance(new.rule, Rule)
    return new.changed(rule=replace(new.rule, order=rule.order), method=old.method)


def settings_of(rule: Rule, method: Method, dtype: pl.DataType) -> Settings:
    """Say how to bin a column with another method, and all else as its rule has it."""
    require_method(method)
    domain = scoring_domain(rule.column, rule.domain, dtype)
    if not all(domain.holds(value) for special in rule.specials for value in special.values):
        raise ChibinError(
            f"column {rule.column!r} has type {dtype} here, which cannot hold its special values; "
            f"convert it to {rule.domain.dtype} first"
        )
    return Settings(
        rule.column,
        domain,
        method,
        rule.specials,
        rule.missing,
        rule.unseen,
        rule.right_closed,
        categorical=rule.categorical
        or bool(rule.order)
        or isinstance(method.resolution, GivenGroups),
        ordinal=rule.order,
    )


@dataclass(frozen=True)
class _Same(Unsupervised):
    """The bins that a feature has."""

    rule: Rule

    @property
    def resolution(self) -> Resolution:
        rule, dump = self.rule, self.rule.domain.dump
        if rule.categorical:
            return GivenGroups([[dump(level) for level in group] for group in rule.groups])
        return GivenCuts([dump(cut) for cut in rule.cuts], keep_empty=True)
