"""Converting cells of text, each distinct one once."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import polars as pl

NULLS = ("NA", "N/A", "n/a", "NULL", "null", "Null", "NaN", "nan", "#N/A", "<NA>", "\\N")
# These could be levels, but never numbers or dates.
NON_VALUES = ("None", "none", "NaT", "na", "NAN", "?", "-", ".")

CELL = pl.col("cell")

_SPACES = "\0 \t\r\n\u00a0\u202f\u3000\u200b\ufeff"
_REMEMBERED = 1000


class MisfitError(Exception):
    """A cell is not spelled as the ones before it were."""


def trimmed(cells: pl.Expr, nulls: Sequence[str], padding: str = "") -> pl.Expr:
    stripped = cells.str.strip_chars(_SPACES + padding)
    return pl.when(~stripped.is_in(["", *nulls])).then(stripped)


def values_only(cells: pl.Expr) -> pl.Expr:
    return pl.when(~cells.is_in(NON_VALUES)).then(cells)


def cast(cells: pl.Expr, dtype: pl.DataType, *, strict: bool) -> pl.Expr:
    """Read undecorated numbers, or ISO dates."""
    if dtype != pl.Date:
        return cells.cast(dtype, strict=strict)
    four_digit_year = pl.when(cells.str.len_bytes() != 10).then(pl.lit("?")).otherwise(cells)
    return four_digit_year.str.to_date("%Y-%m-%d", strict=strict)


def by_distinct(column: pl.Expr, convert: Callable[[pl.Series], pl.Series]) -> pl.Expr:
    """Apply `convert` to the distinct cells of each batch. Most columns of text have few."""
    dtype = convert(pl.Series("cell", dtype=pl.String)).dtype

    @lru_cache(maxsize=32)
    def remembered(cells: tuple[str, ...]) -> pl.Series:
        return convert(pl.Series("cell", cells, dtype=pl.String))

    def run(batch: pl.Series) -> pl.Series:
        cells = batch.unique().drop_nulls().alias("cell")
        if len(cells) > max(len(batch) // 2, _REMEMBERED):
            return convert(batch.alias("cell"))
        if len(cells) <= _REMEMBERED:
            values = remembered(tuple(cells := cells.sort()))
        else:
            values = convert(cells)
        if values.dtype == pl.String and values.equals(cells):
            return batch
        return batch.replace_strict(cells, values, default=None, return_dtype=dtype)

    return column.map_batches(run, return_dtype=dtype, is_elementwise=True)
