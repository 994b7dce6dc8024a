"""A rule as a polars expression."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.bins.rule import AnyRule, Grid, Rule
from polars_chibin.dtypes import Domain, Ordered, scoring_domain
from polars_chibin.errors import ChibinError, listing, require_choice, require_names, warn
from polars_chibin.scan.frames import STREAMED_ROWS, Frame, FrameT, expression, require_frame

Output: TypeAlias = Literal["woe", "mean", "cut", "index"]

_SUFFIXES = {"woe": "woe", "mean": "mean", "cut": "bin", "index": "index"}
# Past this many comparisons, a binary search is quicker.
_MOST_COMPARISONS = 10
# Polars runs up to this many faster as a balanced tree, and more as a chain.
_MOST_HALVED = 6


def output_name(name: str, output: Output) -> str:
    require_choice("output", output, get_args(Output))
    return f"{name}_{_SUFFIXES[output]}"


def outputs(feature: Feature, output: Output) -> pl.Series:
    """Give each bin's output."""
    require_choice("output", output, get_args(Output))
    if output == "woe":
        return pl.Series(feature.woe)
    if output == "mean":
        scores = feature.scores
        return pl.Series(feature.target.means(feature.bin_sums, scores))
    if output == "index":
        return pl.Series(np.arange(len(feature.rule.kinds), dtype=np.uint32))
    labels = labels_of(feature.rule)
    return pl.Series(labels, dtype=pl.Enum(labels))


class Lookup:
    """A map from a column's values to a result for each bin.

    Polars compares a date with a float, or rounds a long integer, without complaint. So the
    comparisons are written for the type that the column turns out to have when a query is planned.
    What runs on the rows is native.
    """

    def __init__(self, rule: AnyRule, results: pl.Series, *, lenient: bool = False) -> None:
        self.rule, self.results, self.lenient = rule, results, lenient
        self._made: dict[tuple[str, pl.DataType], pl.Expr] = {}

    @classmethod
    def of_index(cls, rule: AnyRule) -> Lookup:
        """Map to bin indices for counting: in the smallest type, and never refusing a level."""
        bins = len(rule.kinds)
        return cls(rule, pl.Series(np.arange(bins, dtype=np.min_scalar_type(bins))), lenient=True)

    def on(self, column: pl.Expr | None = None) -> pl.Expr:
        """Apply to the rule's own columns, or to an expression: for a grid, a struct of both."""
        if column is not None:
            return column.pipe_with_dtype(self)
        if isinstance(self.rule, Grid):
            return self._by_cell(self.rule, *map(expression, self.rule.columns))
        return expression(self.rule.column).pipe_with_dtype(self)

    def __call__(self, column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        name = column.meta.output_name(raise_if_undetermined=False)
        if name is None:
            # A list's element or a struct's field hides its name, but passes it to a first branch.
            never = pl.when(False).then(column.is_null().cast(pl.String))
            return pl.coalesce(never.cast(self.results.dtype), self._make(column, dtype))
        if not column.meta.is_column():
            return self._make(column, dtype).alias(name)
        if (name, dtype) not in self._made:
            self._made[name, dtype] = self._make(column, dtype).alias(name)
        return self._made[name, dtype]

    def _make(self, column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        rule = self.rule
        if isinstance(rule, Grid):
            fields = [field.name for field in dtype.fields] if isinstance(dtype, pl.Struct) else []
            if not {*rule.columns} <= {*fields}:
                raise ChibinError(
                    f"feature {rule.name!r} reads two columns; apply it to pl.struct{rule.columns}"
                )
            return self._by_cell(rule, *map(column.struct.field, rule.columns))
        domain = scoring_domain(rule.column, rule.domain, dtype)
        if dtype == pl.Null:
            column = column.cast(domain.dtype)
        if rule.categorical:
            return self._by_level(rule, column, domain)
        assert isinstance(domain, Ordered)
        return self._by_interval(rule, domain.stored(column), domain, cheap=column.meta.is_column())

    def _by_cell(self, grid: Grid, *columns: pl.Expr) -> pl.Expr:
        rows, width = grid.shape
        places = (np.arange(rows) * width, np.arange(width))
        first, second = (
            Lookup(axis, pl.Series(own, dtype=pl.UInt32), lenient=self.lenient).on(column)
            for axis, own, column in zip(grid.axes, places, columns, strict=True)
        )
        return pick(self.results.gather(list(grid.bins)), first + second).alias(grid.name)

    def _by_interval(self, rule: Rule, stored: pl.Expr, domain: Ordered, *, cheap: bool) -> pl.Expr:
        """Compare with each cut in turn if reading the input is `cheap`, or else search."""
        dtype = domain.stored_dtype
        branches = [
            (stored == pl.lit(form, dtype), index)
            for value, index in rule.listed.items()
            for form in domain.forms(value)
        ]
        # Null fails every comparison, and NaN is above infinity, so both fall through.
        tops = _interval_tops(rule, domain)
        indices = [*tops.values(), rule.bins[rule.missing_place]]
        if len(tops) <= _MOST_COMPARISONS and cheap:
            result = self._by_halves(stored, [pl.lit(top, dtype) for top in tops], indices)
        else:
            edges = pl.Series(list(tops), dtype=dtype)
            place = stored.bin_intervals(edges, labels=False, right_closed=True)
            result = pick(self.results.gather(indices), place.fill_null(len(tops)))
        for condition, index in reversed(branches):
            result = pl.when(condition).then(self._result(index)).otherwise(result)
        return result

    def _by_halves(self, stored: pl.Expr, tops: list[pl.Expr], indices: list[int]) -> pl.Expr:
        """Give the result of the first of `tops` that a value is not above, or else the last."""
        if not tops:
            return self._result(indices[0])
        split = len(tops) // 2 if len(tops) <= _MOST_HALVED else 0
        return (
            pl.when(stored <= tops[split])
            .then(self._by_halves(stored, tops[:split], indices[: split + 1]))
            .otherwise(self._by_halves(stored, tops[split + 1 :], indices[split + 1 :]))
        )

    def _by_level(self, rule: Rule, column: pl.Expr, domain: Domain) -> pl.Expr:
        levels, others = rule.listed, rule.of_kind("missing", "unseen")
        strict = rule.unseen == "error" and not self.lenient
        place = domain.position(column, list(levels), strict=strict).cast(pl.UInt32)
        missing = pl.when(domain.is_missing(column)).then(len(levels)).otherwise(len(levels) + 1)
        results = self.results.gather([*levels.values(), *(index for _, index in others)])
        return pick(results, place.fill_null(missing.cast(pl.UInt32)))

    def _result(self, index: int) -> pl.Expr:
        return pl.lit(self.results[index], self.results.dtype)


def pick(results: pl.Series, place: pl.Expr) -> pl.Expr:
    # Unlike `gather` on a Series, this is elementwise to the optimiser, so filters push through.
    return pl.lit(results.to_list(), pl.List(results.dtype)).list.get(place)


def _interval_tops(rule: Rule, domain: Ordered) -> dict[Any, int]:
    """Map the greatest stored value of each interval that the type reaches to its bin."""
    least, greatest = domain.bounds
    tops: dict[Any, int] = {}
    for index, top in enumerate(
        [*domain.thresholds(rule.cuts, rule.right_closed).tolist(), greatest]
    ):
        if top >= least:
            tops.setdefault(min(top, greatest), index)
    return tops


def axes_of(rules: Iterable[AnyRule]) -> list[Rule]:
    """List the rules of single columns, each once."""
    return [*{id(axis): axis for rule in rules for axis in rule.axes}.values()]


def check_columns(rules: Iterable[AnyRule], frame: Frame) -> None:
    """Check that a frame has each rule's column, in a type that the rule applies to."""
    schema = require_frame(frame).collect_schema()
    for rule in axes_of(rules):
        require_names([rule.column], schema)
        scoring_domain(rule.column, rule.domain, schema[rule.column])


def transform(
    rules: Sequence[AnyRule], frame: FrameT, columns: list[pl.Expr], *, warn_of_unseen: bool = True
) -> FrameT:
    """Add `columns`, which apply `rules`, with errors in the library's words."""
    check_columns(rules, frame)
    if isinstance(frame, pl.LazyFrame):
        return frame.with_columns(columns)
    of_levels: dict[str, Rule] = {rule.column: rule for rule in axes_of(rules) if rule.categorical}
    watched = [*of_levels.values()] if warn_of_unseen else []
    marks = [_is_unseen(rule).alias(f"\0unseen {place}") for place, rule in enumerate(watched)]
    found: list[pl.Series]
    try:
        if frame.height < STREAMED_ROWS:
            found = frame.select(*columns, *marks).get_columns()
        else:
            found = frame.lazy().select(*columns, *marks).collect().get_columns()
    except pl.exceptions.InvalidOperationError:
        check_levels(rules, frame)
        raise
    for place, rule in enumerate(watched):
        _warn_of_unseen(frame.get_column(rule.column).filter(found[len(columns) + place]))
    return frame.with_columns(found[: len(columns)])


def _warn_of_unseen(levels: pl.Series) -> None:
    if len(levels):
        warn(
            f"column {levels.name!r} has levels not seen in training in {len(levels):,} rows, such "
            f"as {listing(sorted({*levels.head(1000)})[:5])}; they are in its unseen bin"
        )


def _is_unseen(rule: Rule) -> pl.Expr:
    return Lookup(rule, pl.Series([kind == "unseen" for kind in rule.kinds]), lenient=True).on()


def check_levels(rules: Iterable[AnyRule], frame: Frame) -> None:
    """Raise for a level not seen in training where that is an error. This reads the rows."""
    for rule in axes_of(rules):
        if rule.categorical and rule.unseen == "error":
            rows = frame.lazy().filter(_is_unseen(rule))
            if levels := {*rows.select(expression(rule.column)).head(1000).collect().to_series()}:
                raise ChibinError(
                    f"column {rule.column!r} has levels not seen in training, such as "
                    f"{listing(sorted(levels)[:5])}; mend them, or fit with another unseen policy"
                )
