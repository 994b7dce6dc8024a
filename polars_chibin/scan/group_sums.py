"""Sums for each class, over all rows or for each combination of values."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.errors import ChibinError
from polars_chibin.scan.blocks import Block, total
from polars_chibin.scan.labels import Label, check_label_count
from polars_chibin.scan.passes import Accumulator

MAX_CELLS = 50_000_000


class Totals(NamedTuple):
    labels: list[Label]
    sums: Floats  # statistic, class
    labelled: int  # unweighted rows
    unlabelled: int


class ClassSums(Accumulator):
    """The sums of each class over all rows."""

    def __init__(self) -> None:
        self.sums: dict[Label, Floats] = {}
        self.rows = self.labelled = 0

    def add(self, block: Block) -> None:
        self.rows += block.rows
        for label, _, rows, addends in block.parts:
            self.sums[label] = np.add(self.sums.get(label, 0.0), total(addends, rows))
            self.labelled += rows
        check_label_count(self.sums)

    def merge(self, other: Self) -> None:
        for label, sums in other.sums.items():
            self.sums[label] = self.sums.get(label, 0) + sums
        self.rows, self.labelled = self.rows + other.rows, self.labelled + other.labelled
        check_label_count(self.sums)

    def result(self) -> Totals:
        labels = sorted(self.sums)
        sums = np.array([self.sums[label] for label in labels]).T
        return Totals(labels, sums, self.labelled, self.rows - self.labelled)


class CellSums(Accumulator):
    """The weight of each class in each combination of the columns' values that occurs."""

    def __init__(self) -> None:
        self.pieces: list[pl.DataFrame] = []  # the columns, the label and the weight
        self.labels: set[Label] = set()

    def add(self, block: Block) -> None:
        assert block.labels is not None
        self.labels.update(part.label for part in block.parts)
        check_label_count(self.labels)
        columns = {str(place): column for place, column in enumerate(block.columns)}
        labels = block.labels.fill_nan(None) if block.labels.dtype.is_float() else block.labels
        weights = np.ones(block.rows) if block.addends[0] is None else block.addends[0]
        self._keep(pl.DataFrame({**columns, "label": labels, "weight": weights}).drop_nulls())

    def merge(self, other: Self) -> None:
        self.labels |= other.labels
        for piece in other.pieces:
            self._keep(piece)

    def compact(self) -> None:
        if not self.pieces:
            return
        cells = pl.concat(self.pieces).group_by(self.pieces[0].columns[:-1]).sum()
        if cells.height * (cells.width - 2 + len(self.labels)) > MAX_CELLS:
            raise ChibinError(
                f"the {cells.width - 2:,} features' bins occur in over {cells.height - 1:,} "
                f"combinations, and combinations x (features + classes) may be at most "
                f"{MAX_CELLS:,}; use fewer features, pre-bins or rows"
            )
        self.pieces = [cells]

    def result(self) -> tuple[pl.DataFrame, Floats]:
        """Give a row of values for each combination, and its weight in each class."""
        if not self.labels:
            raise ChibinError("there are no rows with a target")
        self.compact()
        keys, label = self.pieces[0].columns[:-2], pl.col("label")
        weights = {
            f"_{k}": pl.col("weight") * (label == it) for k, it in enumerate(sorted(self.labels))
        }
        cells = self.pieces[0].lazy().select(*keys, **weights).group_by(keys).sum().collect()
        return cells.select(keys), cells.drop(keys).to_numpy()

    def _keep(self, piece: pl.DataFrame) -> None:
        self.pieces.append(piece)
        # Summing only once the rest is as long as the last sum keeps the work linear.
        if sum(each.height for each in self.pieces[1:]) >= self.pieces[0].height:
            self.compact()
