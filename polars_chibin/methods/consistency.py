"""How well bins determine the class. Each measure takes the classes of each group of equal rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from polars_chibin.arrays import Floats, Indices, ascending


def inconsistency(counts: Floats) -> float:
    """Find the share of rows that are not of their group's largest class."""
    return float((counts.sum() - counts.max(axis=1).sum()) / counts.sum())


def impure_share(counts: Floats) -> float:
    """Find the share of rows in groups of several classes: 1 less the level of consistency."""
    sizes = counts.sum(axis=1)
    return float(sizes[counts.max(axis=1) < sizes].sum() / sizes.sum())


def error_bound(counts: Floats, *, halves: bool) -> float:
    """Find the least upper bound of misclassification, from variable-precision rough sets.

    It is the distance from 0 or 1 of the class share that is closest to a half. The method as
    published passes over shares of exactly a half, which count here only with `halves`.
    """
    sizes = counts.sum(axis=1)[:, None]
    errors = np.minimum(counts, sizes - counts) / sizes
    return float(errors[halves | (errors < 0.5 - 1e-12)].max(initial=0))


class Cells:
    """The combinations of bins that occur in the data, and the classes of their rows.

    A bin goes by the pre-bin at which it starts.
    """

    def __init__(self, bins: Indices, counts: Floats) -> None:
        # Numpy reduces a short last axis quickly only if its columns are contiguous.
        self.bins, self.counts = np.ascontiguousarray(bins.T), np.asfortranarray(counts)

    def without(self, boundaries: Mapping[int, Sequence[int]]) -> Cells:
        """Regroup as if each feature named had lost those boundaries."""
        if not boundaries:
            return self
        bins = list(self.bins)
        for feature, gone in boundaries.items():
            size = max(int(bins[feature].max()), *gone, 0) + 1
            starts = np.zeros(size, dtype=self.bins.dtype)
            starts[bins[feature]] = bins[feature]
            starts[list(gone)] = 0
            bins[feature] = np.maximum.accumulate(starts)[bins[feature]]
        # With the changed features last, regrouping them again finds the rows in order.
        groups, members = group(
            [bins[i] for i in sorted(range(len(bins)), key=boundaries.__contains__)]
        )
        counts = np.array([np.bincount(groups, column) for column in self.counts.T], float).T
        return Cells(np.array([column[members] for column in bins]).T, counts)


def group(columns: Sequence[Indices]) -> tuple[Indices, Indices]:
    """Give equal rows one number, and find one row for each number."""
    key, room = np.zeros(len(columns[0]), dtype=np.int64), 1
    for column in columns:
        size = int(column.max()) + 1
        if room * size >= 2**63:
            distinct, key = np.unique(key, return_inverse=True)
            room = len(distinct)
        key *= size
        key += column
        room *= size
    if ascending(key):
        groups = np.append(0, (key[:-1] < key[1:]).cumsum())
    elif room <= 8 * len(key):
        present = np.zeros(room, dtype=bool)
        present[key] = True
        groups = (present.cumsum() - 1)[key]
    else:
        groups = np.unique(key, return_inverse=True)[1]
    members = np.empty(groups.max() + 1, dtype=np.intp)
    members[groups] = np.arange(len(groups))
    return groups, members
