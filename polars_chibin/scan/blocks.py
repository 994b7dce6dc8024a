"""A stretch of rows, split by class once for all the accumulators that read it."""

import math
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.scan.labels import Label, label_masks

# Long enough to pay for the calls, short enough to be sorted in the processor's cache.
BLOCK_ROWS = 2**18

# What each row adds to each statistic, its weight first. None is 1 for every row.
Addends: TypeAlias = tuple[Floats | None, ...]


class Part(NamedTuple):
    """The rows of one class."""

    label: Label
    mask: pl.Series | None  # None for all rows
    rows: int
    addends: Addends

    def of(self, column: pl.Series) -> pl.Series:
        return column if self.mask is None else column.filter(self.mask)


class Block:
    """Rows as they were read. The first thread that needs them split does that.

    Those whose label is null have no outcome. Without `labels`, all are of the class True.
    """

    def __init__(
        self, columns: list[pl.Series], labels: pl.Series | None, addends: Addends
    ) -> None:
        self.columns, self.labels, self.addends = columns, labels, addends
        self.rows = len(columns[0])
        self._parts: list[Part] | None = None

    @property
    def parts(self) -> list[Part]:
        """The rows of each class present."""
        if self.labels is None:
            return [Part(True, None, self.rows, self.addends)]
        if self._parts is None:
            masks = label_masks(self.labels)
            self._parts = [
                Part(label, mask, int(mask.sum()), take(self.addends, mask))
                for label, mask in masks.items()
            ]
        return self._parts


def take(addends: Addends, rows: Any) -> Addends:
    """Pick rows by a slice, by their numbers, or by a mask, which polars applies faster."""
    if isinstance(rows, pl.Series):
        return tuple(a if a is None else pl.Series(a).filter(rows).to_numpy() for a in addends)
    return tuple(a if a is None else a[rows] for a in addends)


def total(addends: Addends, rows: int) -> list[float]:
    return [rows if addend is None else addend.sum() for addend in addends]


def stretches_of(batch: list[pl.Series], lanes: int) -> list[list[pl.Series]]:
    """Divide a batch into the rows of equal blocks, as many for each of `lanes` if it is long."""
    rows = len(batch[0])
    lanes = min(lanes, max(2 * rows // BLOCK_ROWS, 1))
    if lanes == 1 and rows <= BLOCK_ROWS:
        return [batch]
    size = math.ceil(rows / (lanes * math.ceil(rows / (lanes * BLOCK_ROWS))))
    return [[column.slice(start, size) for column in batch] for start in range(0, rows, size)]
