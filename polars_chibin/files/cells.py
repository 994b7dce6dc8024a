"""Converting cells of text, each distinct one once."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import polars as pl

NULLS = ("NA", "N/A", "n/a", "NULL", "null", "Null", "NaN", "nan", "#N/A", "<NA>", "\\N")
# These could be levels, but never numbers or dates.
NON_VALUES = ("None", "none", "NaT", "na", "NAN", "-nan", "?", "-", ".")
CELL = pl.col("cell")
SPACES = "\0 \t\r\n\u00a0\u202f\u3000\u200b\ufeff"
_REMEMBERED = 1000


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
        cells = cells.sort()
        values = remembered(tuple(cells)) if len(cells) <= _REMEMBERED else convert(cells)
        if values.dtype == pl.String and values.equals(cells):
            return batch
        return batch.replace_strict(cells, values, default=None, return_dtype=dtype)

    return column.map_batches(run, return_dtype=dtype, is_elementwise=True)


def tidier(trim: pl.Expr, levels: Sequence[str]) -> Callable[[pl.Series], pl.Series]:
    """Make a function that spells cells of text as the fitted `levels` are."""
    text = trim.str.normalize("NFC")
    # A level that tidying would change, such as "NA" fitted from Parquet, stays itself.
    known = pl.Series("cell", levels, dtype=pl.String).to_frame()
    untidy = known.filter(text.ne_missing(CELL)).to_series().implode()
    text = pl.when(CELL.is_in(untidy)).then(CELL).otherwise(text)
    # A code such as 9 may come as 9.0 or 09. Longer ones would be rounded as floats.
    number = pl.when(CELL.str.contains(r"^-?[0-9.]{1,15}$")).then(CELL).cast(float, strict=False)
    # A word may come in capitals, in wide letters or with a full stop.
    word = CELL.str.normalize("NFKC").str.to_lowercase().str.replace(r"(\p{L})\.$", "${1}")
    key = pl.coalesce(number.cast(pl.String), word)
    keys = known.with_columns(key=key).filter(pl.col("key").is_unique())
    same = key.replace_strict(keys["key"], keys["cell"], default=None) if len(keys) else CELL
    return lambda raw: raw.to_frame().select(cell=text).select(cell=same.fill_null(CELL))["cell"]
