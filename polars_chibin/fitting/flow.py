"""The flow from rows to bins: count, choose boundaries, assemble."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from polars_chibin.bins.expressions import Lookup
from polars_chibin.bins.feature import Feature, Outcome
from polars_chibin.bins.notes import notes_of_fit
from polars_chibin.bins.rule import Rule
from polars_chibin.errors import ChibinError, require_names
from polars_chibin.fitting.options import Columns, Options, choose_columns
from polars_chibin.methods.base import Choice, JointMethod, SingleMethod, pool
from polars_chibin.prebins.base import Prebinned, Sample
from polars_chibin.prebins.refining import prebin
from polars_chibin.prebins.settings import Settings, naming_column
from polars_chibin.scan.frames import column_name, require_frame
from polars_chibin.scan.group_sums import CellSums
from polars_chibin.scan.labels import Label
from polars_chibin.scan.passes import progress_bar, scan
from polars_chibin.scan.source import Source
from polars_chibin.targets.base import Target


def fit_frame(
    source: Source, columns: Columns, options: Options, event: Label = None
) -> dict[str, Feature]:
    schema = source.schema
    require_names(options.named_columns(), schema)
    names = choose_columns(columns, schema, source.inspect()[0])
    if isinstance(source.target, str) and source.target in names:
        raise ChibinError(f"column {source.target!r} is the target, so it cannot be a feature")
    return fit_columns(source, [options.settings(name, schema[name]) for name in names], event)


def fit_columns(source: Source, columns: Sequence[Settings], event: Label) -> dict[str, Feature]:
    if source.target is None:
        _check_unsupervised(columns, event)
    whole = source.inspect()[1]
    sample, prebinned = prebin(source, columns, event)
    for settings in columns:
        _check_target(settings, sample.target)
    outcome = _outcome(source, sample, whole, event)
    choices = _choose_jointly(source, columns, prebinned)
    each: Iterable[Settings] = columns
    if source.progress:
        each = progress_bar("merging", iterable=each, unit=" features")
    features = {}
    for settings in each:
        name, prebins, table = (
            settings.name,
            prebinned[settings.name],
            prebinned[settings.name].table,
        )
        choice = choices[name] if name in choices else _choose(settings, prebins)
        sums = np.hstack([pool(table.sums, choice.boundaries)[:, : len(table)], table.others])
        feature = Feature(
            _rule(settings, prebins, choice.boundaries), outcome, sums, choice.history
        )
        kept_iv = feature.gain if choice.losses else 0
        notes = prebins.notes + notes_of_fit(name, table, choice, kept_iv)
        features[name] = replace(feature, notes=notes).with_missing_placed()
    return features


def _outcome(source: Source, sample: Sample, whole: bool, event: Label) -> Outcome:
    """Describe the target. Its name and labels are kept, so that later calls cannot reverse it."""
    outcome = Outcome(sample.target, whole, None if source.repeats else column_name(source.target))
    if event is None:
        return outcome
    good, bad = sample.labels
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


def _check_target(settings: Settings, target: Target) -> None:
    with naming_column(settings.name):
        settings.method.check_target(target)
        unseen = settings.unseen if settings.categorical else None
        if target.score_name is None and "riskiest" in (settings.missing, unseen):
            raise ValueError('"riskiest" needs a target with two classes')
        if len(target.classes) == 1 and settings.missing == "nearest":
            raise ValueError('"nearest" needs a target')


def _choose(settings: Settings, prebins: Prebinned) -> Choice:
    assert isinstance(settings.method, SingleMethod)
    if len(prebins.table) < 2:
        return Choice((), why_one_bin=prebins.why_one_bin)
    with naming_column(settings.name):
        return settings.method.choose(prebins.table)


def _choose_jointly(
    source: Source, columns: Sequence[Settings], prebinned: Mapping[str, Prebinned]
) -> dict[str, Choice]:
    """Bin together the features that share a joint method, which takes one more pass."""
    teams: dict[JointMethod, list[Rule]] = {}
    for settings in columns:
        if isinstance(settings.method, JointMethod):
            prebins = prebinned[settings.name]
            unmerged = _rule(settings, prebins, range(1, len(prebins.table)))
            teams.setdefault(settings.method, []).append(unmerged)
    choices: dict[str, Choice] = {}
    for method, rules in teams.items():
        indices, names = [Lookup.of_index(rule).on() for rule in rules], [r.column for r in rules]
        cells, counts = scan(source, indices, [CellSums], require_frame)[0].result()
        tables = [prebinned[name].table for name in names]
        found = method.choose_all(tables, cells.to_numpy().astype(np.int32), counts)
        choices.update(zip(names, found, strict=True))
    return choices


def _rule(settings: Settings, prebins: Prebinned, boundaries: Sequence[int]) -> Rule:
    return Rule.of(
        settings.specials,
        **prebins.divide(boundaries),
        column=settings.name,
        domain=settings.domain,
        right_closed=settings.right_closed,
        ordered=prebins.table.ordered,
        missing=settings.missing,
        unseen=settings.unseen,
    )
