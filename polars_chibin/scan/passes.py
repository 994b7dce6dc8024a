"""One pass over the rows, which tallies several columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from polars_chibin.dtypes import domain_of
from polars_chibin.errors import ChibinError, require_names
from polars_chibin.scan.blocks import Block, Tally, blocks_of
from polars_chibin.scan.frames import Frame
from polars_chibin.scan.labels import Label, check_label_count
from polars_chibin.scan.source import Advance, Source, workers


@dataclass
class Counted:
    """What a pass found."""

    tallies: dict[str, Tally]
    weights: Counter[Label] = field(default_factory=Counter)  # of each class
    rows: float = 0  # with a label, unweighted
    unlabelled: int = 0

    def add(self, blocks: Sequence[Block], tallied: bool) -> None:
        """Add a batch to the totals."""
        parts = [part for block in blocks for part in block.parts]
        for label, _, count, weights in parts:
            self.weights[label] += count if weights is None else weights.sum()
            self.rows += np.maximum(weights, 1).sum() if tallied and weights is not None else count
        self.unlabelled += sum(block.length for block in blocks) - sum(part.rows for part in parts)
        check_label_count(self.weights)

    def absorb(self, other: Self) -> None:
        for name, tally in self.tallies.items():
            tally.absorb(other.tallies[name])
        self.weights.update(other.weights)
        self.rows += other.rows
        self.unlabelled += other.unlabelled
        check_label_count(self.weights)


@dataclass(frozen=True)
class Pass:
    """A count of several columns, each by a tally of its own kind."""

    plans: Mapping[str, Callable[[], Tally]]

    def run(self, source: Source) -> Counted:
        with closing(source.map(self)) as results:
            total = next(results)
            for counted in results:
                total.absorb(counted)
        return total

    def __call__(self, source: Source, frame: Frame, advance: Advance) -> Counted:
        counted = Counted({name: plan() for name, plan in self.plans.items()})
        _check_schema(frame.collect_schema(), counted.tallies)
        threads = pl.thread_pool_size() if source.threaded else 1
        # With few columns, threads share a column's blocks, each in a lane with its own tally.
        lanes = 1 if len(self.plans) >= 4 * threads else threads
        tallies = {(name, 0): tally for name, tally in counted.tallies.items()}
        with workers(threads) as run:
            for columns, target, weights in source.batches(frame, list(self.plans)):
                blocks = blocks_of(len(columns[0]), lanes, target, weights, counted.weights)
                tasks = []
                for name, column in zip(self.plans, columns, strict=True):
                    for lane in range(min(lanes, len(blocks))):
                        if (name, lane) not in tallies:
                            tallies[name, lane] = self.plans[name]()
                        tasks.append((tallies[name, lane], column, blocks[lane::lanes]))
                run(_count_blocks, tasks, len(columns) * len(columns[0]))
                counted.add(blocks, source.tallied)
                advance(len(columns[0]))
        for (name, lane), tally in tallies.items():
            if lane:
                counted.tallies[name].absorb(tally)
        for tally in counted.tallies.values():
            tally.compact()
        return counted


def _count_blocks(tally: Tally, column: pl.Series, blocks: list[Block]) -> None:
    if column.dtype == pl.Null:
        column = column.cast(tally.domain.dtype)
    for block in blocks:
        if block.parts:
            tally.add(block.of(column), block.parts)


def _check_schema(schema: pl.Schema, tallies: Mapping[str, Tally]) -> None:
    require_names(tallies, schema)
    for name, tally in tallies.items():
        if schema[name] != pl.Null and domain_of(schema[name]) != tally.domain:
            raise ChibinError(
                f"column {name!r} has type {schema[name]} here but {tally.domain.dtype} in the "
                "first partition; cast all partitions to one type"
            )
