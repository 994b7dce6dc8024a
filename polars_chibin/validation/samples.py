"""Frozen bins on other rows: their table, and their stability."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.bins import tables
from polars_chibin.bins.expressions import Lookup, check_columns
from polars_chibin.bins.feature import Feature
from polars_chibin.errors import ChibinError, listing, warn
from polars_chibin.scan.bin_sums import BinSums, Groups
from polars_chibin.scan.frames import Input
from polars_chibin.scan.labels import Label
from polars_chibin.scan.outcomes import Continuous, Poisson
from polars_chibin.scan.passes import Plan, scan
from polars_chibin.scan.source import Source, rows_changed
from polars_chibin.targets import evidence
from polars_chibin.targets.base import Target, Weighting, typed_counts
from polars_chibin.targets.classes import BinaryTarget, NoTarget
from polars_chibin.validation import recall
from polars_chibin.validation.groups import By, in_groups, keys_of, with_keys


@dataclass(frozen=True)
class Evaluation:
    """The sums of other rows in each feature's bins, by group."""

    features: Mapping[str, Feature]
    keys: pl.DataFrame  # a row for each group
    target: Target
    sums: Floats  # statistic, group, bin of each feature in turn
    everyone: Floats  # the same for `NoTarget`, so with the rows that have no outcome
    whole: bool
    unlabelled: float  # rows

    def table(self) -> pl.DataFrame:
        blocks, bins, groups = [], [], self.sums.shape[1]
        for feature, own in self.each():
            rows = self.everyone[-1, :, own] if self.target.weighting == "sampling" else None
            block = tables.size_columns(self.everyone[0, :, own], rows, self.whole)
            block |= self.target.columns(self.sums[..., own], self.whole)
            fitted = {"fitted_share": evidence.shares(feature.baseline)}
            if feature.target.score_name:
                fitted[f"fitted_{feature.target.score_name}"] = feature.scores
            blocks.append(block | {key: np.tile(value, groups) for key, value in fitted.items()})
            bins.append(np.mgrid[:groups, own].reshape(2, -1))
        group, index = np.hstack(bins)
        columns = {
            name: each[index] for name, each in tables.identity(self.features.values()).items()
        }
        return with_keys(self.keys, group, columns | tables.stack(blocks))

    def stability(self, baselines: Mapping[str, Any] | None = None) -> pl.DataFrame:
        """Compare with the rows of each feature's fit, or with these weights of its bins."""
        blocks, groups = [], self.sums.shape[1]
        for feature, own in self.each():
            sizes, sums, fitted = self.everyone[0, :, own], self.sums[..., own], feature.target
            rows = self.everyone[_rows_place(self.target.weighting), :, own].sum(
                axis=1, keepdims=True
            ) + sum(fitted.rows(fitted.totals))
            then = feature.baseline if baselines is None else np.array(baselines[feature.name])
            shares = evidence.shares(sizes), evidence.shares(then)
            block = {
                "count": typed_counts(sizes.sum(axis=1), self.whole),
                "psi": evidence.iv(*shares, rows).sum(axis=1),
            }
            block |= self.target.strength(sums, feature.scores if fitted.score_name else None)
            block["unseen_share"] = shares[0] @ [kind == "unseen" for kind in feature.rule.kinds]
            blocks.append(block)
        place, group = np.indices((len(self.features), groups)).reshape(2, -1)
        names = pl.Series(list(self.features), dtype=pl.String)[place]
        return with_keys(self.keys, group, {"feature": names} | tables.stack(blocks))

    def each(self) -> Iterator[tuple[Feature, slice]]:
        start = 0
        for feature in self.features.values():
            yield feature, slice(start, start := start + len(feature.rule.kinds))


def scan_bins(
    features: Mapping[str, Feature], source: Source, plan: Plan, more: Sequence[Input] = ()
) -> Any:
    """Accumulate each feature's bin index. Unseen levels count even where scoring refuses them."""
    return scan_bins_together(features, source, [plan], more)[0]


def scan_bins_together(
    features: Mapping[str, Feature], source: Source, plans: Sequence[Plan], more: Sequence[Input]
) -> list[Any]:
    """Do the same for several plans, in one pass."""
    if not features:
        raise ChibinError("there are no features")
    indices = [Lookup.of_index(feature.rule).on() for feature in features.values()]
    rules = [feature.rule for feature in features.values()]
    return scan(source, [*indices, *more], plans, partial(check_columns, rules))


def unlabelled_rows(features: Mapping[str, Feature], source: Source) -> dict[str, Floats]:
    """Weigh the rows without an outcome in each feature's bins."""
    sizes = [len(feature.rule.kinds) for feature in features.values()]
    found = _sums(features, source, [])
    unlabelled = np.array([label is None for label in _labels(found)])
    weights = found.sums[unlabelled, 0].sum(axis=0)
    return dict(zip(features, np.split(weights, np.cumsum(sizes)[:-1]), strict=True))


def check_direction(features: Mapping[str, Feature], source: Source, event: Label) -> None:
    """Read the rows to see that a target other than the fit's does not have 1 for good."""
    if recall.bad_is_assumed(recall.outcomes(features), source, event):
        _check_direction(count(features, source, event, None))


def evaluate(
    features: Mapping[str, Feature], source: Source, event: Label = None, by: By = None
) -> Evaluation:
    found = count(
        features, recall.with_fitted_weights(recall.outcomes(features), source), event, by
    )
    if recall.bad_is_assumed(recall.outcomes(features), source, event):
        _check_direction(found)
    if found.unlabelled:
        warn(f"{found.unlabelled:,.0f} rows whose target is null count towards shares and PSI only")
    return found


def _check_direction(found: Evaluation) -> None:
    """Refuse a target against which the fitted WOE points the wrong way, taking all features."""
    if not isinstance(found.target, BinaryTarget):
        return
    fitted = now = 0.0
    for feature, own in found.each():
        if isinstance(feature.target, BinaryTarget):
            goods, bads = evidence.shares(found.sums[:2, :, own].sum(axis=1))
            fitted, now = fitted + feature.gain, now + (goods - bads) @ feature.scores
    if now < -fitted / 4:  # it is the IV on the fitted rows, and minus that with the labels swapped
        raise recall.reversal()


def _rows_place(weighting: Weighting) -> int:
    return -1 if weighting == "sampling" else 0


def _labels(found: Groups) -> list[Label]:
    return [None if label != label else label for label in found.keys.to_series(-1)]


def count(features: Mapping[str, Feature], source: Source, event: Label, by: By) -> Evaluation:
    source.inspect()
    source = recall.with_fitted_kind(recall.outcomes(features), source).prepared()
    source.inspect()
    keys = keys_of(by, source.schema)
    return arranged(features, source, event, [*keys], _sums(features, source, [*keys.values()]))


def _sums(features: Mapping[str, Feature], source: Source, keys: Sequence[Input]) -> Groups:
    """Sum each feature's bins by `keys` and label, in as many passes as suit the source."""
    passes = [dict(some) for some in source.in_passes([*features.items()])]
    found: list[Groups] = [scan_bins(f, source, bin_sums(f), keys).result() for f in passes]
    if len(found) == 1:
        return found[0]
    sorted_keys, places = zip(*(in_groups(k, k.columns, len(k)) for k, _ in found), strict=True)
    if not all(sorted_keys[0].equals(each) for each in sorted_keys):
        raise rows_changed()
    sums = [each.sums[own.argsort()] for each, own in zip(found, places, strict=True)]
    return Groups(sorted_keys[0], np.concatenate(sums, axis=2))


def bin_sums(features: Mapping[str, Feature]) -> Plan:
    return partial(BinSums, [len(feature.rule.kinds) for feature in features.values()])


def arranged(
    features: Mapping[str, Feature], source: Source, event: Label, keys: list[str], found: Groups
) -> Evaluation:
    """Sort the result of `bin_sums` into classes, and into the groups of `keys`."""
    whole, first = source.inspect()[1], len(next(iter(features.values())).rule.kinds)
    target: Target = NoTarget()
    classes = np.zeros(len(found.sums), dtype=np.intp)
    if source.target is not None:
        labels = _labels(found)
        target, places = _classes(features, source, {*labels} - {None}, event)
        classes = np.array([places.get(label, -1) for label in labels])
    elif event is not None:
        raise TypeError("event needs a target")

    table, groups = in_groups(found.keys[:, : len(keys)], keys, len(classes))
    sums = np.zeros((len(target.classes) + 1, groups.max() + 1, *found.sums.shape[1:]))
    np.add.at(sums, (classes, groups), found.sums)
    sums = np.moveaxis(sums, 2, 0)  # statistic, class, group, bin
    labelled = sums[:, :-1].reshape(-1, *sums.shape[2:])
    unlabelled = found.sums[classes < 0, _rows_place(source.weighting), :first].sum()
    target = replace(target, weighting=source.weighting)
    return Evaluation(features, table, target, labelled, sums.sum(axis=1), whole, unlabelled)


def _classes(
    features: Mapping[str, Feature], source: Source, labels: set[Label], event: Label
) -> tuple[Target, dict[Label, int]]:
    """Match a sample's labels to classes. It may lack some, or have no label at all."""
    assert source.target is not None
    if isinstance(source.target, Continuous | Poisson):
        return source.target.target([True], event)[0], {True: 0}
    target = max((feature.target for feature in features.values()), key=lambda t: len(t.classes))
    if len(names := target.classes) > 2:
        if strange := sorted(label for label in labels if str(label) not in names):
            raise ChibinError(f"the target has labels {listing(strange)} that the fit had not")
        return target, {label: names.index(str(label)) for label in labels}
    bad = recall.bad_among(recall.outcomes(features), source, labels, event)
    return BinaryTarget(), {label: int(label == bad) for label in labels}
