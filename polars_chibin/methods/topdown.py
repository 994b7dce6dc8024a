"""CAIM, CACC and Ameva: greedy splits, each on its own measure of class dependence."""

import bisect
import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from polars_chibin.arrays import Floats, running
from polars_chibin.methods.base import Choice, Table
from polars_chibin.methods.splitting import ROUNDING, Splitting, first_best


class _TopDown(Splitting):
    """Add the cut that gives the highest criterion, while that raises the criterion.

    Each criterion rises with a sum of terms, one for each bin, so a split changes only the gains of
    the candidates in the bin that it divides.
    """

    # Whether to go on, even downhill, until there are as many bins as classes.
    _one_bin_a_class: ClassVar[bool] = True

    def choose(self, table: Table) -> Choice:
        sums = running(table.sums)[: len(table.target.classes)].T
        present = sums[-1] > 0
        sums = sums[:, present] / sums[-1].sum()
        classes = int(present.sum())
        edges, gains = [0, len(table)], np.full(len(table) + 1, -np.inf)

        def offer(start: int, stop: int) -> None:
            inner = sums[start + 1 : stop]
            left, right, whole = (
                self._terms(part, sums[-1])
                for part in (inner - sums[start], sums[stop] - inner, sums[[stop]] - sums[start])
            )
            gains[start + 1 : stop] = left + right - whole

        offer(0, len(table))
        total, reached = float(self._terms(sums[-1:], sums[-1])[0]), 0.0
        while classes > 1 and (bins := len(edges)) <= min(self.cap, len(table)):
            boundary = first_best(total + gains)
            total += gains[boundary]
            criterion = self._criterion(total, bins)
            forced = self._one_bin_a_class and bins <= classes
            if criterion <= reached + ROUNDING and not forced:
                break
            reached, gains[boundary] = criterion, -np.inf
            place = bisect.bisect(edges, boundary)
            edges.insert(place, boundary)
            offer(edges[place - 1], boundary)
            offer(boundary, edges[place + 1])
        return Choice(edges[1:-1])

    def _terms(self, bins: Floats, totals: Floats) -> Floats:
        """Compute each bin's term from shares of all rows. These sum to 1 + chi-square / rows."""
        terms: Floats = (bins * bins / totals).sum(axis=1) / bins.sum(axis=1)
        return terms

    @abstractmethod
    def _criterion(self, total: float, bins: int) -> float:
        """Compute the criterion, or anything that rises with it, from the sum of the terms."""


@dataclass(frozen=True)
class CAIM(_TopDown):
    """Split to let one class dominate each bin (Kurgan and Cios 2004). Options as for `MDLP`.

    Examples
    --------
    >>> bins = cb.datasets.loans(1000).chibin.fit("age", target="bad", method=cb.CAIM())
    >>> len(bins["age"].cuts)
    1
    """

    def _terms(self, bins: Floats, totals: Floats) -> Floats:
        terms: Floats = bins.max(axis=1) ** 2 / bins.sum(axis=1)
        return terms

    def _criterion(self, total: float, bins: int) -> float:
        return total / bins


@dataclass(frozen=True)
class CACC(_TopDown):
    """Split on a contingency coefficient (Tsai, Lee and Yang 2008). Options as for `MDLP`.

    Examples
    --------
    >>> bins = cb.datasets.loans(1000).chibin.fit("age", target="bad", method=cb.CACC(max_bins=2))
    >>> len(bins["age"].cuts)
    1
    """

    def _criterion(self, total: float, bins: int) -> float:
        # The coefficient is sqrt(y / (1 + y)) for this y.
        return (total - 1) / math.log(bins + 1)


@dataclass(frozen=True)
class Ameva(_TopDown):
    """Split on chi-square for each bin (Gonzalez-Abril and others 2009). Options as for `MDLP`.

    Examples
    --------
    >>> bins = cb.datasets.loans(1000).chibin.fit("age", target="bad", method=cb.Ameva(max_bins=2))
    >>> len(bins["age"].cuts)
    1
    """

    _one_bin_a_class: ClassVar[bool] = False

    def _criterion(self, total: float, bins: int) -> float:
        return (total - 1) / bins
