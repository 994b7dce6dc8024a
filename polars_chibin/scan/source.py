"""Where rows come from, and how work on them is spread over partitions and threads."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import polars as pl

from polars_chibin.errors import ChibinError, first_line, require_extra
from polars_chibin.scan.frames import Frame, Input, batches
from polars_chibin.scan.labels import checked_weights

Result = TypeVar("Result")
Advance = Callable[[int], object]
Runner = Callable[[Callable[..., Any], Sequence[Any], int], list[Any]]

# Below this many cells, starting threads costs more than it saves.
_THREADED_CELLS = 200_000


@dataclass(frozen=True)
class Source:
    """Where rows come from, and how they are read."""

    partitions: Sequence[Frame]
    target: Input | None = None
    weight: Input | None = None
    engine: Any = "auto"
    executor: Executor | None = None
    progress: bool = False
    tallied: bool = False  # the weights are numbers of rows, counted elsewhere
    threaded: bool = True  # off inside a query, whose threads are all taken

    def batches(
        self, frame: Frame, inputs: Sequence[Input]
    ) -> Iterator[tuple[list[pl.Series], pl.Series | None, Any]]:
        """Read `inputs`, the target and the weights, without the rows of weight 0."""
        extra = [given for given in (self.target, self.weight) if given is not None]
        for columns in batches(frame, [*inputs, *extra], self.engine):
            weights = None if self.weight is None else checked_weights(columns.pop())
            if weights is not None and not weights.all():
                present = pl.Series(weights > 0)
                columns, weights = [c.filter(present) for c in columns], weights[weights > 0]
            target = None if self.target is None else columns.pop()
            if len(columns[0]):
                yield columns, target, weights

    def map(self, job: Callable[[Source, Frame, Advance], Result]) -> Generator[Result]:
        """Run `job` on each partition, here or on the executor."""
        alone = replace(self, partitions=(), executor=None)
        named = len(self.partitions) > 1 or self.executor is not None
        with self._bar() as advance:
            if self.executor is None:
                for index, frame in enumerate(self.partitions):
                    with naming_partition(index if named else None):
                        yield job(alone, frame, advance)
                return
            futures = {
                self.executor.submit(job, alone, frame, _no_progress): index
                for index, frame in enumerate(self.partitions)
            }
            try:
                for future in as_completed(futures):
                    with naming_partition(futures.pop(future)):
                        yield future.result()
                    advance(1)
            finally:
                for future in futures:
                    future.cancel()

    @contextmanager
    def _bar(self) -> Iterator[Advance]:
        if not self.progress:
            yield _no_progress
            return
        if self.executor is not None:
            style: dict[str, Any] = {"total": len(self.partitions), "unit": " partitions"}
        else:
            style = {"unit": " rows", "unit_scale": True}
        with progress_bar("counting", **style) as bar:
            yield bar.update


def progress_bar(task: str, **style: Any) -> Any:
    return require_extra("tqdm.auto", "progress").tqdm(desc=task, leave=False, **style)


def _no_progress(steps: int) -> None:
    """Stand in for a progress bar."""


@contextmanager
def naming_partition(index: int | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if index is None:
            raise
        raise ChibinError(
            f"partition {index} (counting from 0) failed: {first_line(error)}"
        ) from error


@contextmanager
def workers(threads: int) -> Iterator[Runner]:
    """Offer a way to call a function on each of several tuples of arguments.

    Numpy and polars release the interpreter's lock while they work.
    """
    pool = ThreadPoolExecutor(threads)

    def run(function: Callable[..., Any], tasks: Sequence[Any], cells: int) -> list[Any]:
        if min(threads, len(tasks)) == 1 or cells < _THREADED_CELLS:
            return [function(*task) for task in tasks]
        return list(pool.map(lambda task: function(*task), tasks))

    try:
        yield run
    finally:
        pool.shutdown(cancel_futures=True)
