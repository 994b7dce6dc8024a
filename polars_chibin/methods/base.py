"""What a method is given, what it asks for, and what it answers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from polars_chibin.arrays import Floats, Indices
from polars_chibin.notes import Note
from polars_chibin.targets.base import Sums, Target
from polars_chibin.targets.classes import ClassTarget

Prebins: TypeAlias = int | Sequence[Any] | None


@dataclass(frozen=True)
class Quantiles:
    """About `bins` pre-bins of near-equal frequency with round edges; `None` for every value."""

    bins: int | None
    levels_apart: int = 0  # up to this many levels are a pre-bin each, however few their rows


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


# What the search for a cut is worth where it must follow a trend, which noise seldom does.
MONOTONE_SEARCH = 4.0
# And where it is free among 100 pre-bins, as it also is for someone who sees the bad rates.
FREE_SEARCH = 6.0
NO_SPLIT = Note("no_split")

Resolution: TypeAlias = Quantiles | ExactQuantiles | Widths | GivenCuts | GivenGroups


@dataclass(frozen=True)
class Table:
    """The sums of one feature's pre-bins: a row for each statistic, a column for each pre-bin."""

    target: Target
    sums: Floats
    others: Floats  # the same for the special, missing and unseen bins
    ordered: bool = True

    def __len__(self) -> int:
        return int(self.sums.shape[1])

    def bins(self, boundaries: Iterable[int] | None = None) -> list[Sums]:
        """List the sums between boundaries in Python's numbers. Its integers cannot overflow."""
        sums = self.sums if boundaries is None else pool(self.sums, boundaries)
        return (sums.astype(np.int64) if self.target.whole else sums).T.tolist()  # type: ignore[no-any-return]

    def gain(self, boundaries: Iterable[int]) -> float:
        """Compute the gain of the regular bins between these boundaries."""
        return float(self.target.gain(pool(self.sums, boundaries)).sum())

    @cached_property
    def others_gain(self) -> float:
        if not self.others.any():
            return 0.0
        return float(self.target.gain(self.others, self.target.cautious_scores(self.others)).sum())


class History(NamedTuple):
    """A method's merges, in order."""

    n_bins: tuple[int, ...] = ()
    chi2: tuple[float, ...] = ()
    reason: tuple[str, ...] = ()
    gain: tuple[float, ...] = ()  # empty if the target has none


@dataclass(frozen=True)
class Choice:
    """A method's answer: the inner boundaries that stay, and why the others went."""

    boundaries: Sequence[int]
    history: Callable[[], History] = History  # few fits are asked for it, so it is put off
    binding: frozenset[str] = frozenset()  # the options that forced merges
    notes: tuple[Note, ...] = ()
    why_one_bin: Note = NO_SPLIT


class Method(ABC):
    """A way to bin a feature."""

    prebins: Any

    @property
    def resolution(self) -> Resolution:
        """Say which pre-bins to start from."""
        if isinstance(self.prebins, Iterable):
            return GivenCuts(tuple(self.prebins), keep_empty=False)
        return Quantiles(self.prebins)

    @property
    def supervised(self) -> bool:
        return True

    def search(self, table: Table) -> float:
        """Say how many degrees of freedom the search for one cut is worth.

        It grows as the log of the places to choose from. The factor is the least that keeps noise
        under its p-value in simulations.
        """
        return max(MONOTONE_SEARCH, 1.3 * math.log(max(len(table), 1))) if self.supervised else 0

    def check_target(self, target: Target) -> None:
        """Raise `ValueError` if the method cannot work with this kind of target."""
        if self.supervised and not isinstance(target, ClassTarget):
            raise ValueError(
                f"{type(self).__name__} needs classes, and the target is {target.noun}; "
                "use ChiMerge or Optimal"
            )


class SingleMethod(Method):
    """A method that bins each feature by itself."""

    @abstractmethod
    def choose(self, table: Table) -> Choice:
        """Pick the boundaries to keep among two or more pre-bins."""

    @property
    def rough(self) -> "SingleMethod":
        """A quicker method whose bins are nearly as good."""
        return self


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


def pool(sums: Floats, boundaries: Iterable[int]) -> Floats:
    """Add up the last axis of `sums` between boundaries, which may repeat."""
    edges = [0, *boundaries, sums.shape[-1]]
    if len({*edges}) == len(edges):
        return np.add.reduceat(sums, edges[:-1], axis=-1)
    filled = np.diff(edges) > 0
    pooled = np.zeros((*sums.shape[:-1], len(filled)))
    if sums.shape[-1]:
        pooled[..., filled] = np.add.reduceat(sums, np.compress(filled, edges[:-1]), axis=-1)
    return pooled


def require_method(method: object) -> None:
    if not isinstance(method, Method):
        raise TypeError(f"a method must be an object such as ChiMerge(), got {method!r}")
