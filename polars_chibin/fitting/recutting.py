"""The edits that count the rows again: splitting a bin, and moving a cut or a level."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import polars as pl

from polars_chibin.bins import edits, succession
from polars_chibin.bins.expressions import Lookup
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.bins.rule import Rule
from polars_chibin.bins.succession import Moved
from polars_chibin.dtypes import Ordered, Value
from polars_chibin.errors import ChibinError, listing, unknown_name, warn
from polars_chibin.fitting import refit
from polars_chibin.methods.base import FREE_SEARCH, SingleMethod
from polars_chibin.methods.chimerge import ChiMerge
from polars_chibin.methods.optimal import Optimal
from polars_chibin.methods.unsupervised import EqualFrequency
from polars_chibin.prebins.refining import prebin
from polars_chibin.prebins.settings import as_values, naming_column
from polars_chibin.scan.frames import expression
from polars_chibin.scan.labels import Label
from polars_chibin.scan.source import Source
from polars_chibin.validation import recall

# The least share of a bin's rows on either side of its best cut. With less, noise would win.
_LEAST_PART = 0.05


def split(
    feature: Feature, source: Source, event: Label, at: Any, index: int | None, reason: str | None
) -> Feature:
    """Make two bins of one: `at` a value, or where the bin at `index` is best cut."""
    rule, looks = edits.single_rule(feature, "split"), FREE_SEARCH
    if (at is None) == (index is None):
        raise TypeError("split takes either at= or index=")
    if index is not None:
        index = _regular_index(feature, index)
        found, looks = _best_split(feature, rule, source, event, index)
    else:
        with naming_column(rule.column):
            index, found = _split_levels(rule, at) if rule.categorical else _split_at(rule, at)
    if rule.categorical:
        parted = rule.regrouped([*rule.groups[:index], *found, *rule.groups[index + 1 :]])
    else:
        parted = rule.recut(sorted([*rule.cuts, *found]))
    new = _recounted(feature, parted, source, event, looks)
    first, second = labels_of(new.rule)[index : index + 2]
    detail = f"split {labels_of(rule)[index]!r} into {first!r} and {second!r}"
    return edits.recorded(feature, new, "split", detail + _on_rows(feature, new), reason)


def move(
    feature: Feature, source: Source, event: Label, what: Any, to: Any, reason: str | None
) -> Feature:
    """Move a cut to another value, or a level to another bin."""
    rule = edits.single_rule(feature, "move")
    with naming_column(rule.column):
        if rule.categorical:
            new, detail = _move_level(feature, rule, source, event, what, to)
        else:
            moved, detail = _move_cut(rule, what, to)
            same = {index: index for index in range(rule.regular)}
            new = _recounted(feature, moved, source, event, FREE_SEARCH, same)
    return edits.recorded(feature, new, "move", detail + _on_rows(feature, new), reason)


def _split_at(rule: Rule, at: Any) -> tuple[int, Sequence[Any]]:
    if (cut := _cut(rule, at)) in rule.cuts:
        raise ValueError(f"there is a cut at {rule.domain.show(cut)} already")
    return bisect(rule.cuts, cut), [cut]


def _split_levels(rule: Rule, at: Any) -> tuple[int, Sequence[Any]]:
    """Cut ordinal levels at one of them, or else give the levels named a bin of their own."""
    several = isinstance(at, list | tuple | set | frozenset)
    levels = {_level(rule, each) for each in (at if several else [at])}
    if len(indices := {rule.listed[level] for level in levels}) != 1:
        raise ValueError("the levels to split off must be one or more of one bin")
    group = rule.groups[index := indices.pop()]
    if rule.order and not several:
        group = rule.in_order(group)
        place = group.index(levels.pop()) + rule.right_closed
        if place in (0, len(group)):
            raise ValueError(f"there is a cut at {at!r} already")
        return index, [group[:place], group[place:]]
    if len(levels) == len(group):
        raise ValueError(f"no other level is in the bin {labels_of(rule)[index]!r}")
    parts = [[v for v in group if v not in levels], [v for v in group if v in levels]]
    return index, parts[:: -1 if rule.order and group[0] in levels else 1]


def _best_split(
    feature: Feature, rule: Rule, source: Source, event: Label, index: int
) -> tuple[Sequence[Any], float]:
    """Bin a copy of the column in which other bins' values are missing. The totals stay true."""
    method: SingleMethod = EqualFrequency(2)
    if feature.target.gain_name:
        method = Optimal(2, _LEAST_PART, trend=None, prebins=100)
    elif feature.target.supervised:
        method = ChiMerge(2, alpha=None, min_bin_size=_LEAST_PART, trend=None)
    source = refit.as_fitted({feature.name: feature}, source)
    event = recall.fitted_event([feature.outcome], source, event)
    settings = refit.settings_of(rule, method, source.schema[rule.column])
    settings = replace(settings, name=f"{rule.column} in bin {index}")
    within = pl.when(Lookup.of_index(rule).on() == index).then(expression(rule.column))
    frames = [frame.lazy().with_columns(within.alias(settings.name)) for frame in source.partitions]
    source = replace(source, partitions=frames)
    source.inspect()
    prebins = prebin(source.prepared(), [settings], event)[1][settings.name]
    if len(prebins.table) < 2 or not (boundaries := method.choose(prebins.table).boundaries):
        raise ChibinError(
            f"feature {rule.column!r}: no split of {labels_of(rule)[index]!r} leaves enough rows "
            "on both sides; give at= to make one all the same"
        )
    found, looks = prebins.divide(boundaries[:1]), max(FREE_SEARCH, prebins.sorted_levels - 2)
    if not rule.categorical:
        return found["cuts"], looks
    group, second = rule.groups[index], {*found["groups"][1]}
    return [[v for v in group if v not in second], [v for v in group if v in second]], looks


def _move_cut(rule: Rule, what: Any, to: Any) -> tuple[Rule, str]:
    domain, cuts = rule.domain, rule.cuts
    # Python's datetimes lack the nanoseconds that a cut may have.
    shown = [domain.public(cut) for cut in cuts]
    old, new = cuts[shown.index(what)] if what in shown else _cut(rule, what), _cut(rule, to)
    if old not in cuts:
        known = ", ".join(map(domain.show, cuts)) or "none"
        raise ValueError(f"there is no cut at {domain.show(old)}; its cuts are {known}")
    if new == old:
        raise ValueError(f"the cut is at {domain.show(new)} already")
    moved = [new if cut == old else cut for cut in cuts]
    if moved != sorted(set(moved)):
        raise ValueError(
            f"the cut at {domain.show(old)} cannot reach or pass another on its way to "
            f"{domain.show(new)}; merge the bins between them first"
        )
    return rule.recut(moved), f"moved the cut at {domain.show(old)} to {domain.show(new)}"


def _move_level(
    feature: Feature, rule: Rule, source: Source, event: Label, what: Any, to: Any
) -> tuple[Feature, str]:
    level, index = _level(rule, what, or_unseen=not rule.order), _regular_index(feature, to)
    label = labels_of(rule)[index]
    if rule.listed.get(level) == index:
        raise ValueError(f"{what!r} is in the bin {label!r} already")
    groups = [tuple(each for each in group if each != level) for group in rule.groups]
    groups[index] = rule.in_order((*groups[index], level))
    kept = [place for place, group in enumerate(groups) if group]
    moved = rule.regrouped([groups[place] for place in kept])
    same = {before: now for now, before in enumerate(kept)}
    if level not in rule.listed:
        alone = refit.recount(feature, rule.regrouped([*rule.groups, [level]]), source, event)
        if not alone.sums[:, rule.regular].any():
            raise _unknown_level(rule, level)
    new = _recounted(feature, moved, source, event, FREE_SEARCH, same)
    return new, f"moved {rule.domain.show(level)!r} to {label!r}"


def _recounted(
    old: Feature, rule: Rule, source: Source, event: Label, looks: float, same: Moved | None = None
) -> Feature:
    new = refit.recount(old, rule, source, event)
    new = succession.with_joins(old, new, same, missing=True)
    succession.require_rows(old, new)
    if len(empty := _empty(new)) > len(_empty(old)):
        raise ChibinError(
            f"feature {old.name!r}: that would leave no rows in {listing(empty)}; "
            "only the method Fixed makes empty bins"
        )
    if not succession.same_rows(old, new):
        warn(
            f"feature {old.name!r} was fitted on other rows, or another target or weight, so "
            "every one of its bins has new counts; give the fit's to change only the edited bins"
        )
    return succession.by_hand(old, new, looks, same)


def _on_rows(old: Feature, new: Feature) -> str:
    return "" if succession.same_rows(old, new) else "; counted on other rows"


def _empty(feature: Feature) -> list[str]:
    sizes = feature.target.size(feature.sums)[: feature.rule.regular]
    return [label for label, size in zip(labels_of(feature.rule), sizes, strict=False) if not size]


def _cut(rule: Rule, given: Any) -> Decimal:
    assert isinstance(rule.domain, Ordered)
    return rule.domain.cuts([given])[0]


def _level(rule: Rule, given: Any, *, or_unseen: bool = False) -> Value:
    (level,) = as_values(rule.domain, [given])
    if any(level in special.values for special in rule.specials):
        raise ValueError(f"{given!r} is special; place its bin with merge or separate")
    if level not in rule.listed and not or_unseen:
        raise _unknown_level(rule, level)
    return level


def _unknown_level(rule: Rule, level: Value) -> ValueError:
    show = rule.domain.show
    return ValueError(unknown_name(show(level), [*map(show, rule.listed)], "level"))


def _regular_index(feature: Feature, given: int) -> int:
    index = edits.bin_index(feature, given)
    if index >= feature.rule.regular:
        label = labels_of(feature.rule)[index]
        raise ChibinError(f"bin {index} of {feature.name!r}, {label!r}, is not a regular one")
    return index
