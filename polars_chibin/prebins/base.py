"""What counting hands to the methods."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polars_chibin.arrays import Floats
from polars_chibin.methods.base import Table
from polars_chibin.prebins.settings import Settings
from polars_chibin.scan.labels import Classes

_FRACTIONS = 10**6


@dataclass(frozen=True)
class Sample:
    """The rows that were counted."""

    classes: Classes
    rows: float  # unweighted
    weight: float
    tallied: bool  # the weights are numbers of rows

    def whole(self, counts: Floats) -> tuple[Floats, int]:
        """Express counts as whole numbers, and say how many make a row.

        Weights that average under 1 are scaled to average 1. Fractions are kept to millionths.
        """
        if self.weight < self.rows:
            counts = counts * (self.rows / self.weight)
        elif (counts == counts.round()).all():
            return counts, 1
        fine = np.maximum((counts * _FRACTIONS).round(), counts > 0)
        return (fine, _FRACTIONS) if (fine % _FRACTIONS).any() else (fine / _FRACTIONS, 1)


class Prebinned(ABC):
    """A column's pre-bins."""

    settings: Settings
    counts: Floats  # a row for each pre-bin, a column for each class
    aside: Floats  # the same for each special bin, the missing one and, of categories, the unseen

    @abstractmethod
    def rule(self, boundaries: Sequence[int]) -> dict[str, Any]:
        """Give the `cuts` or the `groups` that keep these boundaries between pre-bins."""

    @property
    @abstractmethod
    def why_one_bin(self) -> str:
        """Explain a single pre-bin."""

    @property
    def notes(self) -> tuple[str, ...]:
        return ()

    @property
    def ordered(self) -> bool:
        return not self.settings.categorical or self.settings.ordinal is not None

    def table(self, sample: Sample) -> Table:
        counts, unit = sample.whole(np.concatenate([self.counts, self.aside]))
        regular = len(self.counts)
        return Table(counts[:regular], counts[regular:], sample.rows, unit, self.ordered)
