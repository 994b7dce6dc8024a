"""The dynamic programme that finds the bins with the highest gain under given limits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from polars_chibin.arrays import Floats, Indices, Mask
from polars_chibin.methods.base import Table
from polars_chibin.methods.limits import Limits
from polars_chibin.targets.base import Target

_MAX_STATES = 100_000_000  # bins x pre-bins squared; 8 bytes each


def best_boundaries(
    table: Table, limits: Limits, edges: Indices, shape: Sequence[int]
) -> tuple[float, list[int]]:
    """Find the highest gain over the boundaries `edges`, and the inner ones that reach it.

    `shape` has the sign of the rate's steps for each stretch in turn, or 0 where they are free.
    """
    target, before = table.target, table.cumulative()[:, edges]
    bins = before[:, None, :] - before[:, :, None]  # from each edge to each other
    allowed = target.size(bins) > 0
    for floor in limits.floors:
        allowed &= np.logical_not(floor.lacks(bins))
    gains = np.full(allowed.shape, -np.inf)
    gains[allowed] = target.gain([statistic[allowed] for statistic in bins])
    most = len(edges) - 1
    if limits.least_size:
        most = min(most, target.size(before[:, -1]) // limits.least_size + 1)
    cap = int(limits.max_bins) if limits.max_bins < most else None
    gain, path = _Search(target, bins, gains, shape, cap, limits.critical).run()
    return gain, edges[path].tolist()


class _Search:
    """`best[s, k, i, j]` is the highest gain of bins that cover edges 0 to `j`, where the last
    starts at `i`, there are `k + 1` (any number, without a cap), and the trend is in stretch `s`.
    """

    def __init__(
        self,
        target: Target,
        bins: Floats,
        gains: Floats,
        shape: Sequence[int],
        cap: int | None,
        critical: float | None,
    ) -> None:
        self.target, self.bins, self.gains = target, bins, gains
        self.shape, self.critical, self.rates = shape, critical, target.rate(bins)
        self.step = 0 if cap is None else 1
        if len(shape) * (cap or 1) * gains.size > _MAX_STATES:
            raise ValueError(
                f"Optimal cannot search {cap} bins over {len(gains) - 1:,} pre-bins; "
                "lower max_bins or prebins"
            )
        self.best = np.full((len(shape), cap or 1, *gains.shape), -np.inf)
        self.best[:, 0, 0] = gains[0]

    def run(self) -> tuple[float, list[int]]:
        layers, end = self.best.shape[1], len(self.gains) - 1
        for edge in (np.flatnonzero(self.gains[1:end].max(axis=1) > -np.inf) + 1).tolist():
            reached = self.best[:, : layers - self.step, :edge, edge]
            for stretch, sign in enumerate(self.shape):
                # A stretch goes on from itself or from the one before.
                before = reached[: stretch + 1].max(axis=0) if stretch else reached[0]
                extended = self._extend(before, edge, sign) + self.gains[edge, edge + 1 :]
                self.best[stretch, self.step :, edge, edge + 1 :] = extended
        return self._trace(end)

    def _extend(self, before: Floats, edge: int, sign: int) -> Floats:
        """For each bin that starts at `edge`, find the best of `before` that it may follow."""
        best: Floats
        if self.critical is not None:
            live = np.flatnonzero(before.max(axis=0, initial=-np.inf) > -np.inf)
            stops = np.arange(edge + 1, len(self.gains))
            follows = self._follows(live[:, None], edge, stops, sign)
            best = np.where(follows, before[:, live, None], -np.inf).max(axis=1, initial=-np.inf)
        elif sign == 0:
            best = before.max(axis=1, keepdims=True)
        else:
            # Sorted by rate, the bins that may come first are a prefix.
            rates = sign * self.rates[:edge, edge]
            order = rates.argsort()
            running = np.full((len(before), edge + 1), -np.inf)
            np.maximum.accumulate(before.take(order, axis=1), axis=1, out=running[:, 1:])
            ceilings = sign * self.rates[edge, edge + 1 :] - self.target.tolerance
            best = running.take(rates[order].searchsorted(ceilings), 1)
        return best

    def _follows(self, starts: Indices, edge: int, stops: Indices, sign: int) -> Mask:
        """Tell which bins from `edge` to `stops` may follow those from `starts` to `edge`."""
        ceilings = sign * self.rates[edge, stops] - self.target.tolerance
        follows: Mask = (sign * self.rates[starts, edge] < ceilings) | (sign == 0)
        if self.critical is not None:
            left, right = self.bins[:, starts, edge], self.bins[:, edge, stops]
            follows &= self.target.differ(left, right, self.critical)
        return follows

    def _trace(self, end: int) -> tuple[float, list[int]]:
        """Walk back from the best last bin. Among equals, fewer bins win."""
        last = self.best[..., end].transpose(1, 2, 0)
        value = float(last.max())
        if value == -np.inf:
            return value, []
        layer, edge, stretch = np.argwhere(last >= value - 1e-13 * abs(value))[0].tolist()
        path: list[int] = []
        while edge > 0:
            path.insert(0, edge)
            layer -= self.step
            follows = self._follows(np.arange(edge), edge, np.array([end]), self.shape[stretch])
            before = np.where(follows, self.best[: stretch + 1, layer, :edge, edge], -np.inf)
            end, (stretch, edge) = edge, divmod(int(before.argmax()), edge)
        return value, path
