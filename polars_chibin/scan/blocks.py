"""A stretch of rows, split by class once for all the columns that are counted."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import NamedTuple, Self

import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.dtypes import Domain
from polars_chibin.scan.labels import Label, label_masks

# Long enough to pay for the calls, short enough to be sorted in the processor's cache.
BLOCK_ROWS = 2**18


class Part(NamedTuple):
    """The rows of one class."""

    label: Label
    mask: pl.Series | None  # None for all rows
    rows: int
    weights: Floats | None

    def of(self, column: pl.Series) -> pl.Series:
        return column if self.mask is None else column.filter(self.mask)


class Block:
    """A stretch of a batch. The first thread that needs it split does that."""

    def __init__(
        self,
        start: int,
        length: int,
        target: pl.Series | None,
        weights: Floats | None,
        expected: Collection[Label],
    ) -> None:
        self.start, self.length = start, length
        self._target, self._weights, self._expected = target, weights, expected
        self._parts: list[Part] | None = None

    def of(self, column: pl.Series) -> pl.Series:
        return column.slice(self.start, self.length)

    @property
    def parts(self) -> list[Part]:
        """The rows of each class present."""
        if self._parts is None:
            if self._target is None:
                parts = [Part(None, None, self.length, None)]
            else:
                masks = label_masks(self.of(self._target), self._expected)
                parts = [Part(label, mask, int(mask.sum()), None) for label, mask in masks.items()]
            if self._weights is not None:
                weights = pl.Series(self._weights[self.start : self.start + self.length])
                parts = [part._replace(weights=part.of(weights).to_numpy()) for part in parts]
            self._parts = parts
        return self._parts


def blocks_of(
    rows: int,
    lanes: int,
    target: pl.Series | None,
    weights: Floats | None,
    expected: Collection[Label],
) -> list[Block]:
    """Divide a batch into blocks of equal length, as many for each of `lanes` if it is long."""
    lanes = min(lanes, max(2 * rows // BLOCK_ROWS, 1))
    size = math.ceil(rows / (lanes * math.ceil(rows / (lanes * BLOCK_ROWS))))
    if target is not None and not expected and rows > size:
        expected = label_masks(target.head(1000), ())
    starts = range(0, rows, size)
    return [Block(start, min(size, rows - start), target, weights, expected) for start in starts]


class Tally(ABC):
    """The running counts of one column. Tallies of any split of the rows add up."""

    name: str
    domain: Domain

    @abstractmethod
    def add(self, column: pl.Series, parts: list[Part]) -> None:
        """Count a block."""

    @abstractmethod
    def absorb(self, other: Self) -> None:
        """Take over the counts of other rows."""

    @abstractmethod
    def compact(self) -> None:
        """Shrink to the least size, to travel."""
