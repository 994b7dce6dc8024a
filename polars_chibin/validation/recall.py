"""Counting other rows as the fit's were counted: the same weights, and the same label as bad."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import polars as pl

from polars_chibin.bins.feature import Feature, Outcome
from polars_chibin.errors import ChibinError, listing, warn
from polars_chibin.scan.labels import Label
from polars_chibin.scan.outcomes import Labels, Repeats
from polars_chibin.scan.source import Source

Features = Mapping[str, Feature]


def with_fitted_target(features: Features, source: Source) -> Source:
    """Supply the fit's target where none is given."""
    targets = {f.outcome.column for f in features.values() if f.target.supervised}
    if source.target is not None or not targets:
        return source
    if (column := targets.pop()) is None or targets:
        raise TypeError("this needs target=, as the bins were not fitted on one named column")
    return replace(source, target=Labels(column))


def with_fitted_weights(features: Features, source: Source, *, required: bool = False) -> Source:
    """Supply the fit's weight column where none is given. If that cannot be, stop or warn."""
    outcomes = [feature.outcome for feature in features.values()]
    if source.weight is not None or not any(outcome.weighted for outcome in outcomes):
        return source
    (column, weighting), *others = {(o.weight_column, o.target.weighting) for o in outcomes}
    if column is not None and column in source.schema and not others:
        return replace(source, weight=Repeats(column) if weighting == "repeats" else column)
    which = "that are not one named column" if others or column is None else f"in {column!r}"
    message = (
        f"the bins were fitted with weights {which}, and these rows have none; "
        "give weight=, or weight=pl.lit(1) if every row counts the same"
    )
    if required:
        raise ChibinError(message, option="weight")
    warn(message, option="weight")
    return source


def same_target(features: Features, source: Source) -> list[Outcome]:
    """List the outcomes that were fitted on the source's own target."""
    names = (None, None) if source.target is None else source.target.names
    outcomes = (feature.outcome for feature in features.values())
    return [o for o in outcomes if (o.column, o.expression) == names != (None, None)]


def fitted_event(features: Features, source: Source, event: Label) -> Label:
    """Supply the fit's event for the same target, and ask for it where 1 was not bad."""
    if event is not None or source.target is None:
        return event
    events = {outcome.event for outcome in same_target(features, source)}
    if len(events) > 1:
        raise ChibinError(
            f"the features were fitted with events {listing(events)}; name the event",
            option="event",
        )
    if events:
        return events.pop()
    is_flag = source.target.describe(source.schema)[0] == pl.Boolean
    for fitted in (feature.outcome.event for feature in features.values()):
        if fitted is False or (isinstance(fitted, int | float) and fitted != 1 and not is_flag):
            raise ChibinError(
                f"the bins were fitted with {fitted!r} as bad, on another target; "
                "name the bad one as event",
                option="event",
            )
    return None


def check_labels(features: Features, labels: Collection[Label], event: Label) -> None:
    """Refuse a label that is neither the fit's good one nor its bad one. It may mean bad."""
    for outcome in (feature.outcome for feature in features.values()):
        fitted = [outcome.good_label, outcome.event]
        if event is not None and event == outcome.event and not {*labels} <= {*fitted}:
            raise ChibinError(
                f"the target has the labels {listing(sorted(labels))}, which are not among the "
                f"fit's, {listing(fitted)}; mend them, or make the target Boolean, such as "
                "pl.col(...).is_in([...])"
            )
