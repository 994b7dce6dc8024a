"""Where rows come from, and what each adds to the sums."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.errors import ChibinError, first_line
from polars_chibin.scan.blocks import Addends, Block
from polars_chibin.scan.frames import Frame, Input, Rows, batches, parquet_rows, require_frame
from polars_chibin.scan.labels import checked_weights, describe_weight
from polars_chibin.scan.outcomes import Repeats, Response
from polars_chibin.targets.base import Weighting

T = TypeVar("T")

# A row group of a million rows, which is pyarrow's default, then takes about 250 MB.
_COLUMNS_A_PASS = 32
# A short file gives more columns to each pass, so that starting one stays a small part of it.
_CELLS_A_PASS = 2**24


@dataclass(frozen=True)
class Source:
    """Where rows come from, and how they are read."""

    partitions: Sequence[Frame]
    target: Response | None = None
    weight: Input | Repeats | None = None
    engine: Any = "auto"
    executor: Executor | None = None
    progress: bool = False
    threaded: bool = True  # off inside a query, whose threads are all taken

    @property
    def weighting(self) -> Weighting:
        if self.weight is None:
            return "none"
        return "repeats" if isinstance(self.weight, Repeats) else "sampling"

    @property
    def weight_column(self) -> Input | None:
        return self.weight.column if isinstance(self.weight, Repeats) else self.weight

    @cached_property
    def schema(self) -> pl.Schema:
        """The columns of the first partition."""
        with naming_partition(0 if len(self.partitions) > 1 else None):
            return self.partitions[0].collect_schema()

    def inspect(self) -> tuple[list[str], bool]:
        """Check the target and weights. Find the columns that they read, and if sums are whole."""
        reads = [] if self.target is None else self.target.describe(self.schema)[1]
        if self.weight_column is None:
            return reads, True
        dtype, weight_reads = describe_weight(self.weight_column, self.schema)
        return reads + weight_reads, dtype.is_integer()

    def batches(self, frame: Frame, inputs: Sequence[Input]) -> Iterator[list[pl.Series]]:
        """Read `inputs`, then the outcome, then the weights, without the rows of weight 0."""
        outcome = [] if self.target is None else [*self.target.inputs.values()]
        weight = [] if self.weight_column is None else [self.weight_column]
        for columns in batches(frame, [*inputs, *outcome, *weight], self.engine):
            if weight and columns[-1].min() == 0:
                present = columns[-1].cast(pl.Float64).ne_missing(0)
                columns = [column.filter(present) for column in columns]
            if len(columns[0]):
                yield columns

    def blocks(self, stretches: Iterable[list[pl.Series]], inputs: int) -> Iterator[Block]:
        """Find what the rows of each stretch of a batch add."""
        for columns in stretches:
            outcome = columns[inputs:]
            weights = None if self.weight is None else checked_weights(outcome.pop())
            yield Block(columns[:inputs], *self._addends(outcome, weights))

    def in_passes(self, columns: Sequence[T]) -> list[Sequence[T]]:
        """Divide columns that are counted apart from each other into those of each pass.

        Polars holds several row groups of every column that it reads. Parquet can give a few
        columns without reading the rest, while any other source would do all its work again.
        """
        if len(columns) <= _COLUMNS_A_PASS or not (rows := parquet_rows(self.partitions[0])):
            return [columns]
        width = max(_COLUMNS_A_PASS, _CELLS_A_PASS // rows)
        return [columns[start : start + width] for start in range(0, len(columns), width)]

    def prepared(self) -> Self:
        """Settle what all partitions must agree on."""
        target = self.target and self.target.prepared(self.partitions)
        return self if target is self.target else replace(self, target=target)

    def _addends(self, outcome: list[pl.Series], weights: Floats | None) -> tuple[Any, Addends]:
        labels, values = (None, []) if self.target is None else self.target.read(outcome)
        if weights is None:
            return labels, (None, *values)
        with np.errstate(over="ignore", under="ignore", invalid="ignore"):  # totals are checked
            addends = (weights, *(weights * each for each in values))
            if self.weighting == "repeats":
                return labels, addends
            squares = weights * weights
            again = self.target.by_squared_weight(values) if self.target else []
            return labels, (*addends, *(squares * each for each in again), squares, None)


def rows_changed() -> ChibinError:
    return ChibinError(
        "the rows changed between reading some columns and others; give a random target or "
        "weight a seed, and wait for files that are still being written"
    )


def partitions_of(frame: Rows) -> tuple[Frame, ...]:
    if not isinstance(frame, list | tuple):
        return (require_frame(frame),)
    if not frame:
        raise ValueError("there are no partitions to read")
    return tuple(map(require_frame, frame))


@contextmanager
def naming_partition(index: int | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if index is None:
            raise
        raise ChibinError(
            f"partition {index} (counting from 0) failed: {first_line(error)}"
        ) from error
