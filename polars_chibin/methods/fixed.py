"""Bins that the user gives."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from polars_chibin.errors import listing
from polars_chibin.methods import checks
from polars_chibin.methods.base import GivenCuts, GivenGroups, Resolution, Unsupervised


@dataclass(frozen=True)
class Fixed(Unsupervised):
    """Keep bins exactly as given, even where one is empty or has one class.

    Parameters
    ----------
    cuts
        The inner cuts, in ascending order.
    groups
        The levels of each bin. Levels that no group names are counted in the unseen bin.

    Examples
    --------
    >>> loans = cb.datasets.loans(1000)
    >>> loans.chibin.fit("age", target="bad", method=cb.Fixed(cuts=[30, 50]))["age"].cuts
    [30, 50]
    """

    cuts: Sequence[Any] | None = None
    groups: Sequence[Sequence[Any]] | None = None

    def __post_init__(self) -> None:
        if (self.cuts is None) == (self.groups is None):
            raise TypeError("Fixed takes either cuts or groups")
        if self.groups is None:
            checks.cuts(self, "cuts")
            return
        groups = tuple(
            checks.sequence("each group", group) for group in checks.sequence("groups", self.groups)
        )
        if not groups or not all(groups):
            raise ValueError("groups must be one or more lists of one or more levels")
        times = Counter(level for group in groups for level in group)
        if None in times:
            raise ValueError("a group cannot hold None; the option missing= places nulls")
        if repeated := [level for level, count in times.items() if count > 1]:
            raise ValueError(f"a level can be in one group only, got {listing(repeated)} again")
        object.__setattr__(self, "groups", groups)

    @property
    def resolution(self) -> Resolution:
        if self.groups is not None:
            return GivenGroups(self.groups)
        return GivenCuts(self.cuts or (), keep_empty=True)
