"""Counting a report's samples, in one pass over each."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_chibin.arrays import sum_by
from polars_chibin.bins.feature import Feature
from polars_chibin.errors import ChibinError
from polars_chibin.export.cards import Card
from polars_chibin.fitting.options import source_of
from polars_chibin.scan.frames import Input, Rows, expression
from polars_chibin.scan.outcomes import TargetInput
from polars_chibin.scan.source import Source
from polars_chibin.scorecard import checking
from polars_chibin.validation import recall, samples
from polars_chibin.validation.groups import keys_of
from polars_chibin.validation.samples import Evaluation
from polars_chibin.validation.scores import ScoreCounts
from polars_chibin.views.charts import period_labels

Frames = Rows | Mapping[str, Rows] | None

MAX_PERIODS = 1000


class Counts(NamedTuple):
    """A sample's sums in each bin and, for a card, for each score; whole or in groups."""

    bins: Evaluation
    scores: ScoreCounts | None


class Sample(NamedTuple):
    name: str
    whole: Counts
    by_period: Counts | None
    periods: list[str]


class Samples(NamedTuple):
    each: list[Sample]
    by: str | None
    target: str | None  # if it was given


def read(
    features: Mapping[str, Feature],
    card: Card | None,
    frames: Frames,
    target: TargetInput | None,
    by: Input | None,
    options: Any,
) -> Samples:
    if frames is None:
        if target is not None or by is not None or options:
            raise TypeError("the stability options need a frame")
        return Samples([], None, None)
    if by is not None and not isinstance(by, str | pl.Expr):
        raise TypeError(f"by must be one column's name or one expression, got {by!r}")
    named = frames if isinstance(frames, Mapping) else {"sample": frames}
    if not named or not all(isinstance(name, str) and name for name in named):
        raise TypeError('samples need names, as in {"train": train, "test": test}')
    naming: Any = _naming if named is frames else nullcontext
    sources = {}
    for name, frame in named.items():
        with naming(name):
            sources[name] = source_of(frame, target, options)
            keys = keys_of(by, sources[name].schema)
    # Recent rows may have no outcome yet. But a target that no sample has is a mistake.
    excused = any(map(_has_target, sources.values()))
    found = []
    for name, source in sources.items():
        with naming(name):
            found.append(_read(name, features, card, source, options.get("event"), by, excused))
    given = sources[name].target
    title = None if given is None else given.names[0] or given.names[1]
    return Samples(found, next(iter(keys), None), title)


def _read(
    name: str,
    features: Mapping[str, Feature],
    card: Card | None,
    source: Source,
    event: Any,
    by: Input | None,
    excused: bool,
) -> Sample:
    counted = features
    if card and (training := card[3]):  # whose target and weights need not be those of the bins
        counted = {
            key: replace(feature, outcome=training.outcome._replace(target=feature.outcome.target))
            for key, feature in features.items()
        }
    fitted = recall.outcomes(counted)
    if source.target is None:
        columns = {each.column for each in fitted if each.target.supervised}
        if len(columns) == 1 and columns <= set(source.schema):
            source = recall.with_fitted_target(fitted, source)
    elif excused and not _has_target(source):
        source = replace(source, target=None)
    event = None if source.target is None else event
    key = None if by is None else expression(by).alias("period")
    if card:
        bins, scores = checking.count_bins_and_scores(card[0], counted, source, event, key)
    else:
        scores, bins = None, samples.evaluate(features, source, event, key)
    counts = Counts(replace(bins, features=features), scores)
    if by is None:
        return Sample(name, counts, None, [])
    if bins.keys.height > MAX_PERIODS:
        raise ChibinError(
            f"by= has {bins.keys.height:,} values, and a report shows at most {MAX_PERIODS:,}; "
            "give fewer, such as months in place of days"
        )
    return Sample(name, _pooled(counts), counts, period_labels(bins.keys.to_series()))


def _has_target(source: Source) -> bool:
    if source.target is None:
        return False
    return all(name in source.schema for name in _columns(source.target.column))


def _columns(given: Input) -> list[str]:
    return [given] if isinstance(given, str) else given.meta.root_names()


def _pooled(counts: Counts) -> Counts:
    bins, scores = counts
    sums, everyone = (each.sum(axis=1, keepdims=True) for each in (bins.sums, bins.everyone))
    if scores is not None:
        units, places = np.unique(scores.units, return_inverse=True)
        pooled = np.apply_along_axis(lambda each: sum_by(places, each, len(units)), 2, scores.sums)
        scores = replace(
            scores, keys=pl.DataFrame(), starts=scores.starts[:1], units=units, sums=pooled
        )
    return Counts(replace(bins, keys=pl.DataFrame(), sums=sums, everyone=everyone), scores)


@contextmanager
def _naming(sample: str) -> Iterator[None]:
    try:
        yield
    except ChibinError as error:
        raise ChibinError(f"sample {sample!r}: {error}", error.option) from error
