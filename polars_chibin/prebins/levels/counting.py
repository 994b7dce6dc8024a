"""Summing over the levels of a categorical column."""

from typing import Self

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.dtypes import Domain
from polars_chibin.errors import ChibinError
from polars_chibin.scan.blocks import Block
from polars_chibin.scan.group_sums import sums_by
from polars_chibin.scan.labels import Label
from polars_chibin.scan.passes import Accumulator

MAX_LEVELS = 5_000_000
# Pieces are summed once they have this many rows, each also counting for its frame's overhead.
_LOOSE_ROWS, _PIECE_OVERHEAD = 500_000, 500


class LevelSums(Accumulator):
    """Sums over each distinct value of the column at `place`."""

    def __init__(self, place: int, name: str, domain: Domain) -> None:
        self.place, self.name, self.domain = place, name, domain
        self.pieces: dict[Label, list[pl.DataFrame]] = {}  # `level`, then each statistic
        self.size, self.sum_at = 0, _LOOSE_ROWS

    def add(self, block: Block) -> None:
        column = block.columns[self.place]
        column = column.cast(self.domain.dtype) if column.dtype == pl.Null else column
        stored = self.domain.stored(column).alias("level")
        for part in block.parts:
            if len(part.addends) == 1 and part.addends[0] is None:  # counting alone is quicker
                piece = part.of(stored).value_counts(name="sum 0")
            else:
                piece = sums_by({"level": part.of(stored)}, part.addends)
            level, *totals = piece.get_columns()
            columns = [self.domain.canonical(level), *(each.cast(pl.Float64) for each in totals)]
            self._keep(part.label, pl.DataFrame(columns))

    def merge(self, other: Self) -> None:
        for label, pieces in other.pieces.items():
            for piece in pieces:
                self._keep(label, piece)

    def compact(self) -> None:
        for pieces in self.pieces.values():
            if len(pieces) > 1:
                pieces[:] = [pl.concat(pieces).group_by("level").sum()]
        heights = [pieces[0].height for pieces in self.pieces.values()]
        self._check_size(max(heights, default=0) - 1)
        self.size, self.sum_at = 0, max(self.sum_at, min(2 * sum(heights), MAX_LEVELS // 2))

    def result(self) -> tuple[pl.Series, Floats]:
        """Give the levels in order of name, and sums for the missing rows and then for each."""
        labels = sorted(self.pieces)
        pieces = [(k, piece) for k, label in enumerate(labels) for piece in self.pieces[label]]
        level, *totals = pl.concat([piece for _, piece in pieces]).get_columns()
        kinds = np.repeat([k for k, _ in pieces], [piece.height for _, piece in pieces])
        places = np.fmax(level.rank("dense").to_numpy(), 0).astype(np.intp)  # null comes as NaN
        size = int(places.max()) + 1
        self._check_size(size - 1)
        sums = [
            np.bincount(kinds * size + places, s.to_numpy(), len(labels) * size) for s in totals
        ]
        members = np.zeros(size, dtype=np.intp)
        members[places] = np.arange(len(places))
        return level.gather(members[1:]), np.reshape(sums, (-1, len(labels), size))

    def _keep(self, label: Label, piece: pl.DataFrame) -> None:
        self.pieces.setdefault(label, []).append(piece)
        self.size += piece.height + _PIECE_OVERHEAD
        if self.size > self.sum_at:
            self.compact()

    def _check_size(self, levels: int) -> None:
        if levels > MAX_LEVELS:
            raise ChibinError(
                f"column {self.name!r} has more than {MAX_LEVELS:,} distinct levels; "
                "if it is an ID or free text, leave it out"
            )
