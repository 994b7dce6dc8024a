"""Changing fitted bins: joining some, or fitting features again."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.dtypes import scoring_domain
from polars_chibin.errors import ChibinError, listing, require_names
from polars_chibin.fitting.flow import fit_columns, inspect
from polars_chibin.methods.base import GivenCuts, GivenGroups, Method, Resolution, Unsupervised
from polars_chibin.prebins.settings import Settings, require_method
from polars_chibin.scan.labels import Label
from polars_chibin.scan.source import Source
from polars_chibin.validation.samples import check_weights, fitted_event


def merge(feature: Feature, indices: Sequence[int]) -> Feature:
    """Join bins, from the stored counts."""
    chosen = sorted(set(map(operator.index, indices)))
    regular = [index for index in chosen if index < feature.regular]
    if len(chosen) < 2 or chosen[0] < 0 or chosen[-1] >= len(feature.kinds):
        raise ValueError(
            f"merge takes two or more indices from 0 to {len(feature.kinds) - 1}, got {indices}"
        )
    if not regular or feature.kinds[chosen[-1]] == "unseen":
        raise ValueError("a merge needs a regular bin, and cannot take the unseen one")
    first, neighbours = regular[0], regular[-1] - regular[0] == len(regular) - 1
    if feature.groups is None and not neighbours:
        raise ValueError(f"only neighbouring intervals can be merged, got {regular}")

    kept = [index for index in range(feature.regular) if index not in regular[1:]]
    moves = {index: place for place, index in enumerate(kept)} | dict.fromkeys(chosen, first)
    counts = np.delete(feature.counts, regular[1:], axis=0)
    counts[first] = feature.counts[regular].sum(axis=0)
    extra = feature.homes[feature.regular : feature.missing_slot + 1].tolist()
    labels = labels_of(feature)
    merged = replace(
        feature,
        counts=counts,
        joins=tuple(moves.get(home) for home in extra),
        ordered=feature.ordered and neighbours,
        notes=(*feature.notes, f"merged by hand: {listing([labels[i] for i in chosen])}"),
    )
    if feature.groups is None:
        cuts = feature.cuts or ()
        return replace(merged, cuts=tuple(cuts[index - 1] for index in kept[1:]))
    joined = tuple(level for index in regular for level in feature.groups[index])
    return replace(merged, groups=tuple(joined if i == first else feature.groups[i] for i in kept))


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
    schema, _, whole = inspect(source)
    require_names(chosen, schema)
    columns = [
        _settings(feature, _Same.as_in(feature) if methods is None else methods[name], schema[name])
        for name, feature in chosen.items()
    ]
    check_weights(chosen, source)
    fitted = fit_columns(source, columns, fitted_event(chosen, source, event), whole)
    for name, new in fitted.items():
        old = chosen[name]
        if old.has_woe and not new.has_woe:
            raise ChibinError(
                f"feature {name!r} was fitted on two classes, but the target has "
                f"{listing(new.outcome.classes)}; filter the rows, or fit anew"
            )
        fitted[name] = replace(new, reading=old.reading)
        if methods is None:
            kept = replace(fitted[name], joins=old.joins, ordered=old.ordered)
            fitted[name] = kept.with_missing_placed()
    return fitted


@dataclass(frozen=True)
class _Same(Unsupervised):
    """The bins that a feature has."""

    given: Resolution

    @classmethod
    def as_in(cls, feature: Feature) -> _Same:
        dump = feature.domain.dump
        if feature.groups is None:
            return cls(GivenCuts([dump(cut) for cut in feature.cuts or ()], keep_empty=True))
        return cls(GivenGroups([[dump(level) for level in group] for group in feature.groups]))

    @property
    def resolution(self) -> Resolution:
        return self.given


def _fitted_target(features: Mapping[str, Feature]) -> str | None:
    targets = {f.outcome.target for f in features.values() if len(f.outcome.classes) > 1}
    if None in targets or len(targets) > 1:
        raise TypeError("refit needs target=, as these bins were not fitted on one named column")
    return targets.pop() if targets else None


def _settings(feature: Feature, method: Method, dtype: pl.DataType) -> Settings:
    require_method(method)
    domain = scoring_domain(feature.name, feature.domain, dtype)
    if not all(domain.holds(value) for special in feature.specials for value in special.values):
        raise ChibinError(
            f"column {feature.name!r} has type {dtype} here, which cannot hold its special values; "
            f"convert it to {feature.domain.dtype} first"
        )
    ordinal = None
    if feature.groups is not None and feature.ordered:
        ordinal = tuple(level for group in feature.groups for level in group)
    return Settings(
        feature.name,
        domain,
        method,
        feature.specials,
        feature.missing,
        feature.unseen,
        feature.right_closed,
        categorical=feature.groups is not None or isinstance(method.resolution, GivenGroups),
        ordinal=ordinal,
    )
