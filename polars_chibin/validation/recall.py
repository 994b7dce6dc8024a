"""Counting other rows as the fit's were counted: the same weights, and the same label as bad."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import polars as pl

from polars_chibin.bins.feature import Feature, Outcome
from polars_chibin.errors import ChibinError, listing, warn
from polars_chibin.scan.labels import Label, bad_label
from polars_chibin.scan.outcomes import Classes, Continuous, Poisson, Repeats, Response
from polars_chibin.scan.source import Source
from polars_chibin.targets.continuous import ContinuousTarget
from polars_chibin.targets.poisson import PoissonTarget

Outcomes = Sequence[Outcome]


def outcomes(features: Mapping[str, Feature]) -> list[Outcome]:
    return [feature.outcome for feature in features.values()]


def with_fitted_target(fitted: Outcomes, source: Source) -> Source:
    """Supply the fit's target where none is given."""
    targets = {outcome.column for outcome in fitted if outcome.target.supervised}
    if source.target is not None or not targets:
        return source
    if (column := targets.pop()) is None or targets:
        raise TypeError("this needs target=, as the bins were not fitted on one named column")
    return replace(source, target=Response(column))


def with_fitted_kind(fitted: Outcomes, source: Source) -> Source:
    """Read a bare target as the kind that was fitted, and refuse another kind."""
    supervised = [outcome for outcome in fitted if outcome.target.supervised]
    if source.target is None or not supervised:
        return source
    given, outcome = source.target, supervised[0]
    kinds: dict[type, type[Response]] = {ContinuousTarget: Continuous, PoissonTarget: Poisson}
    kind, *others = {kinds.get(type(each.target), Classes) for each in supervised}
    if others or type(given) not in (Response, kind):
        nouns = " and ".join(sorted({each.target.noun for each in supervised}))
        raise ChibinError(f"the bins were fitted on {nouns}; give a target of one such kind")
    if kind is not Poisson or not outcome.exposed or "exposure" in given.inputs:
        return source if type(given) is kind else replace(source, target=kind(given.column))
    if outcome.exposure_column not in source.schema:
        raise ChibinError(
            "the bins were fitted with an exposure that these rows do not name; "
            "give target=cb.Poisson(..., exposure=...)",
            option="exposure",
        )
    return replace(source, target=Poisson(given.column, outcome.exposure_column))


def with_fitted_weights(fitted: Outcomes, source: Source, *, required: bool = False) -> Source:
    """Supply the fit's weight column where none is given. If that cannot be, stop or warn."""
    if source.weight is not None or not any(outcome.weighted for outcome in fitted):
        return source
    (column, weighting), *others = {(o.weight_column, o.target.weighting) for o in fitted}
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


def as_fitted(fitted: Outcomes, source: Source) -> Source:
    """Supply all that a new fit must share with the old one."""
    source = with_fitted_kind(fitted, with_fitted_target(fitted, source))
    return with_fitted_weights(fitted, source, required=True)


def check_same_classes(old: Feature, new: Feature, event: Label) -> None:
    if old.target.score_name and not new.target.score_name:
        raise ChibinError(
            f"feature {old.name!r} was fitted on two classes, but the target has "
            f"{listing(new.target.classes)}; filter the rows, or fit anew"
        )
    if new.outcome.event is not None:
        check_labels([old.outcome], [new.outcome.good_label, new.outcome.event], event)


def same_target(fitted: Outcomes, source: Source) -> list[Outcome]:
    """List the outcomes that were fitted on the source's own target."""
    names = (None, None) if source.target is None else source.target.names
    return [o for o in fitted if (o.column, o.expression) == names != (None, None)]


def fitted_event(fitted: Outcomes, source: Source, event: Label) -> Label:
    """Supply the fit's event for the same target, and ask for it where 1 was not bad."""
    if event is not None or source.target is None:
        return event
    events = {outcome.event for outcome in same_target(fitted, source)}
    if len(events) > 1:
        raise ChibinError(
            f"the features were fitted with events {listing(events)}; name the event",
            option="event",
        )
    if events:
        return events.pop()
    is_flag = source.target.describe(source.schema)[0] == pl.Boolean
    for bad in (outcome.event for outcome in fitted):
        if bad is False or (isinstance(bad, int | float) and bad != 1 and not is_flag):
            raise ChibinError(
                f"the bins were fitted with {bad!r} as bad, on another target; "
                "name the bad one as event",
                option="event",
            )
    return None


def check_labels(fitted: Outcomes, labels: Collection[Label], event: Label) -> None:
    """Refuse a label that is neither the fit's good one nor its bad one. It may mean bad."""
    for outcome in fitted:
        known = [outcome.good_label, outcome.event]
        if event is not None and event == outcome.event and not {*labels} <= {*known}:
            raise ChibinError(
                f"the target has the labels {listing(sorted(labels))}, which are not among the "
                f"fit's, {listing(known)}; mend them, or make the target Boolean, such as "
                "pl.col(...).is_in([...])"
            )


def bad_among(fitted: Outcomes, source: Source, labels: Collection[Label], event: Label) -> Label:
    """Find the bad label of a sample. It may lack bads, if its one label is the fit's good one."""
    event = fitted_event(fitted, source, event)
    check_labels(fitted, labels, event)
    known = any(event == each.event and {*labels} <= {each.good_label} for each in fitted)
    return bad_label(labels, event, known=known)


def bad_is_assumed(fitted: Outcomes, source: Source, event: Label) -> bool:
    """Tell whether 1 is taken for bad in a target other than the fit's, where it may mean good."""
    return event is None and source.target is not None and not same_target(fitted, source)


def reversal() -> ChibinError:
    return ChibinError(
        "this target is not the fit's, and with 1 or True as bad the safest bins would be the "
        "riskiest; name the bad one as event",
        option="event",
    )
