"""The flow from rows to bins: count, choose boundaries, assemble."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from polars_chibin.bins.expressions import Lookup
from polars_chibin.bins.feature import Feature, Outcome
from polars_chibin.bins.notes import notes_of_fit
from polars_chibin.errors import ChibinError, require_names, unknown_name
from polars_chibin.fitting.options import Columns, Options, SampleOptions, choose_columns
from polars_chibin.methods.base import Choice, JointMethod, SingleMethod, Table, pool
from polars_chibin.prebins.base import Prebinned, Sample
from polars_chibin.prebins.refining import prebin
from polars_chibin.prebins.settings import Settings, about
from polars_chibin.scan.frames import Frame, Input, column_name, describe, require_frame
from polars_chibin.scan.group_sums import Joint
from polars_chibin.scan.labels import Label, check_types
from polars_chibin.scan.source import Source, naming_partition, progress_bar


def partitions_of(frame: Frame | Sequence[Frame]) -> tuple[Frame, ...]:
    if not isinstance(frame, list | tuple):
        return (require_frame(frame),)
    if not frame:
        raise ValueError("there are no partitions to read")
    return tuple(map(require_frame, frame))


def sample_of(
    frame: Frame | Sequence[Frame], target: Input | None, options: SampleOptions
) -> tuple[Source, Label]:
    """Turn the options that say which rows to count into a source and an event."""
    if unknown := [option for option in options if option not in SampleOptions.__annotations__]:
        raise TypeError(unknown_name(unknown[0], SampleOptions.__annotations__, "option"))
    rest: dict[str, Any] = dict(options)
    event = rest.pop("event", None)
    return Source(partitions_of(frame), target, **rest), event


def inspect(source: Source) -> tuple[pl.Schema, list[str], bool]:
    """Find the schema, the columns that the target and weights read, and if counts are whole."""
    with naming_partition(0 if len(source.partitions) > 1 else None):
        schema = source.partitions[0].collect_schema()
    (target, target_reads), (weight, weight_reads) = (
        (None, []) if given is None else describe(option, given, schema)
        for option, given in (("target", source.target), ("weight", source.weight))
    )
    check_types(target, weight)
    return schema, target_reads + weight_reads, weight is None or weight.is_integer()


def fit_frame(
    source: Source, columns: Columns, options: Options, event: Label = None
) -> dict[str, Feature]:
    schema, taken, whole = inspect(source)
    require_names(options.named_columns(), schema)
    names = choose_columns(columns, schema, taken)
    if isinstance(source.target, str) and source.target in names:
        raise ChibinError(f"column {source.target!r} is the target, so it cannot be a feature")
    return fit_columns(source, [options.settings(n, schema[n]) for n in names], event, whole)


def fit_columns(
    source: Source, columns: Sequence[Settings], event: Label, whole: bool
) -> dict[str, Feature]:
    if source.target is None:
        _check_unsupervised(columns, event)
    sample, prebinned = prebin(source, columns, event)
    for settings in columns:
        _check_classes(settings, len(sample.classes.names))
    outcome = _outcome(source, sample, whole, event)
    tables = {name: prebins.table(sample) for name, prebins in prebinned.items()}
    choices = _choose_jointly(source, sample, outcome, prebinned, tables)
    names: Iterable[str] = prebinned
    if source.progress:
        names = progress_bar("merging", iterable=names, unit=" features")
    features = {}
    for name in names:
        prebins, table = prebinned[name], tables[name]
        choice = choices[name] if name in choices else _choose(prebins, table)
        feature = _assemble(prebins, choice.boundaries, outcome)
        kept_iv = feature.iv if choice.losses else 0
        notes = prebins.notes + notes_of_fit(name, table, choice, kept_iv)
        features[name] = replace(feature, history=choice.history, notes=notes).with_missing_placed()
    return features


def _outcome(source: Source, sample: Sample, whole: bool, event: Label) -> Outcome:
    """Describe the target. Its name and labels are kept, so that later calls cannot reverse it."""
    outcome = Outcome(sample.classes.names, sample.rows, whole)
    if source.tallied:
        return outcome
    outcome = outcome._replace(target=column_name(source.target))
    if event is None:
        return outcome
    good, bad = sample.classes.labels
    plain = type(bad) in (str, int, bool) or (type(bad) is float and np.isfinite([good, bad]).all())
    return outcome._replace(event=bad, good_label=good) if plain else outcome


def _check_unsupervised(columns: Sequence[Settings], event: Label) -> None:
    if event is not None:
        raise TypeError("event needs a target")
    for settings in columns:
        if settings.method.supervised:
            raise TypeError(
                f"{type(settings.method).__name__} needs a target; "
                "EqualFrequency, EqualWidth and Fixed do without"
            )


def _check_classes(settings: Settings, classes: int) -> None:
    with about(settings.name):
        settings.method.check_classes(classes)
        unseen = settings.unseen if settings.categorical else None
        if classes != 2 and "riskiest" in (settings.missing, unseen):
            raise ValueError('"riskiest" needs a target with two classes')
        if classes == 1 and settings.missing == "nearest":
            raise ValueError('"nearest" needs a target')


def _choose(prebins: Prebinned, table: Table) -> Choice:
    method = prebins.settings.method
    assert isinstance(method, SingleMethod)
    if len(table) < 2:
        return Choice((), why_one_bin=prebins.why_one_bin)
    with about(prebins.settings.name):
        return method.choose(table)


def _choose_jointly(
    source: Source,
    sample: Sample,
    outcome: Outcome,
    prebinned: Mapping[str, Prebinned],
    tables: Mapping[str, Table],
) -> dict[str, Choice]:
    """Bin together the features that share a joint method, which takes one more pass."""
    teams: dict[JointMethod, list[str]] = {}
    for name, prebins in prebinned.items():
        if isinstance(method := prebins.settings.method, JointMethod):
            teams.setdefault(method, []).append(name)
    choices: dict[str, Choice] = {}
    for method, names in teams.items():
        unmerged = [_assemble(prebinned[n], range(1, len(tables[n])), outcome) for n in names]
        indices = [Lookup.of_index(feature).on() for feature in unmerged]
        cells, counts = Joint(indices).run(source)
        found = method.choose_all([tables[n] for n in names], cells, sample.whole(counts)[0])
        choices.update(zip(names, found, strict=True))
    return choices


def _assemble(prebins: Prebinned, boundaries: Sequence[int], outcome: Outcome) -> Feature:
    settings = prebins.settings
    regular = pool(prebins.counts, boundaries)[: len(prebins.counts)]
    rule: dict[str, Any] = prebins.rule(boundaries)
    return Feature(
        name=settings.name,
        domain=settings.domain,
        outcome=outcome,
        counts=np.concatenate([regular, prebins.aside]),
        specials=settings.specials,
        joins=(None,) * (len(settings.specials) + 1),
        missing=settings.missing,
        unseen=settings.unseen,
        right_closed=settings.right_closed,
        ordered=prebins.ordered,
        **rule,
    )
