"""What counting hands to the methods."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from polars_chibin.arrays import Floats
from polars_chibin.methods.base import Table
from polars_chibin.notes import Note
from polars_chibin.scan.labels import Label
from polars_chibin.targets.base import Target


class Sample(NamedTuple):
    """The rows that were counted."""

    target: Target
    labels: list[Label]  # of its classes
    unlabelled: int

    def arrange(self, sums: Floats) -> Floats:
        """Lay out sums by statistic, sorted label and bin as the target reads them."""
        in_order = self.labels == sorted(self.labels)
        return (sums if in_order else sums[:, ::-1]).reshape(len(self.target.totals), -1)


@dataclass(frozen=True)
class Prebinned(ABC):
    """A column's pre-bins. The table's other bins are the special, missing and unseen ones."""

    table: Table
    why_one_bin: Note  # if there is a single pre-bin
    notes: tuple[Note, ...]
    likely_codes: tuple[Any, ...]
    sorted_levels: int  # how many levels, or pools of them, were put in order by their rates

    @abstractmethod
    def divide(self, boundaries: Sequence[int]) -> dict[str, Any]:
        """Give the `cuts` or the `groups` that keep these boundaries between pre-bins."""
