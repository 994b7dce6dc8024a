"""What a method is given, what it asks for, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from polars_chibin.arrays import Floats, Indices
from polars_chibin.targets.base import Sums, Target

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
    losses: Mapping[str, float] = field(default_factory=dict)  # real IV that each limit cost
    notes: tuple[str, ...] = ()
    why_one_bin: str = "the method finds no split worth making"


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

    def check_target(self, target: Target) -> None:  # noqa: B027
        """Raise `ValueError` if the method cannot work with this kind of target."""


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


def pool(sums: Floats, boundaries: Iterable[int]) -> Floats:
    """Add up the last axis of `sums` between boundaries, which may repeat."""
    edges = np.array([0, *boundaries, sums.shape[-1]])
    filled = edges[1:] > edges[:-1]
    pooled = np.zeros((*sums.shape[:-1], len(filled)))
    if sums.shape[-1]:
        pooled[..., filled] = np.add.reduceat(sums, edges[:-1][filled], axis=-1)
    return pooled


def require_method(method: object) -> None:
    if not isinstance(method, Method):
        raise TypeError(f"a method must be an object such as ChiMerge(), got {method!r}")
