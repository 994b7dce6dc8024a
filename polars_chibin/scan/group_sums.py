"""Sums for each class, over all rows or for each combination of values."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.errors import ChibinError
from polars_chibin.scan.blocks import Addends, Block, total
from polars_chibin.scan.labels import Label, check_label_count
from polars_chibin.scan.passes import Accumulator
from polars_chibin.targets.classes import MAX_CLASSES

MAX_CELLS = 50_000_000
_LOOSE_ROWS = 20_000  # adding up fewer costs more in calls than it saves in memory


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


class GroupSums(Accumulator):
    """Sums for each label and each combination of the columns' values that occurs."""

    def __init__(self) -> None:
        self.pieces: list[pl.DataFrame] = []

    def keys(self, block: Block) -> list[pl.Series]:
        return block.columns

    def add(self, block: Block) -> None:
        labels = (
            pl.Series([True]).new_from_index(0, block.rows)
            if block.labels is None
            else block.labels
        )
        keys = {str(place): column for place, column in enumerate(self.keys(block))}
        keys["label"] = labels.fill_nan(None) if labels.dtype.is_float() else labels
        self._keep(sums_by(keys, block.addends))

    def merge(self, other: Self) -> None:
        for piece in other.pieces:
            self._keep(piece)

    def compact(self) -> None:
        if not self.pieces:
            return
        keys = self.pieces[0].columns[: self.pieces[0].columns.index("label") + 1]
        if len(self.pieces) > 1:
            self.pieces = [pl.concat(self.pieces, how="vertical_relaxed").group_by(keys).sum()]
        labels, cells = self.pieces[0]["label"].drop_nulls().unique(), self.pieces[0].height
        check_label_count(labels.head(MAX_CLASSES + 1).to_list())
        if cells * (len(keys) - 1 + len(labels)) > MAX_CELLS:
            raise ChibinError(
                f"the rows fall in over {cells - 1:,} combinations of {len(keys) - 1:,} columns, "
                f"and combinations x (columns + classes) may be at most {MAX_CELLS:,}; use "
                "fewer features, pre-bins, groups or decimals"
            )

    def result(self) -> pl.DataFrame:
        """Give the values, `label`, and each statistic."""
        if not self.pieces:
            raise ChibinError("there are no rows to count")
        self.compact()
        return self.pieces[0]

    def by_class(self) -> tuple[pl.DataFrame, Floats]:
        """Give the values of each combination that has outcomes, and its weight in each class."""
        cells = self.result().drop_nulls("label")
        if cells.is_empty():
            raise ChibinError("there are no rows with a target")
        keys, labels = cells.columns[: cells.columns.index("label")], cells["label"].unique().sort()
        weights = {
            f"_{k}": pl.col("sum 0") * (pl.col("label") == it) for k, it in enumerate(labels)
        }
        cells = cells.lazy().select(*keys, **weights).group_by(keys).sum().collect()
        return cells.select(keys), cells.drop(keys).to_numpy()

    def _keep(self, piece: pl.DataFrame) -> None:
        self.pieces.append(piece)
        # Summing only once the rest is as long as the last sum keeps the work linear.
        if sum(each.height for each in self.pieces[1:]) >= max(self.pieces[0].height, _LOOSE_ROWS):
            self.compact()


def sums_by(keys: dict[str, pl.Series], addends: Addends) -> pl.DataFrame:
    """Group rows by `keys`, with a Float64 column `sum 0` onwards for each of the addends."""
    named = {f"sum {place}": addend for place, addend in enumerate(addends)}
    rows = pl.DataFrame(keys | {name: each for name, each in named.items() if each is not None})
    sums = {
        name: pl.len().cast(float) if each is None else pl.sum(name) for name, each in named.items()
    }
    return rows.group_by(*keys).agg(**sums)
