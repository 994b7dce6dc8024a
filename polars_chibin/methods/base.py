"""What a method is given, what it asks for, and what it answers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from polars_chibin.arrays import Floats, Indices
from polars_chibin.targets import evidence

Prebins: TypeAlias = int | Sequence[Any] | None


@dataclass(frozen=True)
class Quantiles:
    """About `bins` pre-bins of near-equal frequency with round edges; `None` for every value."""

    bins: int | None


@dataclass(frozen=True)
class ExactQuantiles:
    """Pre-bins as equal in frequency as ties allow."""

    bins: int


@dataclass(frozen=True)
class Widths:
    """Pre-bins of equal width over the finite values."""

    bins: int


@dataclass(frozen=True)
class GivenCuts:
    """Pre-bins between a user's cuts."""

    cuts: Sequence[Any]
    keep_empty: bool


@dataclass(frozen=True)
class GivenGroups:
    """Pre-bins of a user's groups of levels."""

    groups: Sequence[Sequence[Any]]


Resolution: TypeAlias = Quantiles | ExactQuantiles | Widths | GivenCuts | GivenGroups


@dataclass(frozen=True)
class Table:
    """The class counts of one feature's pre-bins.

    Counts are whole numbers, so that ties between statistics are exact and the last digits of a sum
    of weights decide nothing. `unit` of them make one row in a significance test.
    """

    counts: Floats  # a row for each pre-bin; with two classes, goods and then bads
    aside: Floats  # the same for the special and missing bins
    rows: float  # unweighted
    unit: int = 1
    ordered: bool = True

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def classes(self) -> int:
        return int(self.counts.shape[1])

    @cached_property
    def totals(self) -> Floats:
        """The rows of each class, special and missing ones included."""
        totals: Floats = self.counts.sum(axis=0) + self.aside.sum(axis=0)
        return totals

    def cumulative(self) -> Floats:
        """Count the rows before each boundary; boundary `i` is where pre-bin `i` starts."""
        sums = np.zeros((len(self) + 1, self.classes))
        self.counts.cumsum(axis=0, out=sums[1:])
        return sums

    def iv(self, counts: Floats) -> Floats:
        """Compute the IV of bins with these goods and bads, which run along the last axis."""
        goods, bads = counts[..., 0] / self.totals[0], counts[..., 1] / self.totals[1]
        return evidence.iv(goods, bads, self.rows)


class History(NamedTuple):
    """A method's merges, in order."""

    n_bins: tuple[int, ...] = ()
    chi2: tuple[float, ...] = ()
    reason: tuple[str, ...] = ()
    iv: tuple[float, ...] = ()  # empty unless there are two classes


@dataclass(frozen=True)
class Choice:
    """A method's answer: the inner boundaries that stay, and why the others went."""

    boundaries: Sequence[int]
    history: Callable[[], History] = History  # few fits are asked for it, so it is put off
    losses: Mapping[str, float] = field(default_factory=dict)  # real IV that each limit cost
    notes: tuple[str, ...] = ()
    why_one_bin: str = "the method finds no split worth making"


class Method(ABC):
    """A way to bin a feature."""

    @property
    @abstractmethod
    def resolution(self) -> Resolution:
        """Say which pre-bins to start from."""

    @property
    def supervised(self) -> bool:
        return True

    def check_classes(self, classes: int) -> None:  # noqa: B027
        """Raise `ValueError` if the method cannot work with this many classes."""


class SingleMethod(Method):
    """A method that bins each feature by itself."""

    @abstractmethod
    def choose(self, table: Table) -> Choice:
        """Pick the boundaries to keep among two or more pre-bins."""


class Unsupervised(SingleMethod):
    """A method whose pre-bins are its bins."""

    @property
    def supervised(self) -> bool:
        return False

    def choose(self, table: Table) -> Choice:
        return Choice(range(1, len(table)))


class JointMethod(Method):
    """A method that bins features together."""

    @abstractmethod
    def choose_all(self, tables: Sequence[Table], cells: Indices, counts: Floats) -> list[Choice]:
        """Pick each table's boundaries.

        `cells` has a row for each combination of pre-bins in the data and a column for each table;
        an index past a table's end is a special or missing bin. `counts` has the rows' classes.
        """


def resolution_of(prebins: Prebins) -> Resolution:
    """Interpret the `prebins` option."""
    if isinstance(prebins, Iterable):
        return GivenCuts(prebins, keep_empty=False)
    return Quantiles(prebins)


def pool(counts: Floats, boundaries: Iterable[int]) -> Floats:
    """Add up the rows of `counts` between boundaries, which may repeat."""
    edges = np.array([0, *boundaries, len(counts)])
    filled = edges[1:] > edges[:-1]
    pooled = np.zeros((len(filled), counts.shape[1]))
    if len(counts):
        pooled[filled] = np.add.reduceat(counts, edges[:-1][filled])
    return pooled
