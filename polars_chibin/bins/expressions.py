"""The one rule that assigns a value to its bin, as a polars expression."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.dtypes import Domain, Ordered, Value, scoring_domain
from polars_chibin.errors import ChibinError, listing, require_choice, require_names
from polars_chibin.scan.frames import STREAMED_ROWS, Frame, FrameT, expression, require_frame

Output: TypeAlias = Literal["woe", "cut", "index"]

_SUFFIXES = {"woe": "woe", "cut": "bin", "index": "index"}
# Past this many comparisons, a binary search is quicker.
_MOST_COMPARISONS = 10


def output_name(name: str, output: Output) -> str:
    require_choice("output", output, get_args(Output))
    return f"{name}_{_SUFFIXES[output]}"


def outputs(feature: Feature, output: Output) -> pl.Series:
    """Give each bin's output."""
    require_choice("output", output, get_args(Output))
    if output == "woe":
        return pl.Series(feature.woe)
    if output == "index":
        return pl.Series(np.arange(len(feature.kinds), dtype=np.uint32))
    labels = labels_of(feature)
    return pl.Series(labels, dtype=pl.Enum(labels))


class Lookup:
    """A map from a column's values to a result for each bin.

    Polars compares a date with a float, or rounds a long integer, without complaint. So the
    comparisons are written for the type that the column turns out to have when a query is planned.
    What runs on the rows is native.
    """

    def __init__(self, feature: Feature, results: pl.Series, *, lenient: bool = False) -> None:
        self.feature, self.results = feature, results.gather(feature.homes)
        self.strict = feature.unseen == "error" and not lenient
        self._made: dict[tuple[str, pl.DataType], pl.Expr] = {}

    @classmethod
    def of_index(cls, feature: Feature) -> Lookup:
        """Map to bin indices for counting: in the smallest type, and never refusing a level."""
        bins = len(feature.kinds)
        return cls(
            feature, pl.Series(np.arange(bins, dtype=np.min_scalar_type(bins))), lenient=True
        )

    def on(self, column: pl.Expr | None = None) -> pl.Expr:
        """Apply to an expression, or to the feature's own column."""
        return (expression(self.feature.name) if column is None else column).pipe_with_dtype(self)

    def __call__(self, column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        name = column.meta.output_name()
        if not column.meta.is_column():
            return self._make(column, dtype).alias(name)
        if (name, dtype) not in self._made:
            self._made[name, dtype] = self._make(column, dtype).alias(name)
        return self._made[name, dtype]

    def _make(self, column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        feature = self.feature
        domain = scoring_domain(feature.name, feature.domain, dtype)
        if dtype == pl.Null:
            column = column.cast(domain.dtype)
        if feature.groups is not None:
            return self._by_level(column, domain)
        assert isinstance(domain, Ordered)
        return self._by_interval(domain.stored(column), domain, cheap=column.meta.is_column())

    def _by_interval(self, stored: pl.Expr, domain: Ordered, *, cheap: bool) -> pl.Expr:
        """Compare with each cut in turn if reading the input is `cheap`, or else search."""
        feature, dtype = self.feature, domain.stored_dtype
        branches = [
            (stored == pl.lit(domain.store(value), dtype), slot)
            for value, slot in special_slots(feature).items()
            if domain.holds(value)
        ]
        # Null fails every comparison, and NaN is above infinity, so both fall through.
        tops = interval_tops(feature, domain)
        if len(tops) <= _MOST_COMPARISONS and cheap:
            branches += [(stored <= pl.lit(top, dtype), slot) for top, slot in tops.items()]
            result = self._result(feature.missing_slot)
        else:
            edges = pl.Series(list(tops), dtype=dtype)
            place = stored.bin_intervals(edges, labels=False, right_closed=True)
            results = self.results.gather([*tops.values(), feature.missing_slot])
            result = _pick(results, place.fill_null(len(tops)))
        for condition, slot in reversed(branches):
            result = pl.when(condition).then(self._result(slot)).otherwise(result)
        return result

    def _by_level(self, column: pl.Expr, domain: Domain) -> pl.Expr:
        slots = level_slots(self.feature)
        place = domain.position(column, list(slots), strict=self.strict).cast(pl.UInt32)
        missing = pl.when(domain.is_missing(column)).then(len(slots)).otherwise(len(slots) + 1)
        results = self.results.gather([*slots.values(), self.feature.missing_slot, -1])
        return _pick(results, place.fill_null(missing.cast(pl.UInt32)))

    def _result(self, slot: int) -> pl.Expr:
        return pl.lit(self.results[slot], self.results.dtype)


def _pick(results: pl.Series, place: pl.Expr) -> pl.Expr:
    # Unlike `gather` on a Series, this is elementwise to the optimiser, so filters push through.
    return pl.lit(results.to_list(), pl.List(results.dtype)).list.get(place)


def special_slots(feature: Feature) -> dict[Value, int]:
    specials = enumerate(feature.specials, feature.regular)
    return {value: slot for slot, special in specials for value in special.values}


def level_slots(feature: Feature) -> dict[Value, int]:
    """Map each level seen in training, and each special value, to its slot."""
    groups = enumerate(feature.groups or ())
    return {level: slot for slot, group in groups for level in group} | special_slots(feature)


def interval_tops(feature: Feature, domain: Ordered) -> dict[Any, int]:
    """Map the greatest stored value of each interval that the type reaches to its slot."""
    least, greatest = domain.bounds
    tops: dict[Any, int] = {}
    thresholds = domain.thresholds(feature.cuts or (), feature.right_closed).tolist()
    for slot, top in enumerate([*thresholds, greatest]):
        if top >= least:
            tops.setdefault(min(top, greatest), slot)
    return tops


def check_columns(features: Mapping[str, Feature], frame: Frame) -> None:
    """Check that a frame has each feature, in a type that its bins apply to."""
    schema = require_frame(frame).collect_schema()
    require_names(features, schema)
    for name, feature in features.items():
        scoring_domain(name, feature.domain, schema[name])


def scored(features: Mapping[str, Feature], frame: Frame, columns: list[pl.Expr]) -> pl.DataFrame:
    """Compute `columns`, which apply `features`, with errors in the library's words."""
    check_columns(features, frame)
    try:
        if isinstance(frame, pl.DataFrame) and frame.height < STREAMED_ROWS:
            return frame.select(columns)
        return frame.lazy().select(columns).collect()
    except pl.exceptions.InvalidOperationError:
        check_levels(features, frame)
        raise


def transform(features: Mapping[str, Feature], frame: FrameT, columns: list[pl.Expr]) -> FrameT:
    if isinstance(frame, pl.DataFrame):
        return frame.with_columns(scored(features, frame, columns).get_columns())
    check_columns(features, frame)
    return frame.with_columns(columns)


def check_levels(features: Mapping[str, Feature], frame: Frame) -> None:
    """Raise for a level not seen in training where that is an error. This reads the rows."""
    for name, feature in features.items():
        if feature.groups is not None and feature.unseen == "error":
            is_unseen = pl.Series([kind == "unseen" for kind in feature.kinds])
            rows = frame.lazy().filter(Lookup(feature, is_unseen, lenient=True).on())
            if (
                levels := rows.select(expression(name))
                .head(1000)
                .unique()
                .collect()[name]
                .to_list()
            ):
                raise ChibinError(
                    f"column {name!r} has levels not seen in training, such as "
                    f"{listing(sorted(levels)[:5])}; mend them, or fit with another unseen policy"
                )
