"""Counting an ordered column.

Each class's values in a block are sorted. A block with few distinct values is then counted by
value, and any other on a grid of round numbers that suits it. Sorting makes a cell's least and
greatest value free to read, so blocks that were counted on different grids still add up exactly.
Most values of later blocks lie between those two, so a sieve counts them without a sort.
"""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats, Stored
from polars_chibin.dtypes import Ordered
from polars_chibin.errors import ChibinError
from polars_chibin.prebins.numbers import grid
from polars_chibin.prebins.numbers.cells import Cells
from polars_chibin.prebins.numbers.histogram import Histogram, Spans, fuse, ranks, union
from polars_chibin.prebins.numbers.runs import Rows, Run
from polars_chibin.prebins.numbers.sieve import Sieve
from polars_chibin.prebins.settings import Settings
from polars_chibin.scan.blocks import Block, Part, take, total
from polars_chibin.scan.labels import Label
from polars_chibin.scan.passes import Accumulator

MAX_DISTINCT = 5_000_000
_FEW_VALUES = 2048  # counting more than these by value is slower than counting on a grid
# A grid has about 6 cells for each share that a cell may hold. Far more spans are regrouped.
_SPANS_A_SHARE = 80
# Values to sample for each such share: enough to weigh a cell to within a tenth.
_SAMPLES_A_SHARE = 12
# Pieces are fused once they have this many spans, each also counting for its arrays' overhead.
_LOOSE_SPANS, _PIECE_OVERHEAD = 100_000, 50
# A sieve pays for blocks this long. What it misses waits for one sort, up to this many addends.
_SIEVE_ROWS, _HELD_NUMBERS = 2**16, 2**17
_MOST_SIEVES = 64  # each takes a megabyte or two, so a wider frame is sorted throughout


class NumberSums(Accumulator):
    """Sums over the values of the ordered column at `place`.

    They are on `thresholds` if given; else fine enough for `prebins`; else of every value. Unless
    thresholds are given, a span holds several values only if the column has more than `prebins`.
    """

    def __init__(
        self,
        place: int,
        settings: Settings,
        prebins: int | None = None,
        thresholds: Stored | None = None,
    ) -> None:
        domain = settings.domain
        assert isinstance(domain, Ordered)
        self.place, self.name, self.domain = place, settings.name, domain
        self.right_closed, self.prebins = settings.right_closed, prebins
        self.cells = None if thresholds is None else Cells(domain, thresholds)
        self.sieve: Sieve | None = None
        self.long_blocks = 0  # that came since there was last a sieve
        self.specials = [
            (slot, domain.widen([domain.store(value)]))
            for slot, special in enumerate(settings.specials)
            for value in special.values
            if domain.holds(value)
        ]
        self.slots = len(settings.specials) + 1
        self.others: dict[Label, Floats] = {}  # each special bin's sums, then the missing one's
        self.pieces: list[tuple[Label, Spans]] = []
        self.fused: tuple[list[Label], Histogram] | None = None
        self.size, self.fuse_at = 0, _LOOSE_SPANS

    def add(self, block: Block) -> None:
        column = block.columns[self.place]
        stored = self.domain.stored(
            column.cast(self.domain.dtype) if column.dtype == pl.Null else column
        )
        present = stored.is_not_null() if stored.has_nulls() else None
        classes = {part.label: self._present(stored, present, part) for part in block.parts}
        if len(block.columns) <= _MOST_SIEVES and (sieve := self._sieve_for(classes)):
            sieve.add(classes)
            if sieve.held_numbers > _HELD_NUMBERS:
                self._drain()
            return
        runs = self._sorted(classes)
        if self.cells is not None and self.cells.add(runs, {}):
            return
        self._flush()
        most = np.inf if self.prebins is None else max(self.prebins, _FEW_VALUES)
        exact = {label: s for label, run in runs.items() if (s := run.by_value(self.domain, most))}
        if len(exact) == len(runs):
            for label, spans in exact.items():
                self._keep(label, spans)
        else:
            self.cells = self._cells_for(runs)

    def merge(self, other: Self) -> None:
        for label, sums in other.others.items():
            self.others[label] = self.others.get(label, 0) + sums
        for label, spans in other._pieces():
            self._keep(label, spans)

    def compact(self) -> None:
        self._drain()
        self._flush()
        self._fuse()

    def result(self) -> tuple[Histogram, Floats]:
        """Give the regular rows, and the sums of the special and missing ones."""
        self.compact()
        labels = sorted(self.others)
        others = np.stack([self.others[label] for label in labels], axis=1)
        nothing = Histogram(np.empty(0), np.empty(0), others[..., :0])
        known, histogram = self.fused or (labels, nothing)
        sums = np.zeros((*others.shape[:2], len(histogram)))
        sums[:, [labels.index(label) for label in known]] = histogram.sums
        return Histogram(histogram.low, histogram.high, sums), others

    def _sieve_for(self, classes: Mapping[Label, Rows]) -> Sieve | None:
        """Try a sieve on the second long block, the fourth, the eighth and so on."""
        if self.sieve is None and sum(len(each.values) for each in classes.values()) >= _SIEVE_ROWS:
            self.long_blocks += 1
            if self.cells is not None and self.cells.sums and self.long_blocks.bit_count() == 1:
                specials = np.array([value[0] for _, value in self.specials], dtype=float)
                if (sieve := Sieve(self.cells.low, self.cells.high, specials)).suits(classes):
                    self.sieve, self.long_blocks = sieve, 0
        return self.sieve

    def _drain(self) -> None:
        """Count what the sieve holds. If the values have moved, the next block starts afresh."""
        if self.sieve is None or (cells := self.cells) is None:
            return
        sifted, held = self.sieve.drain()
        if not cells.add(runs := self._sorted(held), sifted):
            self._flush()
            # These rows are no fair sample, so their own grid may be too coarse in places.
            self.cells = self._cells_for(runs, cells.thresholds)
            self._flush()

    def _cells_for(self, runs: Mapping[Label, Run], *thresholds: Stored) -> Cells:
        """Count rows on a grid that suits them."""
        assert self.prebins is not None
        own = self._grid(self._sample(list(runs.values()), self.prebins))
        cells = Cells(self.domain, union([own, *thresholds]), grid.cell_share(self.prebins))
        cells.add(runs, {})
        return cells

    def _flush(self) -> None:
        cells, self.cells, self.sieve = self.cells, None, None
        for label, spans in cells.pieces() if cells else ():
            self._keep(label, spans)

    def _fuse(self) -> None:
        if not self.pieces:
            return
        labels = sorted(self.others)
        pieces = [(labels.index(label), spans) for label, spans in self._pieces()]
        histogram = fuse(pieces, len(labels))
        if self.prebins and len(histogram) > _SPANS_A_SHARE / grid.cell_share(self.prebins):
            cells = self._grid(histogram).searchsorted(histogram.high)
            histogram = histogram.regroup(np.unique(cells, return_index=True)[1])
        if len(histogram) > MAX_DISTINCT:
            raise ChibinError(
                f"column {self.name!r} has more than {MAX_DISTINCT:,} distinct values, too many "
                "for prebins=None; give a number of pre-bins"
            )
        self.pieces, self.fused = [], (labels, histogram)
        self.size, self.fuse_at = 0, max(self.fuse_at, len(histogram))

    def _present(self, column: pl.Series, present: pl.Series | None, part: Part) -> Rows:
        """Add a class's nulls to the missing bin, and give its other rows."""
        others = self.others.setdefault(part.label, np.zeros((len(part.addends), self.slots)))
        if present is None:
            return Rows(self.domain.array(part.of(column)), part.addends)
        kept = part.of(present)
        column = column.filter(present if part.mask is None else present & part.mask)
        others[:, -1] += total(take(part.addends, ~kept), part.rows - len(column))
        return Rows(self.domain.array(column), take(part.addends, kept))

    def _sorted(self, classes: Mapping[Label, Rows]) -> dict[Label, Run]:
        return {
            label: self._regular(Run.of(*rows), self.others[label])
            for label, rows in classes.items()
        }

    def _regular(self, run: Run, others: Floats) -> Run:
        """Add NaN and special values to their bins in `others`, and give the rest."""
        if len(run.values) and run.values[-1] != run.values[-1]:
            sums, run = run.split(int(run.values.searchsorted(run.values[-1])), len(run.values))
            others[:, -1] += sums
        for slot, value in self.specials:
            stop = int(ranks(run.values, value)[0])
            if stop and run.values[stop - 1 : stop].tolist() == value.tolist():
                sums, run = run.split(int(run.values.searchsorted(run.values[stop - 1])), stop)
                others[:, slot] += sums
        return run

    def _sample(self, runs: Sequence[Run], prebins: int) -> Histogram:
        weight = sum(total(run.addends[:1], len(run.values))[0] for run in runs)
        spacing = weight * grid.cell_share(prebins) / (_SAMPLES_A_SHARE + len(runs))
        spans = Run.of(np.concatenate([run.sample(spacing) for run in runs])).by_value(self.domain)
        assert spans is not None
        return Histogram(spans.low, spans.high, spans.sums[None])

    def _grid(self, sample: Histogram) -> Stored:
        assert self.prebins is not None
        return grid.counting_grid(sample, self.prebins, self.domain, self.right_closed)

    def _keep(self, label: Label, spans: Spans) -> None:
        if len(spans.low):
            self.pieces.append((label, spans))
            self.size += len(spans.low) + _PIECE_OVERHEAD
            if self.size > self.fuse_at:
                self._fuse()

    def _pieces(self) -> list[tuple[Label, Spans]]:
        if self.fused is None:
            return self.pieces
        labels, histogram = self.fused
        return self.pieces + [
            (label, Spans(histogram.low, histogram.high, histogram.sums[:, k]).filled())
            for k, label in enumerate(labels)
        ]
