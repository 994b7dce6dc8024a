"""One pass over the rows: every partition, on threads or on an executor, into accumulators."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Self, TypeAlias

import polars as pl

from polars_chibin.errors import require_extra
from polars_chibin.scan.blocks import Block, stretches_of
from polars_chibin.scan.frames import Frame, Input
from polars_chibin.scan.source import Source, naming_partition

# On fewer rows or cells, threads lose more in waiting for the interpreter's lock than they save.
_THREADED_ROWS, _THREADED_CELLS = 2**15, 200_000
# With this many accumulators for each thread, all stay busy without sharing one.
_ACCUMULATORS_A_THREAD = 4


class Accumulator(ABC):
    """Statistics of rows. Those of any split of the rows merge into those of all."""

    @abstractmethod
    def add(self, block: Block) -> None:
        """Take in a block of rows."""

    @abstractmethod
    def merge(self, other: Self) -> None:
        """Take in a compacted `other`. It stays as it is, as an executor may hand it out twice."""

    def compact(self) -> None:  # noqa: B027
        """Finish any work that was put off, and shrink to the least size."""

    @abstractmethod
    def result(self) -> Any:
        """Give the statistics. Classes are in the order of their labels."""


Plan: TypeAlias = Callable[[], Accumulator]
Check: TypeAlias = Callable[[Frame], object]
_Task: TypeAlias = tuple[list[Accumulator], Iterable[Block]]


def scan(source: Source, inputs: Sequence[Input], plans: Sequence[Plan], check: Check) -> list[Any]:
    """Read `inputs` into an accumulator of each plan. `check` first sees each partition."""
    if source.executor is None:
        with _progress(source, unit=" rows", unit_scale=True) as advance:
            return _read(source, inputs, plans, check, advance)
    totals, job = (
        [plan() for plan in plans],
        partial(_read, inputs=inputs, plans=plans, check=check),
    )
    futures = {
        source.executor.submit(job, replace(source, partitions=[frame], executor=None)): index
        for index, frame in enumerate(source.partitions)
    }
    try:
        with _progress(source, unit=" partitions", total=len(futures)) as advance:
            for future in as_completed(futures):
                with naming_partition(futures.pop(future)):
                    for total, found in zip(totals, future.result(), strict=True):
                        total.merge(found)
                advance(1)
    finally:
        for future in futures:
            future.cancel()
    return totals


def _read(
    source: Source,
    inputs: Sequence[Input],
    plans: Sequence[Plan],
    check: Check,
    advance: Callable[[int], object] = int,
) -> list[Accumulator]:
    """Read partitions here. With few plans, each thread has a *lane* of blocks for each plan."""
    threads = pl.thread_pool_size() if source.threaded else 1
    lanes = 1 if len(plans) > _ACCUMULATORS_A_THREAD * threads else threads
    accumulators = [[plan() for plan in plans]]
    pool = ThreadPoolExecutor(threads)  # numpy and polars release the interpreter's lock
    try:
        for index, frame in enumerate(source.partitions):
            with naming_partition(index if len(source.partitions) > 1 else None):
                check(frame)
                for batch in source.batches(frame, inputs):
                    stretches, rows = stretches_of(batch, lanes), len(batch[0])
                    while len(accumulators) < min(lanes, len(stretches)):
                        accumulators.append([plan() for plan in plans])
                    tasks: list[_Task] = [
                        (own, source.blocks(stretches[lane::lanes], len(inputs)))
                        for lane, own in enumerate(accumulators)
                    ]
                    if min(lanes, len(stretches)) < threads:
                        tasks = _one_for_each_plan(tasks)
                    large = rows >= _THREADED_ROWS and rows * len(inputs) >= _THREADED_CELLS
                    threaded = large and min(threads, len(tasks)) > 1
                    list(pool.map(_add, tasks) if threaded else map(_add, tasks))
                    advance(rows)
    finally:
        pool.shutdown(cancel_futures=True)
    for first, *others in zip(*accumulators, strict=True):
        for other in others:
            other.compact()
            first.merge(other)
        first.compact()
    return accumulators[0]


def _one_for_each_plan(tasks: list[_Task]) -> list[_Task]:
    """Divide the work of lanes that are too few for the threads."""
    lanes = [(own, list(blocks)) for own, blocks in tasks]
    return [([accumulator], blocks) for own, blocks in lanes for accumulator in own]


def _add(task: _Task) -> None:
    accumulators, blocks = task
    for block in blocks:
        for accumulator in accumulators:
            accumulator.add(block)


def progress_bar(task: str, **style: Any) -> Any:
    return require_extra("tqdm.auto", "progress").tqdm(desc=task, leave=False, **style)


@contextmanager
def _progress(source: Source, **style: Any) -> Iterator[Callable[[int], object]]:
    if not source.progress:
        yield int
        return
    with progress_bar("counting", **style) as bar:
        yield bar.update
