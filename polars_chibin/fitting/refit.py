"""Fitting features again, or counting other rows in the bins that they have."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from polars_chibin.bins.feature import Feature
from polars_chibin.bins.rule import Rule
from polars_chibin.dtypes import scoring_domain
from polars_chibin.errors import ChibinError, listing, require_names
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
from polars_chibin.scan.labels import Label
from polars_chibin.scan.source import Source
from polars_chibin.validation.samples import check_weights, fitted_event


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
    if not chosen:
        return {}
    if source.target is None:
        source = replace(source, target=_fitted_target(chosen))
    require_names(chosen, schema := source.schema)
    columns = [
        _settings(
            feature.rule,
            _Same(feature.rule) if methods is None else methods[name],
            schema[name],
        )
        for name, feature in chosen.items()
    ]
    check_weights(chosen, source)
    fitted = fit_columns(source, columns, fitted_event(chosen, source, event))
    for name, new in fitted.items():
        old = chosen[name]
        if old.target.score_name != new.target.score_name and old.target.score_name:
            raise ChibinError(
                f"feature {name!r} was fitted on two classes, but the target has "
                f"{listing(new.target.classes)}; filter the rows, or fit anew"
            )
        fitted[name] = replace(new, reading=old.reading)
        if methods is None:
            kept = replace(new.rule, bins=old.rule.bins, ordered=old.rule.ordered)
            fitted[name] = replace(fitted[name], rule=kept).with_missing_placed()
    return fitted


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


def _fitted_target(features: Mapping[str, Feature]) -> str | None:
    targets = {f.outcome.column for f in features.values() if len(f.target.classes) > 1}
    if None in targets or len(targets) > 1:
        raise TypeError("refit needs target=, as these bins were not fitted on one named column")
    return targets.pop() if targets else None


def _settings(rule: Rule, method: Method, dtype: pl.DataType) -> Settings:
    require_method(method)
    domain = scoring_domain(rule.column, rule.domain, dtype)
    if not all(domain.holds(value) for special in rule.specials for value in special.values):
        raise ChibinError(
            f"column {rule.column!r} has type {dtype} here, which cannot hold its special values; "
            f"convert it to {rule.domain.dtype} first"
        )
    ordinal = None
    if rule.categorical and rule.ordered:
        ordinal = tuple(level for group in rule.groups for level in group)
    return Settings(
        rule.column,
        domain,
        method,
        rule.specials,
        rule.missing,
        rule.unseen,
        rule.right_closed,
        categorical=rule.categorical or isinstance(method.resolution, GivenGroups),
        ordinal=ordinal,
    )
