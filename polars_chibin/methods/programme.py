"""The dynamic programme that finds the bins with the highest gain under given limits."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from polars_chibin.arrays import Floats, Indices, Mask, running
from polars_chibin.methods.base import Table
from polars_chibin.methods.limits import Limits, Trend
from polars_chibin.targets.base import Target

_MAX_STATES = 100_000_000  # bins x pre-bins squared; 8 bytes each

# Each way to follow a trend: the sign of the rate's steps, for each stretch in turn.
SHAPES: dict[Trend | None, Sequence[Sequence[int]]] = {
    None: [[0]],
    "ascending": [[1]],
    "descending": [[-1]],
    "monotonic": [[1], [-1]],
    "peak": [[1, -1]],
    "valley": [[-1, 1]],
}


class Search:
    """A search over the boundaries `edges`.

    `shape` has the sign of the rate's steps for each stretch in turn, or 0 where they are free.
    Each bin must pay `cost` out of its gain.
    `best[s, k, i, j]` is the highest gain of bins that cover edges 0 to `j`, where the last starts
    at `i`, there are `k + 1` of them (any number, without a cap), and the trend is in stretch `s`.
    """

    def __init__(
        self, table: Table, limits: Limits, edges: Indices, shape: Sequence[int], cost: float = 0
    ) -> None:
        self.target, before = table.target, running(table.sums).take(edges, axis=1)
        if len(shape) == 1 and shape[0]:
            possible = _monotone_cuts(self.target, before, limits, shape[0])
            edges, before = edges[possible], before.compress(possible, axis=1)
        self.edges, self.shape, self.critical = edges, shape, limits.critical
        self.bins = before[:, None, :] - before[:, :, None]  # from each edge to each other
        above, below = self.target.rate_terms(self.bins)
        allowed = below > 0
        # A bin without a rate is not allowed. NaN in its place would slow numpy's sort.
        self.rates = np.divide(above, below, out=np.zeros(below.shape), where=allowed)
        for floor in limits.floors:
            allowed &= np.logical_not(floor.lacks(self.bins))
        self.gains = gains = np.full(allowed.shape, -np.inf)
        gains[allowed] = self.target.gain([statistic[allowed] for statistic in self.bins]) - cost
        size = self.target.size(self.bins[:, 0, -1])
        room = size // limits.least_size + 1 if limits.least_size else np.inf
        cap = int(limits.max_bins) if limits.max_bins < min(len(edges) - 1, room) else None
        self.step = 0 if cap is None else 1
        if len(shape) * (cap or 1) * gains.size > _MAX_STATES:
            raise ValueError(
                f"Optimal cannot search {cap} bins over {len(gains) - 1:,} pre-bins; "
                "lower max_bins or prebins"
            )
        self.best = np.full((len(shape), cap or 1, *gains.shape), -np.inf)
        self.best[:, 0, 0] = gains[0]

    def run(self) -> tuple[float, list[int]]:
        """Find the highest gain, and the inner boundaries that reach it."""
        layers, end = self.best.shape[1], len(self.gains) - 1
        fewer, more = slice(layers - self.step), slice(self.step, None)
        starts = (np.flatnonzero(self.gains[1:end].max(axis=1) > -np.inf) + 1).tolist()
        if self.critical is not None:
            for edge in starts:
                self._extend_by_pairs(fewer, more, edge)
        elif self.step:  # each number of bins follows from the one before, at all edges at once
            for k in range(1, layers):
                self._extend(slice(k - 1, k), slice(k, k + 1), slice(1, end))
        else:
            for edge in starts:
                self._extend(fewer, more, slice(edge, edge + 1))
        return self._trace(end)

    def _extend(self, fewer: slice, more: slice, edges: slice) -> None:
        """Add each bin that starts at one of `edges` to the best bins that it may follow."""
        reached = self.best[:, fewer, :, edges].swapaxes(2, 3)
        for stretch, sign in enumerate(self.shape):
            # A stretch goes on from itself or from the one before.
            before = reached[: stretch + 1].max(axis=0) if stretch else reached[0]
            if sign == 0:
                best = before.max(axis=2, keepdims=True)
            else:
                # Sort the bins that end or start at an edge by rate. Each may follow those before.
                order = self._orders[sign][edges] - edges.start * len(self.gains)
                flat = before.reshape(len(before), -1)
                best = np.empty_like(flat)
                best[:, order] = np.maximum.accumulate(flat.take(order, axis=1), axis=2)
                best = best.reshape(before.shape)
            self.best[stretch, more, edges] = best + self.gains[edges]

    def _extend_by_pairs(self, fewer: slice, more: slice, edge: int) -> None:
        """Do the same at one edge where neighbours must differ, so that each pair needs a test."""
        reached = np.maximum.accumulate(self.best[:, fewer, :edge, edge])
        starts = (reached[-1].max(axis=0, initial=-np.inf) > -np.inf).nonzero()[0]
        stops = (self.gains[edge] > -np.inf).nonzero()[0]
        if len(starts):
            costs = np.where(self._follows(starts, edge, stops), 0, -np.inf)
            best = (reached.take(starts, axis=2)[..., None] + costs[:, None]).max(axis=2)
            self.best[:, more, edge, stops] = best + self.gains[edge, stops]

    @cached_property
    def _orders(self) -> dict[int, Indices]:
        """For each sign, the flat places of `rates` in sorted order, row by row."""
        n, orders = len(self.rates), {}
        ahead = ~np.tri(n, dtype=bool)
        for sign in self.shape:
            keys = sign * np.where(ahead, self.rates - sign * self.target.tolerance, self.rates.T)
            orders[sign] = keys.argsort(axis=1) + np.arange(0, n * n, n)[:, None]
        return orders

    def _follows(self, starts: Indices, edge: int, stops: Indices) -> Mask:
        """Tell by stretch, start and stop if a bin after `edge` may follow one before it."""
        signs = np.array(self.shape)[:, None, None]
        ceilings = signs * self.rates[edge, stops] - self.target.tolerance
        follows: Mask = (signs * self.rates[starts, edge, None] < ceilings) | (signs == 0)
        if self.critical is not None:
            left, right = self.bins[:, :, edge].take(starts, 1), self.bins[:, edge].take(stops, 1)
            follows &= self.target.differ(left[..., None], right, self.critical)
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
            follows = self._follows(np.arange(edge), edge, np.array([end]))[stretch, :, 0]
            before = np.where(follows, self.best[: stretch + 1, layer, :edge, edge], -np.inf)
            end, (stretch, edge) = edge, divmod(int(before.argmax()), edge)
        return value, self.edges[path].tolist()


def _monotone_cuts(target: Target, before: Floats, limits: Limits, sign: int) -> Mask:
    """Mark the edges at which the best monotone bins may be cut, given the sums before each."""
    # Where every step goes one way, so does the rate from all before a cut to all after.
    after = before[:, -1:] - before
    possible = ~(sign * (target.rate(after) - target.rate(before)) < 0)
    mixed_bins = any(floor.option == "min_class_count" for floor in limits.floors)
    plain_iv = target.gain_name == "iv" and target.weighting != "sampling"
    if mixed_bins and plain_iv and limits.critical is None:
        if sign > 0:
            possible[:-1] &= ~_before_spare_goods(before, limits)
        else:
            possible[1:] &= ~_before_spare_goods(after[:, ::-1], limits)[::-1]
    possible[[0, -1]] = True
    return possible


def _before_spare_goods(before: Floats, limits: Limits) -> Mask:
    """Mark the edges before a pre-bin of goods alone, if any bin that starts there can spare it.

    With a rising bad rate, handing those goods to the safer bin raises the IV. If that breaks the
    trend, bins merge on the way at equal rates, which costs nothing. So no best cut is there.
    """
    bads = before[1]
    first_bad = bads.searchsorted(bads[:-1], "right").clip(max=len(bads) - 1)
    least_left = before[:, first_bad] - before[:, 1:]
    spare: Mask = bads[1:] == bads[:-1]
    for floor in limits.floors:
        spare &= ~floor.lacks(least_left)
    return spare
