"""Counting an ordered column.

Each class's values in a block are sorted. A block with few distinct values is then counted by
value, and any other on a grid of round numbers that suits it. Sorting makes a cell's least and
greatest value free to read, so blocks that were counted on different grids still add up exactly.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats, Stored
from polars_chibin.dtypes import Ordered, Value
from polars_chibin.errors import ChibinError
from polars_chibin.prebins.numbers import grid
from polars_chibin.prebins.numbers.histogram import Histogram, Spans, fuse, ranks
from polars_chibin.prebins.numbers.runs import Cells, Run
from polars_chibin.scan.blocks import Part, Tally
from polars_chibin.scan.labels import Label

MAX_DISTINCT = 5_000_000
_FEW_VALUES = 2048


class NumberTally(Tally):
    """Counts of an ordered column.

    They are on `thresholds` if given; else fine enough for `prebins`; else of every value. Unless
    thresholds are given, a span holds several values only if the column has more than `prebins`.
    """

    domain: Ordered

    def __init__(
        self,
        name: str,
        domain: Ordered,
        specials: Sequence[Sequence[Value]],
        right_closed: bool,
        prebins: int | None = None,
        thresholds: Stored | None = None,
    ) -> None:
        self.name, self.domain, self.right_closed = name, domain, right_closed
        self.prebins = prebins
        self.cells = None if thresholds is None else Cells(domain, thresholds)
        self.specials = [
            (slot, domain.widen([domain.store(value)]))
            for slot, values in enumerate(specials)
            for value in values
            if domain.holds(value)
        ]
        self.slots = len(specials) + 1
        self.aside: dict[Label, Floats] = {}  # each special bin's weight, then the missing one's
        self.pieces: list[tuple[Label, Spans]] = []
        self.fused: tuple[list[Label], Histogram] | None = None
        self.size, self.fuse_at = 0, 100_000

    def add(self, column: pl.Series, parts: list[Part]) -> None:
        stored = self.domain.stored(column)
        runs = {part.label: self._sort(part.of(stored), part) for part in parts}
        if self.cells is not None and self.cells.add(runs):
            return
        self._flush()
        most = np.inf if self.prebins is None else max(self.prebins, _FEW_VALUES)
        exact = {label: s for label, run in runs.items() if (s := run.by_value(self.domain, most))}
        if len(exact) == len(runs):
            for label, spans in exact.items():
                self._keep(label, spans)
        else:
            assert self.prebins is not None
            thresholds = self._grid(self._sample(list(runs.values()), self.prebins))
            self.cells = Cells(self.domain, thresholds, grid.cell_share(self.prebins))
            self.cells.add(runs)

    def absorb(self, other: Self) -> None:
        other._flush()
        for label, weights in other.aside.items():
            self.aside[label] = self.aside.get(label, 0) + weights
        for label, spans in other._pieces():
            self._keep(label, spans)

    def compact(self) -> None:
        self._flush()
        self._fuse()

    def _flush(self) -> None:
        cells, self.cells = self.cells, None
        for label, spans in cells.pieces() if cells else ():
            self._keep(label, spans)

    def _fuse(self) -> None:
        if not self.pieces:
            return
        labels = list(self.aside)
        pieces = [(labels.index(label), spans) for label, spans in self._pieces()]
        histogram = fuse(pieces, len(labels))
        if self.prebins and len(histogram) > 80 / grid.cell_share(self.prebins):
            cells = self._grid(histogram).searchsorted(histogram.high)
            histogram = histogram.regroup(np.unique(cells, return_index=True)[1])
        if len(histogram) > MAX_DISTINCT:
            raise ChibinError(
                f"column {self.name!r} has more than {MAX_DISTINCT:,} distinct values, too many "
                "for prebins=None; give a number of pre-bins"
            )
        self.pieces, self.fused = [], (labels, histogram)
        self.size, self.fuse_at = 0, max(self.fuse_at, len(histogram))

    def result(self, labels: Sequence[Label]) -> tuple[Histogram, Floats]:
        """Give the regular rows, and the special and missing ones, with classes in this order."""
        self.compact()
        known, histogram = self.fused or ([], fuse([], 0))
        counts, aside = np.zeros((len(histogram), len(labels))), np.zeros((self.slots, len(labels)))
        for place, label in enumerate(labels):
            aside[:, place] = self.aside.get(label, 0)
            if label in known:
                counts[:, place] = histogram.counts[:, known.index(label)]
        return Histogram(histogram.low, histogram.high, counts), aside

    def _sort(self, column: pl.Series, part: Part) -> Run:
        """Sort a class's regular values, and count its other rows aside."""
        aside = self.aside.setdefault(part.label, np.zeros(self.slots))
        weights = part.weights
        if nulls := column.null_count():
            present = column.is_not_null()
            column = column.filter(present)
            if weights is not None:
                mask = present.to_numpy()
                nulls, weights = weights[~mask].sum(), weights[mask]
            aside[-1] += nulls
        run = Run.of(self.domain.array(column), weights)
        if len(run.values) and run.values[-1] != run.values[-1]:
            first_nan = int(run.values.searchsorted(run.values[-1]))
            aside[-1] += run.weight(first_nan, len(run.values))
            run = run.take(slice(first_nan))
        for slot, value in self.specials:
            stop = int(ranks(run.values, value)[0])
            if stop and run.values[stop - 1 : stop].tolist() == value.tolist():
                start = int(run.values.searchsorted(run.values[stop - 1]))
                aside[slot] += run.weight(start, stop)
                run = run.without(start, stop)
        return run

    def _sample(self, runs: Sequence[Run], prebins: int) -> Histogram:
        total = sum(run.weight(0, len(run.values)) for run in runs)
        spacing = total * grid.cell_share(prebins) / (12 + len(runs))
        values = np.concatenate([run.sample(spacing) for run in runs])
        spans = Run.of(values, None).by_value(self.domain)
        assert spans is not None
        return Histogram(spans.low, spans.high, spans.weights[:, None])

    def _grid(self, sample: Histogram) -> Stored:
        assert self.prebins is not None
        return grid.counting_grid(sample, self.prebins, self.domain, self.right_closed)

    def _keep(self, label: Label, spans: Spans) -> None:
        if len(spans.low):
            self.pieces.append((label, spans))
            self.size += len(spans.low) + 50  # an array's own overhead, in elements
            if self.size > self.fuse_at:
                self._fuse()

    def _pieces(self) -> list[tuple[Label, Spans]]:
        if self.fused is None:
            return self.pieces
        labels, histogram = self.fused
        return self.pieces + [
            (label, Spans(histogram.low, histogram.high, counts).filled())
            for label, counts in zip(labels, histogram.counts.T, strict=True)
        ]
