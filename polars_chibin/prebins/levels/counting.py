"""Counting the levels of a categorical column."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.dtypes import Domain
from polars_chibin.errors import ChibinError
from polars_chibin.scan.blocks import Part, Tally
from polars_chibin.scan.labels import Label

MAX_LEVELS = 5_000_000


class Levels(NamedTuple):
    """A column's levels in order of name, with their classes weighted and unweighted."""

    stored: pl.Series
    counts: Floats
    rows: Floats
    missing: Floats


class LevelTally(Tally):
    """Counts of each distinct value: for each class, frames of `level`, `rows` and `weight`."""

    def __init__(self, name: str, domain: Domain) -> None:
        self.name, self.domain = name, domain
        self.pieces: dict[Label, list[pl.DataFrame]] = {}
        self.size, self.sum_at = 0, 500_000

    def add(self, column: pl.Series, parts: list[Part]) -> None:
        stored = self.domain.stored(column).alias("level")
        for part in parts:
            if part.weights is None:
                piece = part.of(stored).value_counts(name="rows")
            else:
                rows = pl.DataFrame([part.of(stored), pl.Series("weight", part.weights)])
                piece = rows.group_by("level").agg(pl.len().alias("rows"), pl.sum("weight"))
            level, *sums = piece.get_columns()
            columns = [self.domain.canonical(level), *(total.cast(pl.Float64) for total in sums)]
            self._keep(part.label, pl.DataFrame(columns))

    def absorb(self, other: Self) -> None:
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

    def result(self, labels: Sequence[Label]) -> Levels:
        pieces = [(k, piece) for k, label in enumerate(labels) for piece in self.pieces[label]]
        table = pl.concat([piece for _, piece in pieces])
        kinds = np.repeat([k for k, _ in pieces], [piece.height for _, piece in pieces])
        level = table.get_column("level")
        places = level.rank("dense").fill_null(0).to_numpy().astype(np.intp)  # 0 is missing
        size = int(places.max()) + 1
        self._check_size(size - 1)
        rows, counts = (
            np.bincount(places * len(labels) + kinds, sums.to_numpy(), size * len(labels)).reshape(
                size, -1
            )
            for sums in (table.to_series(1), table.to_series(-1))
        )
        members = np.zeros(size, dtype=np.intp)
        members[places] = np.arange(len(places))
        return Levels(level.gather(members[1:]), counts[1:], rows[1:], counts[0])  # type: ignore[arg-type]

    def _keep(self, label: Label, piece: pl.DataFrame) -> None:
        self.pieces.setdefault(label, []).append(piece)
        self.size += piece.height + 500  # a frame's own overhead, in rows
        if self.size > self.sum_at:
            self.compact()

    def _check_size(self, levels: int) -> None:
        if levels > MAX_LEVELS:
            raise ChibinError(
                f"column {self.name!r} has more than {MAX_LEVELS:,} distinct levels; "
                "if it is an ID or free text, leave it out"
            )
