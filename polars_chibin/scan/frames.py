"""Reading columns of a frame, batch by batch."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

import polars as pl

from polars_chibin.errors import ChibinError, require_names

Frame: TypeAlias = pl.DataFrame | pl.LazyFrame
Rows: TypeAlias = Frame | Sequence[Frame]  # one frame, or partitions that together hold the rows
FrameT = TypeVar("FrameT", pl.DataFrame, pl.LazyFrame)
Input: TypeAlias = str | pl.Expr

# A batch gives each thread a block of rows, within these bounds on its cells and its length.
_ROWS_A_THREAD, _FEWEST_CELLS, _MOST_CELLS, _FEWEST_ROWS = 2**17, 2**21, 2**23, 2**14
# From this many rows, the streaming engine is quicker than the eager one.
STREAMED_ROWS = 100_000
# Slices of a frame in memory cost nothing but the masks of their classes.
_SLICE_ROWS = 2**24
# Polars tells where a frame's rows come from only in the text of its plan.
_PARQUET_PLAN = re.compile(r"(simple π .*\s+)?Parquet SCAN(?s:.*)ESTIMATED ROWS: (?P<rows>\d+)")


def require_frame(frame: object) -> Frame:
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
        kind, is_pandas = type(frame), type(frame).__module__.startswith("pandas")
        got = "a pandas frame; convert it with pl.from_pandas" if is_pandas else kind.__name__
        raise TypeError(f"expected a polars DataFrame or LazyFrame, got {got}")
    return frame


def expression(column: Input) -> pl.Expr:
    """Refer to a column by its exact name; `pl.col` reads `*` and `^...$` as patterns."""
    return pl.selectors.by_name(column).as_expr() if isinstance(column, str) else column


def column_name(given: Input | None) -> str | None:
    """Give the name of the column that an input is, if it is no more than that."""
    if isinstance(given, pl.Expr):
        return given.meta.output_name() if given.meta.is_column() else None
    return given


def describe(option: str, given: Input, schema: pl.Schema) -> tuple[pl.DataType, list[str]]:
    """Find the type of a name or an expression, and the columns that it reads."""
    if isinstance(given, str):
        require_names([given], schema)
        return schema[given], [given]
    if not isinstance(given, pl.Expr):
        raise TypeError(f"{option} must be a column's name or an expression, got {given!r}")
    require_names(given.meta.root_names(), schema)
    found: list[tuple[pl.DataType, list[str]]] = []

    def inspect(expanded: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        found.append((dtype, expanded.meta.root_names()))  # selectors have been resolved by now
        return expanded

    if (
        len(pl.LazyFrame(schema=schema).select(given.pipe_with_dtype(inspect)).collect_schema())
        != 1
    ):
        raise ChibinError(f"{option} must be one column, which {given} is not")
    return found[0]


def parquet_rows(frame: Frame) -> int | None:
    """Estimate the rows of the Parquet files, if a frame only picks rows and columns from such."""
    found = isinstance(frame, pl.LazyFrame) and _PARQUET_PLAN.match(frame.explain())
    return int(found["rows"]) if found else None


def batches(frame: Frame, inputs: Sequence[Input], engine: Any) -> Iterator[list[pl.Series]]:
    """Read `inputs` in one pass, in any order of rows."""
    if isinstance(frame, pl.DataFrame) and engine == "auto":
        names = [given for given in inputs if isinstance(given, str)]
        if len(names) == len(inputs):
            columns = [frame.get_column(name) for name in names]
            for start in range(0, frame.height, _SLICE_ROWS):
                yield [column.slice(start, _SLICE_ROWS) for column in columns]
            return
    numbered = [expression(given).alias(str(place)) for place, given in enumerate(inputs)]
    if isinstance(frame, pl.DataFrame) and engine == "auto" and frame.height < STREAMED_ROWS:
        yield frame.select(numbered).get_columns()
        return
    # Polars' queues hold a fixed number of pieces, and these are whole row groups of a file unless
    # the query computes something. So it computes a column that costs next to nothing.
    query = frame.lazy().select(numbered).with_columns(unused=pl.first().is_null())
    cells = _ROWS_A_THREAD * pl.thread_pool_size() * len(inputs)
    rows = max(min(max(cells, _FEWEST_CELLS), _MOST_CELLS) // len(inputs), _FEWEST_ROWS)
    for batch in query.collect_batches(chunk_size=rows, maintain_order=False, engine=engine):
        yield batch.get_columns()[:-1]
