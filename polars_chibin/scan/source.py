"""Where rows come from, and what each adds to the sums."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from polars_chibin.errors import ChibinError, first_line
from polars_chibin.scan.blocks import Addends, Batch
from polars_chibin.scan.frames import Frame, Input, Rows, batches, describe, require_frame
from polars_chibin.scan.labels import check_types, checked_weights
from polars_chibin.targets.base import Weighting


@dataclass(frozen=True)
class Source:
    """Where rows come from, and how they are read."""

    partitions: Sequence[Frame]
    target: Input | None = None
    weight: Input | None = None
    engine: Any = "auto"
    executor: Executor | None = None
    progress: bool = False
    repeats: bool = False  # the weights are numbers of rows
    threaded: bool = True  # off inside a query, whose threads are all taken

    @property
    def weighting(self) -> Weighting:
        return "none" if self.weight is None else "repeats" if self.repeats else "sampling"

    @cached_property
    def schema(self) -> pl.Schema:
        """The columns of the first partition."""
        with naming_partition(0 if len(self.partitions) > 1 else None):
            return self.partitions[0].collect_schema()

    def inspect(self) -> tuple[list[str], bool]:
        """Check the target and weights. Find the columns that they read, and if sums are whole."""
        (target, target_reads), (weight, weight_reads) = (
            (None, []) if given is None else describe(option, given, self.schema)
            for option, given in (("target", self.target), ("weight", self.weight))
        )
        check_types(target, weight)
        return target_reads + weight_reads, weight is None or weight.is_integer()

    def batches(self, frame: Frame, inputs: Sequence[Input]) -> Iterator[Batch]:
        """Read `inputs` and the outcome, without the rows of weight 0."""
        extra = [given for given in (self.target, self.weight) if given is not None]
        for columns in batches(frame, [*inputs, *extra], self.engine):
            addends: Addends = (None,)
            if self.weight is not None:
                weights = checked_weights(columns.pop())
                if not weights.all():
                    present = pl.Series(weights > 0)
                    columns, weights = [c.filter(present) for c in columns], weights[weights > 0]
                addends = (weights,) if self.repeats else (weights, None)
            labels = None if self.target is None else columns.pop()
            if len(columns[0]):
                yield Batch(columns, labels, addends)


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
