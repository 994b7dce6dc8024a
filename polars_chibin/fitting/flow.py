"""The flow from rows to bins: count, choose boundaries, assemble."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from polars_chibin.bins.expressions import Lookup
from polars_chibin.bins.feature import Feature, Outcome
from polars_chibin.bins.rule import Rule
from polars_chibin.errors import ChibinError, require_names, warn
from polars_chibin.fitting.options import Columns, Options, choose_columns
from polars_chibin.fitting.review import review, warn_of_codes
from polars_chibin.methods.base import Choice, JointMethod, SingleMethod, pool
from polars_chibin.methods.description import describe
from polars_chibin.prebins.base import Prebinned, Sample
from polars_chibin.prebins.refining import prebin
from polars_chibin.prebins.settings import Settings, naming_column
from polars_chibin.scan.frames import column_name, require_frame
from polars_chibin.scan.group_sums import GroupSums
from polars_chibin.scan.labels import Label
from polars_chibin.scan.passes import progress_bar, scan
from polars_chibin.scan.source import Source
from polars_chibin.targets.base import Target
from polars_chibin.validation.samples import unlabelled_rows

_FEW_ROWS = 1000  # a sample is seldom smaller, and a table of counts seldom larger


def fit_frame(
    source: Source, columns: Columns, options: Options, event: Label = None
) -> dict[str, Feature]:
    return fit_columns(source, settings_of(source, columns, options), event)


def settings_of(source: Source, columns: Columns, options: Options) -> list[Settings]:
    schema = source.schema
    require_names(options.named_columns(), schema)
    names = choose_columns(columns, schema, source.inspect()[0])
    if source.target is not None and (target := source.target.names[0]) in names:
        raise ChibinError(f"column {target!r} is the target, so it cannot be a feature")
    return [options.settings(name, schema[name]) for name in names]


def fit_columns(source: Source, columns: Sequence[Settings], event: Label) -> dict[str, Feature]:
    if source.target is None:
        _check_unsupervised(columns, event)
    whole, source = source.inspect()[1], source.prepared()
    sample, prebinned = prebin(source, columns, event)
    for settings in columns:
        _check_target(settings, sample.target)
    outcome = outcome_of(source, sample, whole, event)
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
            _rule(settings, prebins, choice.boundaries), outcome, sums, history=choice.history
        )
        notes, search = review(settings, prebins, choice), _search(settings, prebins, choice)
        features[name] = replace(
            feature, notes=notes, search=search, method=describe(settings.method)
        )
    warn_of_codes(prebinned)
    _warn_of_repeats(sample, features.values())
    if sample.unlabelled and source.threaded:  # a query keeps no bins to compare others with
        found = unlabelled_rows(features, source)
        features = {name: replace(f, unlabelled=found[name]) for name, f in features.items()}
    return {name: feature.with_missing_placed() for name, feature in features.items()}


def outcome_of(source: Source, sample: Sample, whole: bool, event: Label) -> Outcome:
    """Describe the target. Its name and labels are kept, so that later calls cannot reverse it."""
    exposure = source.target.inputs.get("exposure") if source.target else None
    outcome = Outcome(
        sample.target,
        whole,
        *((None, None) if source.target is None else source.target.names),
        weighted=source.weight is not None,
        weight_column=column_name(source.weight_column),
        exposed=exposure is not None,
        exposure_column=column_name(exposure),
    )
    if event is None:
        return outcome
    good, bad = sample.labels
    plain = type(bad) in (str, int, bool) or (type(bad) is float and np.isfinite([good, bad]).all())
    return outcome._replace(event=bad, good_label=good) if plain else outcome


def _search(settings: Settings, prebins: Prebinned, choice: Choice) -> float:
    """Count the degrees of freedom that went into the choice, beyond one for each cut.

    No grouping of n units can be stronger than all n apart, so it is at most theirs. Sorting levels
    by their rates gets most of the way there.
    """
    cuts, table = len(choice.boundaries), prebins.table
    if prebins.sorted_levels and cuts:
        return float(prebins.sorted_levels - 1 - cuts)
    return round(float(min(cuts * settings.method.search(table), max(len(table) - 1 - cuts, 0))), 6)


def _warn_of_repeats(sample: Sample, features: Iterable[Feature]) -> None:
    """Warn where a table of counts seems to have been taken for a weighted sample."""
    target = sample.target
    if target.weighting != "sampling" or not target.supervised:
        return
    weight, rows = target.size(target.totals), sum(target.rows(target.totals))
    if (
        rows < _FEW_ROWS
        and weight >= 2 * rows
        and all(
            (target.size(feature.sums) % 1 == 0).all() and (feature.p_value or 0) >= 0.05
            for feature in features
        )
    ):
        warn(
            f"nothing is significant in these {rows:,.0f} rows, as weights are sampling weights; "
            "if each row stands for that many equal rows, give weight=cb.Repeats(...)",
            option="repeats",
        )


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
            raise ValueError('"riskiest" needs two classes, an amount or a frequency')
        if not target.supervised and settings.missing == "nearest":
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
        cells, counts = scan(source, indices, [GroupSums], require_frame)[0].by_class()
        tables = [prebinned[name].table for name in names]
        found = method.choose_all(tables, cells.to_numpy().astype(np.int32), counts)
        choices.update(zip(names, found, strict=True))
    return choices


def _rule(settings: Settings, prebins: Prebinned, boundaries: Sequence[int]) -> Rule:
    regular = prebins.divide(boundaries)
    levels = tuple(level for group in regular.get("groups", ()) for level in group)
    order = levels if levels and prebins.table.ordered else None
    return Rule.of(
        settings.specials,
        **regular,
        column=settings.name,
        domain=settings.domain,
        right_closed=settings.right_closed,
        order=order,
        missing=settings.missing,
        unseen=settings.unseen,
    )
