"""The loop that counts columns, and counts again more finely, until each has its pre-bins."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polars_chibin.arrays import Stored
from polars_chibin.dtypes import Ordered, domain_of
from polars_chibin.errors import ChibinError, listing, require_names, warn
from polars_chibin.methods.base import GivenCuts, Quantiles
from polars_chibin.prebins.base import Prebinned, Sample
from polars_chibin.prebins.levels.counting import LevelSums
from polars_chibin.prebins.levels.ranking import prebin_levels
from polars_chibin.prebins.numbers.counting import NumberSums
from polars_chibin.prebins.numbers.edges import Recount
from polars_chibin.prebins.numbers.intervals import prebin_numbers
from polars_chibin.prebins.settings import Settings
from polars_chibin.scan.frames import Frame
from polars_chibin.scan.group_sums import ClassSums, Totals
from polars_chibin.scan.labels import Label, TooFewClassesError
from polars_chibin.scan.passes import Plan, scan
from polars_chibin.scan.source import Source, rows_changed
from polars_chibin.targets.classes import NoTarget

# Each pass narrows a span at least twofold, and floats have fewer binary orders than this.
_MAX_PASSES = 2200
# Equal widths and exact quantiles are found by closing in from a first count this fine.
_FIRST_PREBINS = 100


def prebin(
    source: Source, columns: Sequence[Settings], event: Label
) -> tuple[Sample, dict[str, Prebinned]]:
    first, counted = _count(source, columns, {})
    sample, pending = sample_of(source, first, event), columns
    done: dict[str, Prebinned] = {}
    for _ in range(_MAX_PASSES):
        finer = {}
        for settings, found in zip(pending, counted, strict=True):
            make: Any = prebin_levels if settings.categorical else prebin_numbers
            if isinstance(prebins := make(settings, *found.result(), sample), Recount):
                finer[settings.name] = prebins.thresholds
            else:
                done[settings.name] = prebins
        if not finer:
            return sample, {settings.name: done[settings.name] for settings in columns}
        pending = [settings for settings in pending if settings.name in finer]
        again, counted = _count(source, pending, finer)
        if not _same_rows(first, again):
            break
    raise ChibinError(
        f"the rows changed while {listing(finer)} were being counted again more finely; "
        "collect a frame that is random or still being written before fitting"
    )


def _count(
    source: Source, columns: Sequence[Settings], thresholds: Mapping[str, Stored]
) -> tuple[Totals, list[Any]]:
    totals, counted = [], []
    for some in source.in_passes(columns):
        plans = [_plan(place, each, thresholds.get(each.name)) for place, each in enumerate(some)]
        names = [settings.name for settings in some]
        *found, classes = scan(source, names, [*plans, ClassSums], partial(_check_types, some))
        totals.append(classes.result())
        counted += found
    if not all(_same_rows(totals[0], again) for again in totals[1:]):
        raise rows_changed()
    return totals[0], counted


def _same_rows(first: Totals, again: Totals) -> bool:
    if again.labels != first.labels:
        return False
    return np.allclose(again.sums[:1], first.sums[:1], 1e-10, 0)


def _plan(place: int, settings: Settings, thresholds: Stored | None) -> Plan:
    domain, resolution = settings.domain, settings.method.resolution
    if settings.categorical:
        return partial(LevelSums, place, settings.name, domain)
    assert isinstance(domain, Ordered)
    if thresholds is None and isinstance(resolution, GivenCuts):
        thresholds = domain.thresholds(domain.cuts(resolution.cuts), settings.right_closed)
    if thresholds is not None:
        return partial(NumberSums, place, settings, thresholds=thresholds)
    prebins = resolution.bins if isinstance(resolution, Quantiles) else _FIRST_PREBINS
    return partial(NumberSums, place, settings, prebins)


def _check_types(columns: Sequence[Settings], frame: Frame) -> None:
    schema = frame.collect_schema()
    for settings in columns:
        require_names([name := settings.name], schema)
        if schema[name] != pl.Null and domain_of(schema[name]) != settings.domain:
            raise ChibinError(
                f"column {name!r} has type {schema[name]} here but {settings.domain.dtype} in the "
                "first partition; cast all partitions to one type"
            )


def sample_of(source: Source, totals: Totals, event: Label) -> Sample:
    response = source.target
    target, labels = response.target(totals.labels, event) if response else (NoTarget(), [True])
    if not totals.labelled:
        raise TooFewClassesError("there are no rows to bin")
    if totals.unlabelled:
        warn(f"left out {totals.unlabelled:,} rows whose target is null")
    weights = totals.sums[[0, -2] if source.weighting == "sampling" else [0]]
    if not (
        (weights > 1e-200).all() and (abs(totals.sums) < 1e200).all() and (weights[0] < 1e100).all()
    ):
        raise ChibinError(f"the weights sum to {totals.sums[0].sum():g}; scale them nearer to 1")
    if source.weighting == "repeats" and totals.sums[0].sum() < totals.labelled / 2:
        raise ChibinError(
            "the counts look like shares, as most stand for under one row; give numbers of rows"
        )
    sums = totals.sums[:, [totals.labels.index(label) for label in labels]]
    target = replace(target, weighting=source.weighting, totals=tuple(sums.ravel().tolist()))
    if response and not target.varies:
        raise TooFewClassesError(
            f"{response.title} is the same in every row, so no bins can differ"
        )
    return Sample(target, labels, totals.unlabelled)
