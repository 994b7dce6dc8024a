"""The bins with the highest IV that the limits allow, by dynamic programming."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from polars_chibin.arrays import Floats, Indices, Mask
from polars_chibin.methods import checks
from polars_chibin.methods.base import (
    Choice,
    Prebins,
    Resolution,
    SingleMethod,
    Table,
    pool,
    resolution_of,
)
from polars_chibin.methods.chimerge import ChiMerge
from polars_chibin.methods.limits import Trend, check_limits, least_size
from polars_chibin.targets.chi_square import critical_value, pearson_terms

MAX_PREBINS = 2000
_MAX_STATES = 100_000_000  # bins x pre-bins squared; 8 bytes each
_FINE, _COARSE, _REACH = 2500, 256, 24

# Each way to follow a trend: the sign of the bad rate's steps, for each stretch in turn.
_SHAPES: dict[Trend | None, Sequence[Sequence[int]]] = {
    None: [[0]],
    "ascending": [[1]],
    "descending": [[-1]],
    "monotonic": [[1], [-1]],
    "peak": [[1, -1]],
    "valley": [[-1, 1]],
}


@dataclass(frozen=True)
class Optimal(SingleMethod):
    """Find the bins with the highest IV that the limits allow. Two classes only.

    The limits mean what they do for `ChiMerge`, with Pearson's statistic.

    Parameters
    ----------
    prebins
        The candidate cuts, as for `ChiMerge`, at most 2,000; the result is exact over them.
        `"auto"` solves over 256 of 2,500 pre-bins, then again over all those near the chosen cuts.

    Examples
    --------
    >>> loans = cb.datasets.loans(20_000)
    >>> best = loans.chibin.fit("income", target="bad", method=cb.Optimal())["income"]
    >>> best.iv >= loans.chibin.fit("income", target="bad")["income"].iv
    True
    """

    max_bins: int | None = 5
    min_bin_size: float = 0.01
    min_class_count: int = 1
    trend: Trend | None = "monotonic"
    alpha: float | None = None
    prebins: Prebins | Literal["auto"] = "auto"

    def __post_init__(self) -> None:
        check_limits(self)
        if not self._auto:
            checks.prebins(self, MAX_PREBINS)

    @property
    def _auto(self) -> bool:
        return isinstance(self.prebins, str) and self.prebins == "auto"

    @property
    def resolution(self) -> Resolution:
        return resolution_of(_FINE if self._auto else self.prebins)

    def check_classes(self, classes: int) -> None:
        if classes != 2:
            raise ValueError(f"Optimal maximises IV, which needs two classes, not {classes}")

    def choose(self, table: Table) -> Choice:
        # ChiMerge's answer is a feasible start, and its merges show what each limit costs.
        merged = ChiMerge(
            self.max_bins, 1, self.alpha, self.min_bin_size, self.min_class_count, self.trend
        ).choose(table)
        sums, edges = table.cumulative(), np.arange(len(table) + 1)
        refine = self._auto and len(table) > _COARSE
        if refine:
            edges = np.union1d(self._coarse(table, sums), [0, *merged.boundaries, len(table)])
        elif len(table) > 1.5 * MAX_PREBINS:  # heavy values add pre-bins to those asked for
            raise ValueError(
                f"Optimal takes at most {MAX_PREBINS:,} pre-bins, not {len(table):,}; "
                "give a number for prebins"
            )
        shapes = _SHAPES[self.trend if table.ordered else None]
        solutions = [self._solve(table, sums, edges, shape) for shape in shapes]
        if refine:
            solutions = [
                self._solve(table, sums, _near(found, len(table)), shape)
                for (_, found), shape in zip(solutions, shapes, strict=True)
            ]
        iv, boundaries = max(solutions, key=lambda solution: solution[0])
        regained = max(iv - table.iv(pool(table.counts, merged.boundaries)).sum(), 0)
        return Choice(
            boundaries,
            losses={limit: loss - regained for limit, loss in merged.losses.items()},
            why_one_bin=merged.why_one_bin or Choice.why_one_bin,
        )

    def _coarse(self, table: Table, sums: Floats) -> Indices:
        """Pick evenly spaced boundaries, and those of the smallest end bins allowed."""
        sizes, least = sums.sum(axis=1), least_size(table, self.min_bin_size)
        ranks = np.append(np.linspace(0, sizes[-1], _COARSE + 1), [least, sizes[-1] - least])
        above = sizes.searchsorted(ranks)
        gaps = np.flatnonzero(np.diff(sizes) >= sizes[-1] / _COARSE)
        return np.concatenate([above, above[-1:] - 1, gaps]).clip(0, len(table))

    def _solve(
        self, table: Table, sums: Floats, edges: Indices, shape: Sequence[int]
    ) -> tuple[float, list[int]]:
        """Find the best IV over the boundaries `edges`, and the inner ones that reach it."""
        least = least_size(table, self.min_bin_size)
        bins = sums[edges][None, :] - sums[edges][:, None]  # from each edge to each other
        sizes = bins[..., 0] + bins[..., 1]
        fewest = np.minimum(bins[..., 0], bins[..., 1])
        allowed = (sizes >= max(least, 1)) & (fewest >= self.min_class_count * table.unit)
        iv = np.full(sizes.shape, -np.inf)
        iv[allowed] = table.iv(bins[allowed])
        most = min(len(edges) - 1, sums[-1].sum() // max(least, 1))
        cap = self.max_bins if self.max_bins and self.max_bins < most else None
        critical = None if self.alpha is None else critical_value(self.alpha, 1) * table.unit
        value, path = _Search(bins, iv, shape, cap, critical).run()
        return value, edges[path].tolist()


def _near(boundaries: Sequence[int], n: int) -> Indices:
    reach = min(_REACH, _COARSE // (len(boundaries) + 1))
    around = np.add.outer(np.array(boundaries, dtype=np.intp), np.arange(-reach, reach + 1))
    return np.union1d(around.clip(0, n), [0, n])


class _Search:
    """The dynamic programme.

    `best[s, k, i, j]` is the highest IV of bins that cover edges 0 to `j`, where the last starts at
    `i`, there are `k + 1` of them (any number, without a cap), and the trend is in stretch `s`.
    """

    def __init__(
        self,
        bins: Floats,
        iv: Floats,
        shape: Sequence[int],
        cap: int | None,
        critical: float | None,
    ) -> None:
        self.bins, self.iv, self.shape, self.critical = bins, iv, shape, critical
        self.rates = bins[..., 1] / np.maximum(bins[..., 0] + bins[..., 1], 1)
        self.step = 0 if cap is None else 1
        if len(shape) * (cap or 1) * iv.size > _MAX_STATES:
            raise ValueError(
                f"Optimal cannot search {cap} bins over {len(iv) - 1:,} pre-bins; "
                "lower max_bins or prebins"
            )
        self.best = np.full((len(shape), cap or 1, *iv.shape), -np.inf)
        self.best[:, 0, 0] = iv[0]

    def run(self) -> tuple[float, list[int]]:
        layers, end = self.best.shape[1], len(self.iv) - 1
        for edge in (np.flatnonzero(self.iv[1:end].max(axis=1) > -np.inf) + 1).tolist():
            reached = self.best[:, : layers - self.step, :edge, edge]
            for stretch, sign in enumerate(self.shape):
                # A stretch goes on from itself or from the one before.
                before = reached[: stretch + 1].max(axis=0) if stretch else reached[0]
                extended = self._extend(before, edge, sign) + self.iv[edge, edge + 1 :]
                self.best[stretch, self.step :, edge, edge + 1 :] = extended
        return self._trace(end)

    def _extend(self, before: Floats, edge: int, sign: int) -> Floats:
        """For each bin that starts at `edge`, find the best of `before` that it may follow."""
        best: Floats
        if self.critical is not None:
            live = np.flatnonzero(before.max(axis=0, initial=-np.inf) > -np.inf)
            follows = self._follows(live[:, None], edge, np.arange(edge + 1, len(self.iv)), sign)
            best = np.where(follows, before[:, live, None], -np.inf).max(axis=1, initial=-np.inf)
        elif sign == 0:
            best = before.max(axis=1, keepdims=True)
        else:
            # Sorted by bad rate, the bins that may come first are a prefix.
            rates = sign * self.rates[:edge, edge]
            order = rates.argsort()
            running = np.full((len(before), edge + 1), -np.inf)
            np.maximum.accumulate(before.take(order, axis=1), axis=1, out=running[:, 1:])
            best = running.take(rates[order].searchsorted(sign * self.rates[edge, edge + 1 :]), 1)
        return best

    def _follows(self, starts: Indices, edge: int, stops: Indices, sign: int) -> Mask:
        """Tell which bins from `edge` to `stops` may follow those from `starts` to `edge`."""
        follows: Mask = sign * self.rates[starts, edge] < sign * self.rates[edge, stops]
        follows |= sign == 0
        if self.critical is not None:
            left, right = self.bins[starts, edge], self.bins[edge, stops]
            above, below = pearson_terms(left[..., 0], left[..., 1], right[..., 0], right[..., 1])
            follows &= above > self.critical * below
        return follows

    def _trace(self, end: int) -> tuple[float, list[int]]:
        """Walk back from the best last bin. Among equals, fewer bins win."""
        last = self.best[..., end].transpose(1, 2, 0)
        value = float(last.max())
        if value == -np.inf:
            return value, []
        layer, edge, stretch = np.argwhere(last >= value - 1e-13 * value)[0].tolist()
        path: list[int] = []
        while edge > 0:
            path.insert(0, edge)
            layer -= self.step
            follows = self._follows(np.arange(edge), edge, np.array([end]), self.shape[stretch])
            before = np.where(follows, self.best[: stretch + 1, layer, :edge, edge], -np.inf)
            end, (stretch, edge) = edge, divmod(int(before.argmax()), edge)
        return value, path
