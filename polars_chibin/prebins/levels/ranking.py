"""From counts of levels to pre-bins: levels are put in order, then treated as numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats, Indices
from polars_chibin.dtypes import Value
from polars_chibin.dtypes.numbers import Integers
from polars_chibin.errors import ChibinError, listing, warn
from polars_chibin.methods import pooling
from polars_chibin.methods.base import GivenCuts, GivenGroups, Quantiles, pool
from polars_chibin.prebins.base import Prebinned, Sample
from polars_chibin.prebins.levels.counting import Levels
from polars_chibin.prebins.numbers.edges import Edges, edges_of
from polars_chibin.prebins.numbers.histogram import Histogram
from polars_chibin.prebins.settings import Settings, held

_RANKS = Integers(pl.Int64())
_NUMBER = (
    r"""^\s*(?:'|="|[A-Z]{3} )?[-+(]?\p{Sc}?\s*[-+]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?"""
    r"""\s*[%kKM\p{Sc}]?[)"]?\s*$"""
)
_NOTHING = r"(?i)^\s*(na|n/a|#n/a|nan|null|none|[-.?])?\s*$"


@dataclass(frozen=True)
class _Groups(Prebinned):
    settings: Settings
    counts: Floats
    aside: Floats
    levels: Sequence[Value]
    homes: Indices  # each level's pre-bin
    pooled: int = 0

    def rule(self, boundaries: Sequence[int]) -> dict[str, Any]:
        bins = np.searchsorted(boundaries, self.homes, "right")
        order = bins.argsort(kind="stable")
        levels = [self.levels[i] for i in order.tolist()]
        stops = bins[order].searchsorted(np.arange(len(boundaries) + 1 + bool(levels))).tolist()
        return {"groups": tuple(tuple(levels[start:stop]) for start, stop in pairwise(stops))}

    @property
    def why_one_bin(self) -> str:
        return "all its levels fall in one pre-bin" if len(self.levels) > 1 else "it has one level"

    @property
    def notes(self) -> tuple[str, ...]:
        if self.pooled < 2:
            return ()
        return (
            f"pooled {self.pooled:,} of {len(self.levels):,} levels, whose rows cannot show "
            "that they differ",
        )


class _Regular(NamedTuple):
    """The levels that are not special, and the counts of the other bins."""

    levels: list[Value]
    counts: Floats
    rows: Floats
    aside: Floats


def prebin_levels(settings: Settings, found: Levels, sample: Sample) -> Prebinned:
    if found.stored.dtype == pl.String and not settings.declared:
        _check_for_numbers(settings.name, found.stored)
    regular, resolution = _set_aside(settings, found, sample), settings.method.resolution
    if isinstance(resolution, GivenGroups):
        return _as_given(settings, regular, resolution)
    if settings.ordinal is not None:
        levels, counts = _in_given_order(settings, regular, settings.ordinal)
        ranks, pooled = np.arange(len(levels)), 0
    else:
        levels, (ranks, pooled) = regular.levels, _rank(regular, sample)
        counts = _sum_by(ranks, regular.counts, int(ranks.max(initial=-1)) + 1)

    filled = np.flatnonzero(counts.any(axis=1))
    histogram = Histogram(filled, filled, counts[filled])
    if isinstance(resolution, GivenCuts):  # cuts are for numbers
        resolution = Quantiles(None)
    edges = edges_of(histogram, resolution, _RANKS, right_closed=True)
    assert isinstance(edges, Edges)
    places = np.unique(edges.places)
    prebins = pool(histogram.counts, places)[: len(levels)]
    homes = filled[places].searchsorted(ranks, "right")
    return _Groups(settings, prebins, regular.aside, levels, homes, pooled)


def _set_aside(settings: Settings, found: Levels, sample: Sample) -> _Regular:
    levels, counts = found.stored.to_list(), found.counts
    if found.stored.dtype != pl.String:
        levels = [settings.domain.restore(level) for level in levels]
    rows = np.maximum(counts, found.rows) if sample.tallied else found.rows
    aside = np.zeros((len(settings.specials) + 2, counts.shape[1]))
    aside[-2] = found.missing
    if not settings.specials:
        return _Regular(levels, counts, rows, aside)
    slots = _places(levels, [special.values for special in settings.specials])
    aside[:-2] = _sum_by(slots, counts, len(settings.specials))
    return _Regular(list(compress(levels, slots < 0)), counts[slots < 0], rows[slots < 0], aside)


def _as_given(settings: Settings, regular: _Regular, given: GivenGroups) -> Prebinned:
    groups = [held(settings.domain, group) for group in given.groups]
    homes = _places(regular.levels, groups)
    if settings.unseen == "error":
        _require_listed(settings, regular.levels, homes, "in no group")
    aside = np.vstack([regular.aside[:-1], regular.counts[homes < 0].sum(axis=0)])
    levels = [level for group in groups for level in group]
    counts = _sum_by(homes, regular.counts, len(groups))
    return _Groups(settings, counts, aside, levels, _places(levels, groups))


def _in_given_order(
    settings: Settings, regular: _Regular, order: Sequence[Value]
) -> tuple[list[Value], Floats]:
    special = {value for special in settings.specials for value in special.values}
    levels = [level for level in order if level not in special]
    places = _places(regular.levels, [[level] for level in levels])
    _require_listed(settings, regular.levels, places, "not among its ordinal levels")
    return levels, _sum_by(places, regular.counts, len(levels))


def _rank(regular: _Regular, sample: Sample) -> tuple[Indices, int]:
    """Rank unordered levels, and count those that are pooled and so share a rank."""
    units, pooled = np.arange(len(regular.levels)), 0
    if regular.counts.shape[1] > 1 and (doubt := pooling.doubtful(regular.rows)).any():
        pooled, units[doubt] = int(doubt.sum()), doubt.argmax()
        units = np.unique(units, return_inverse=True)[1]
    counts = _sum_by(units, regular.counts, int(units.max(initial=-1)) + 1)
    return pooling.order(sample.whole(counts)[0]).argsort()[units], pooled


def _places(levels: Sequence[Value], groups: Sequence[Sequence[Value]]) -> Indices:
    """Find each level's group, or -1."""
    places = {level: place for place, group in enumerate(groups) for level in group}
    return np.array([places.get(level, -1) for level in levels], dtype=np.intp)


def _sum_by(places: Indices, counts: Floats, size: int) -> Floats:
    sums = [np.bincount(places + 1, column, size + 1)[1:] for column in counts.T]
    return np.column_stack(sums).astype(np.float64)


def _require_listed(settings: Settings, levels: Sequence[Value], places: Indices, why: str) -> None:
    if stray := [settings.domain.public(levels[i]) for i in np.flatnonzero(places < 0)[:11]]:
        raise ChibinError(
            f"column {settings.name!r} has levels that are {why}, such as {listing(stray[:5])}; "
            "list them, or make them special"
        )


def _check_for_numbers(name: str, levels: pl.Series) -> None:
    # A few hundred levels, spread evenly, tell as much as all of them.
    probe = levels.gather_every(len(levels) // 500 + 1) if len(levels) > 500 else levels
    if len(probe) < 3 or (numbers := int(probe.str.contains(_NUMBER).sum())) < 3:
        return
    if numbers >= 0.9 * (len(probe) - int(probe.str.contains(_NOTHING).sum())):
        warn(
            f"column {name!r} is text, but nearly all of its {len(levels):,} levels are numbers, "
            f"such as {listing(probe.filter(probe.str.contains(_NUMBER)).head(3).to_list())}; "
            "convert it to numbers, or name it as categorical if they are codes"
        )
