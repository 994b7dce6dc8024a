"""Training rows as bin indices, for a model that passes over them several times."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats, Stored
from polars_chibin.bins.expressions import Lookup, check_columns
from polars_chibin.bins.rule import AnyRule
from polars_chibin.scan.blocks import Block
from polars_chibin.scan.frames import Input, require_frame
from polars_chibin.scan.group_sums import ClassSums, Totals
from polars_chibin.scan.labels import Label
from polars_chibin.scan.outcomes import Repeats, Response
from polars_chibin.scan.passes import Accumulator, Check, Plan, scan
from polars_chibin.scan.source import Source

# An index takes a byte, so this holds 12M rows of 20 features. More are read again for each pass.
CACHE_BYTES = 2**28
# A model of this many rows is quick to fit, and two of Newton's steps from that of all rows.
SAMPLE_ROWS = 100_000


class Loans(NamedTuple):
    """A block of rows that have an outcome."""

    indices: Stored  # rule, row
    bad: Floats  # 0 or 1
    weights: Floats | None


Terms: TypeAlias = Callable[[Loans], Sequence[Any]]


@dataclass(frozen=True)
class BinnedRows:
    """Rows that are read from memory if they fit the cache, and from their source if not."""

    source: Source
    inputs: Sequence[Input]
    check: Check
    bad: Label
    sample: "BinnedRows | None" = None  # a few of them, if they are many. Row order changes it.

    @classmethod
    def read(
        cls, rules: Sequence[AnyRule], source: Source, bad: Label, terms: Terms | None = None
    ) -> tuple[Self, Totals, list[Any]]:
        """Make the first pass. It also finds the labels, and the sums of `terms`."""
        inputs = [Lookup.of_index(rule).on() for rule in rules]
        rows = cls(source, inputs, partial(check_columns, rules), bad)
        # No rows travel back from an executor.
        budget = CACHE_BYTES // pl.thread_pool_size() if source.executor is None else 0
        more = [rows.summing(terms)] if terms else []
        cache, totals, *sums = rows.scan(partial(_Cache, bad, budget), ClassSums, *more)
        frame, found = cache.result(), (totals.result(), sums[0].result() if sums else [])
        if frame is not None and cache.stride == 1:
            rows = cls._in_memory(frame, source)
        if frame is not None and (cache.stride > 1 or frame.height > 2 * SAMPLE_ROWS):
            few = frame.gather_every(frame.height // SAMPLE_ROWS | 1)
            rows = replace(rows, sample=cls._in_memory(few, source))
        return rows, *found

    @classmethod
    def _in_memory(cls, frame: pl.DataFrame, source: Source) -> Self:
        weight = {"none": None, "repeats": Repeats("weight"), "sampling": "weight"}[
            source.weighting
        ]
        inputs = [name for name in frame.columns if name not in ("bad", "weight")]
        held = Source([frame], Response("bad"), weight, progress=source.progress)
        return cls(held, inputs, require_frame, True)

    def select(self, places: Sequence[int]) -> Self:
        """Keep the indices of some of the rules."""
        inputs = [self.inputs[place] for place in places]
        return replace(self, inputs=inputs, sample=self.sample and self.sample.select(places))

    def scan(self, *plans: Plan) -> list[Any]:
        return scan(self.source, self.inputs, plans, self.check)

    def summing(self, terms: Terms) -> Plan:
        return partial(_TermSums, terms, self.bad)

    def sum(self, terms: Terms) -> list[Any]:
        """Add up what `terms` gives for each block, in one pass."""
        return self.scan(self.summing(terms))[0].result()  # type: ignore[no-any-return]


def _is_bad(block: Block, bad: Label) -> pl.Series:
    """Mark the bads. Rows without an outcome are null."""
    assert block.labels is not None
    if block.labels.dtype == pl.Boolean and bad in (0, 1):
        return block.labels if bad else ~block.labels
    for part in block.parts:
        assert part.mask is not None
        if part.label == bad:
            return part.mask
    labels = block.labels.fill_nan(None) if block.labels.dtype.is_float() else block.labels
    return labels.is_null().replace_strict({False: False, True: None})


class _TermSums(Accumulator):
    def __init__(self, terms: Terms, bad: Label) -> None:
        self.terms, self.bad = terms, bad
        self.sums: list[Any] = []

    def add(self, block: Block) -> None:
        bad, weights = _is_bad(block, self.bad), block.addends[0]
        indices = np.array([column.to_numpy() for column in block.columns])
        if bad.has_nulls():
            known = bad.is_not_null().to_numpy()
            indices, bad = indices.compress(known, axis=1), bad.drop_nulls()
            weights = None if weights is None else weights[known]
        if len(bad):
            self._keep(self.terms(Loans(indices, bad.cast(pl.Float64).to_numpy(), weights)))

    def merge(self, other: Self) -> None:
        if other.sums:
            self._keep(other.sums)

    def result(self) -> list[Any]:
        return self.sums

    def _keep(self, sums: Sequence[Any]) -> None:
        self.sums = [a + b for a, b in zip(self.sums or [0] * len(sums), sums, strict=True)]


class _Cache(Accumulator):
    """All rows while they fit in `budget` bytes. After that, an even sample."""

    def __init__(self, bad: Label, budget: int) -> None:
        self.bad, self.budget = bad, budget
        self.pieces: list[pl.DataFrame] = []
        self.size, self.stride = 0, 1

    def add(self, block: Block) -> None:
        if not self.budget:
            return
        columns = {str(place): column for place, column in enumerate(block.columns)}
        weight = {} if block.addends[0] is None else {"weight": block.addends[0].copy()}
        piece = pl.DataFrame({**columns, "bad": _is_bad(block, self.bad), **weight})
        self.pieces.append(piece if self.stride == 1 else piece.gather_every(self.stride))
        self.size += int(self.pieces[-1].estimated_size())
        if self.size > self.budget:
            # An odd factor cannot fall in step with rows that come in pairs.
            self.pieces = [each.gather_every(15) for each in self.pieces]
            self.size, self.stride = self.size // 15, self.stride * 15

    def merge(self, other: Self) -> None:
        self.pieces, self.stride = self.pieces + other.pieces, max(self.stride, other.stride)

    def result(self) -> pl.DataFrame | None:
        return pl.concat(self.pieces, rechunk=False) if self.pieces else None
