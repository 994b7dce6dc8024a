"""Fitting features again, or counting other rows in the bins that they have."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import polars as pl

from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.bins.rule import Rule
from polars_chibin.dtypes import Widened, scoring_domain
from polars_chibin.errors import ChibinError, listing, require_names
from polars_chibin.fitting.crossing import count_cells
from polars_chibin.fitting.flow import fit_columns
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


def refit(
    features: Mapping[str, Feature],
    source: Source,
    methods: Mapping[str, Method] | None,
    event: Label,
) -> dict[str, Feature]:
    """Fit again the features that `methods` names; without it, count all again in their bins."""
    if not isinstance(methods, Mapping | None):
        raise TypeError(f"methods must be a mapping from feature to method, got {methods!r}")
    require_names(methods or (), features, "feature")
    chosen = {name: features[name] for name in (features if methods is None else methods)}
    crossed, rules = {}, {}
    for name, old in list(chosen.items()):
        if isinstance(old.rule, Rule):
            rules[name] = old.rule
        elif methods is None:
            new = count_cells(old.rule, {name: chosen.pop(name)}, source, event)
            crossed[name] = replace(_refreshed(old, new), reading=old.reading)
        else:
            raise ChibinError(
                f"feature {name!r} is crossed; refit its two features, and cross them"
            )
    if not chosen:
        return crossed
    before = recall.outcomes(chosen)
    source = _in_fitted_widths(rules, recall.as_fitted(before, source))
    columns = [
        _settings(rule, _Same(rule) if methods is None else methods[name], source.schema[name])
        for name, rule in rules.items()
    ]
    event = recall.fitted_event(before, source, event)
    fitted = fit_columns(source, columns, event)
    for name, new in fitted.items():
        recall.check_same_classes(old := chosen[name], new, event)
        fitted[name] = replace(
            _refreshed(old, new) if methods is None else new, reading=old.reading
        )
    check_direction(chosen, source, event)
    return fitted | crossed


def _refreshed(old: Feature, new: Feature) -> Feature:
    """Put fresh sums in the old bins. One that had a score of its own must still have rows."""
    bins, rule = list(old.rule.bins), new.rule
    if isinstance(old.rule, Rule) and isinstance(rule, Rule):
        if old.rule.missing == "riskiest":  # it takes a score, and does not add to another bin's
            bins[old.rule.missing_place] = -1
        rule = replace(rule, order=old.rule.order).leading_to(bins)
    fresh = new.changed(rule=rule, search=old.search)
    if old.target.score_name and new.target.score_name:
        had, has = (np.bincount(rule.bins, each.target.size(each.sums)) > 0 for each in (old, new))
        mattered = np.bincount(rule.bins, ~old.neutral[list(old.rule.bins)]) > 0
        if emptied := [*compress(labels_of(rule), had & mattered & ~has)]:
            raise ChibinError(
                f"feature {old.name!r}: these bins have no rows now, so they would lose their "
                f"scores: {listing(emptied)}; merge them, or give a method to fit the feature anew"
            )
    return fresh.with_missing_placed()


def _in_fitted_widths(rules: Mapping[str, Rule], source: Source) -> Source:
    """Undo the widening of float columns, which would move values off their cuts."""
    require_names(rules, schema := source.schema)
    casts = [
        expression(name).cast(rule.domain.dtype)
        for name, rule in rules.items()
        if isinstance(scoring_domain(name, rule.domain, schema[name]), Widened)
    ]
    frames = [frame.lazy().with_columns(casts) if casts else frame for frame in source.partitions]
    return replace(source, partitions=frames)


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


def _settings(rule: Rule, method: Method, dtype: pl.DataType) -> Settings:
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
        categorical=rule.categorical or isinstance(method.resolution, GivenGroups),
        ordinal=rule.order,
    )
