"""A lazy table of the goods and bads of each value."""

from functools import partial
from typing import Any

import polars as pl

from polars_chibin.errors import require_names, warn
from polars_chibin.scan.frames import Frame, Input, expression, require_frame
from polars_chibin.scan.labels import (
    Label,
    bad_label,
    checked_weights,
    describe_weight,
    in_class_order,
)
from polars_chibin.scan.outcomes import Repeats, Response


def counts(
    frame: Frame,
    column: str,
    *,
    target: Input,
    event: Any = None,
    weight: Input | Repeats | None = None,
    good: str = "good",
    bad: str = "bad",
) -> pl.LazyFrame:
    """Count the goods and bads of each value of a column, lazily.

    Nothing is read, and the target's labels are not checked, until the result is collected.

    Parameters
    ----------
    frame
        The rows.
    column
        The column whose values are counted. Null and NaN share the last row, as null.
    target, event, weight
        As for `fit`, with two classes.
    good, bad
        The names of the count columns.

    Returns
    -------
    LazyFrame
        `column`, in order, and the two counts: Int64, or Float64 with fractional weights.

    Examples
    --------
    >>> frame = pl.DataFrame({"age": [30, 30, 40], "bad": [0, 1, 0]})
    >>> cb.counts(frame, "age", target="bad").collect().rows()
    [(30, 1, 1), (40, 1, 0)]
    """
    schema = require_frame(frame).collect_schema()
    require_names([column], schema)
    if len({column, good, bad}) < 3:
        raise ValueError(
            f"the result cannot have columns {column!r}, {good!r} and {bad!r}; "
            "give other names as good= and bad="
        )
    if isinstance(weight, Repeats):
        weight = weight.column
    target_type = Response(target).describe(schema)[0]
    weight_type = None if weight is None else describe_weight(weight, schema)[0]
    value, label = expression(column), expression(target)
    if schema[column].is_float():
        value = pl.when(value == 0).then(value.abs()).otherwise(value.fill_nan(None))
    if target_type.is_float():
        label = label.fill_nan(None)
    dtype = pl.Int64 if weight_type is None or weight_type.is_integer() else pl.Float64
    amount = (pl.lit(1) if weight is None else expression(weight)).cast(dtype)
    rows = frame.lazy().select(value=value, label=label, weight=amount)
    wrong = ~pl.col("weight").is_between(0, float("inf"), closed="left").fill_null(False)
    cells = (
        rows.filter(pl.col("weight").ne_missing(0))
        .group_by("value", "label", wrong=pl.when(wrong).then("weight").otherwise(0))
        .agg(pl.sum("weight"), rows=pl.len().cast(pl.Int64))
    )
    result = {column: schema[column], good: dtype, bad: dtype}
    return cells.map_batches(
        partial(_spread, event, list(result)),
        schema=result,
        predicate_pushdown=False,
        projection_pushdown=False,
        slice_pushdown=False,
    )


def _spread(event: Label, names: list[str], cells: pl.DataFrame) -> pl.DataFrame:
    """Check the labels and weights in the grouped table, and give each class its column."""
    checked_weights(cells["wrong"])
    label = pl.col("label")
    if unlabelled := cells.filter(label.is_null())["rows"].sum():
        warn(f"left out {unlabelled:,} rows whose target is null")
    cells = cells.drop_nulls("label")
    found = cells["label"].unique().to_list()
    bad_label(found, event)
    sums = {
        name: pl.col("weight") * (label == each)
        for name, each in zip(("good", "bad"), in_class_order(found, event), strict=True)
    }
    table = (
        cells.lazy()
        .select("value", **sums)
        .group_by("value")
        .sum()
        .sort("value", nulls_last=True)
        .collect()
    )
    table.columns = names
    return table
