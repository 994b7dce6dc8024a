"""Frozen bins on other rows: their table, and their stability."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.bins import tables
from polars_chibin.bins.expressions import Lookup, check_columns
from polars_chibin.bins.feature import Feature
from polars_chibin.errors import ChibinError, listing, warn
from polars_chibin.fitting.flow import inspect
from polars_chibin.methods import consistency
from polars_chibin.scan.bin_sums import Grouped
from polars_chibin.scan.frames import Input, column_name, describe
from polars_chibin.scan.group_sums import Joint
from polars_chibin.scan.labels import GOOD_BAD, Label, bad_label
from polars_chibin.scan.source import Source
from polars_chibin.targets import evidence

By: TypeAlias = Input | Sequence[Input] | None


def inconsistency(features: Mapping[str, Feature], source: Source) -> float:
    inspect(source)
    return consistency.inconsistency(Joint(_indices(features, source)).run(source)[1])


def fitted_event(features: Mapping[str, Feature], source: Source, event: Label) -> Label:
    """Supply the fit's event for the same target column, and ask for it where 1 was not bad."""
    if event is not None or source.target is None:
        return event
    outcomes, name = [feature.outcome for feature in features.values()], column_name(source.target)
    events = {outcome.event for outcome in outcomes if name is not None and outcome.target == name}
    if len(events) > 1:
        raise ChibinError(f"the features were fitted with events {listing(events)}; name the event")
    if events:
        return events.pop()
    dtype = describe("target", source.target, source.partitions[0].collect_schema())[0]
    for fitted in (outcome.event for outcome in outcomes):
        if fitted is False or (
            isinstance(fitted, int | float) and fitted != 1 and dtype != pl.Boolean
        ):
            raise ChibinError(
                f"the bins were fitted with {fitted!r} as bad, on another target; "
                "name the bad one as event"
            )
    return None


def check_weights(features: Mapping[str, Feature], source: Source) -> None:
    if source.weight is None and any(feature.weighted for feature in features.values()):
        warn(
            "the bins were fitted with weights, and these rows have none; if that is right, "
            "give them a weight of 1"
        )


@dataclass(frozen=True)
class Sample:
    """Counts by group and class; the last class is of the rows without a label."""

    features: Mapping[str, Feature]
    keys: pl.DataFrame
    classes: tuple[str, ...]
    rows: Floats  # unweighted: group, class
    counts: Floats  # group, class, bin of any feature
    whole: bool

    def table(self) -> pl.DataFrame:
        blocks, bins, groups, start = [], [], [], 0
        for feature, counts in self._each():
            size = len(feature.kinds)
            block = tables.size_columns(counts.sum(axis=1), self.whole)
            block |= tables.target_columns(self.classes, counts[:, :-1], self.labelled, self.whole)
            fitted = {"fitted_share": evidence.shares(feature.bin_counts.sum(axis=1))}
            fitted |= {"fitted_woe": feature.woe} if feature.has_woe else {}
            blocks.append(
                block | {key: np.tile(value, len(counts)) for key, value in fitted.items()}
            )
            bins.append(np.tile(np.arange(start, start + size), len(counts)))
            groups.append(np.arange(len(counts)).repeat(size))
            start += size
        rows = np.concatenate(bins)
        columns = {
            name: column[rows] for name, column in tables.identity(self.features.values()).items()
        }
        return self._with_keys(columns | tables.stack(blocks), np.concatenate(groups))

    def stability(self) -> pl.DataFrame:
        blocks = []
        for feature, counts in self._each():
            sizes, fitted = counts.sum(axis=1), evidence.shares(feature.bin_counts.sum(axis=1))
            rows = self.rows.sum(axis=1, keepdims=True) + feature.outcome.rows
            block = {
                "count": tables.typed_counts(sizes.sum(axis=1), self.whole),
                "psi": evidence.iv(evidence.shares(sizes), fitted, rows).sum(axis=1),
            }
            if len(self.classes) == 2:
                goods, bads = evidence.shares(counts[:, 0]), evidence.shares(counts[:, 1])
                block["iv"] = evidence.iv(goods, bads, self.labelled).sum(axis=1)
                if feature.has_woe:
                    gini, ks = evidence.ranking_power(goods, bads, feature.woe)
                    block |= {"ks": ks, "gini": gini}
            blocks.append(block)
        groups = len(self.rows)
        names = pl.Series(list(self.features), dtype=pl.String)[
            np.arange(len(self.features)).repeat(groups)
        ]
        columns = {"feature": names} | tables.stack(blocks)
        return self._with_keys(columns, np.tile(np.arange(groups), len(self.features)))

    @property
    def labelled(self) -> Floats:
        rows: Floats = self.rows[:, :-1].sum(axis=1, keepdims=True)
        return rows.clip(min=1)

    def _each(self) -> Iterator[tuple[Feature, Floats]]:
        start = 0
        for feature in self.features.values():
            yield feature, self.counts[..., start : (start := start + len(feature.kinds))]

    def _with_keys(self, columns: dict[str, pl.Series], groups: Any) -> pl.DataFrame:
        if taken := [name for name in self.keys.columns if name in columns]:
            raise ChibinError(f"the result has its own {listing(taken)}; give by= another alias")
        keys = {key.name: key[groups] for key in self.keys.get_columns()}
        return pl.DataFrame({"feature": columns["feature"]} | keys | columns)


def _indices(features: Mapping[str, Feature], source: Source) -> list[pl.Expr]:
    """Make each feature's bin index. Unseen levels are counted even where scoring refuses them."""
    if not features:
        raise ChibinError("there are no features")
    for frame in source.partitions if source.executor is None else source.partitions[:1]:
        check_columns(features, frame)
    return [Lookup.of_index(feature).on() for feature in features.values()]


def count(
    features: Mapping[str, Feature], source: Source, event: Label = None, by: By = None
) -> Sample:
    schema, _, whole = inspect(source)
    keys = [] if by is None else [by] if isinstance(by, str | pl.Expr) else list(by)
    for key in keys:
        describe("by", key, schema)
    names = [key if isinstance(key, str) else key.meta.output_name() for key in keys]
    if len(set(names)) < len(names):
        raise ChibinError(f"by= has the names {listing(names)}; give each its own alias")
    check_weights(features, source)
    sizes = [len(feature.kinds) for feature in features.values()]
    found = Grouped(_indices(features, source), sizes, keys).run(source)

    classes: tuple[str, ...] = ()
    kinds = np.zeros(len(found.sums), dtype=np.intp)
    if source.target is not None:
        labels = [None if label != label else label for label in found.keys.to_series(-1)]
        classes, places = _classes(features, source, {*labels} - {None}, event)
        kinds = np.array([places.get(label, len(classes)) for label in labels])
        if unlabelled := found.sums[kinds == len(classes), 0].sum():
            warn(f"{unlabelled:,.0f} rows whose target is null count towards shares and PSI only")
    elif event is not None:
        raise TypeError("event needs a target")

    groups, table = np.zeros_like(kinds), pl.DataFrame()
    if keys:
        table = found.keys[:, : len(keys)]
        order = table.select(pl.arg_sort_by(table.columns, nulls_last=True)).to_series().to_numpy()
        firsts = table[order].to_struct().is_first_distinct()
        groups[order], table = firsts.to_numpy().cumsum() - 1, table[order].filter(firsts)
        table.columns = names
    sums = np.zeros((groups.max() + 1, len(classes) + 1, found.sums.shape[1]))
    np.add.at(sums, (groups, kinds), found.sums)
    return Sample(features, table, classes, sums[..., 0], sums[..., 1:], whole)


def _classes(
    features: Mapping[str, Feature], source: Source, labels: set[Label], event: Label
) -> tuple[tuple[str, ...], dict[Label, int]]:
    """Match a sample's labels to classes. It may lack some, or have no label at all."""
    names = max((feature.outcome.classes for feature in features.values()), key=len)
    if len(names) > 2:
        if strange := sorted(label for label in labels if str(label) not in names):
            raise ChibinError(f"the target has labels {listing(strange)} that the fit had not")
        return names, {label: names.index(str(label)) for label in labels}
    event = fitted_event(features, source, event)
    # A sample may lack bads, but then its one label has to be the fit's good one.
    outcomes = (feature.outcome for feature in features.values())
    known = any(event == each.event and labels <= {each.good_label} for each in outcomes)
    bad = bad_label(labels, event, known=known)
    return GOOD_BAD, {label: int(label == bad) for label in labels}
