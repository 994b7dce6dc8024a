"""From sums of levels to pre-bins: levels are put in order, then treated as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Any

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats, Indices, Mask
from polars_chibin.dtypes import Value
from polars_chibin.dtypes.numbers import Integers
from polars_chibin.errors import ChibinError, listing, warn
from polars_chibin.methods import pooling
from polars_chibin.methods.base import GivenCuts, GivenGroups, Quantiles, Resolution, Table, pool
from polars_chibin.notes import Note
from polars_chibin.prebins.base import Prebinned, Sample
from polars_chibin.prebins.numbers.edges import Edges, edges_of
from polars_chibin.prebins.numbers.histogram import Histogram
from polars_chibin.prebins.settings import Settings, as_values
from polars_chibin.targets.base import Target

_RANKS = Integers(pl.Int64())
_NUMBER = (
    r"""^\s*(?:'|="|[A-Z]{3} )?[-+(]?\p{Sc}?\s*[-+]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?"""
    r"""\s*[%kKM\p{Sc}]?[)"]?\s*$"""
)
_AMOUNT = r"[%\p{Sc}]|\d[.,]\d"
_NOTHING = r"(?i)^\s*(na|n/a|#n/a|nan|null|none|[-.?])?\s*$"


@dataclass(frozen=True)
class _Groups(Prebinned):
    levels: Sequence[Value]
    prebins: Indices  # of each level

    def divide(self, boundaries: Sequence[int]) -> dict[str, Any]:
        bins = np.searchsorted(boundaries, self.prebins, "right")
        order = bins.argsort(kind="stable")
        levels = [self.levels[i] for i in order.tolist()]
        stops = bins[order].searchsorted(np.arange(len(boundaries) + 1 + bool(levels))).tolist()
        return {"groups": [levels[start:stop] for start, stop in pairwise(stops)]}


def prebin_levels(
    settings: Settings, stored: pl.Series, found: Floats, sample: Sample
) -> Prebinned:
    levels, sums, others = _without_specials(settings, stored, sample.arrange(found))
    resolution, ordinal, notes = settings.method.resolution, settings.ordinal, tuple[Note, ...]()
    ranked = pooled = 0
    if isinstance(resolution, GivenGroups):
        groups = [as_values(settings.domain, group) for group in resolution.groups]
        places = _places(levels, groups)
        if settings.unseen == "error":
            _require_listed(settings, levels, places, "in no group")
        others[:, -1] = sums[:, places < 0].sum(axis=1)
        _check_spelling(settings, levels, groups, places)
        levels = [level for group in groups for level in group]
        sums, prebins = _sum_by(places, sums, len(groups)), _places(levels, groups)
    else:
        apart = isinstance(resolution, Quantiles) and len(levels) <= resolution.levels_apart
        if ordinal is None:
            doubt = pooling.doubtful(sample.target, sums)
            ranks, pooled = _rank(sample.target, sums, doubt & (not apart)), int(doubt.sum())
            sums = _sum_by(ranks, sums, ranked := int(ranks.max(initial=-1)) + 1)
            notes = (
                (Note("pooled", pooled=pooled, levels=len(levels)),)
                if pooled > 1 and not apart
                else ()
            )
        else:
            levels, sums = _in_given_order(settings, levels, sums, ordinal)
            ranks = np.arange(len(levels))
        sums, prebins = _as_numbers(
            sample.target, sums, ranks, Quantiles(None) if apart else resolution
        )
    if stored.dtype == pl.String and not settings.declared:
        _check_for_numbers(settings.name, stored, pooled=pooled > 1)
    why = Note("one_prebin" if len(levels) > 1 else "one_level")
    table = Table(sample.target, sums, others, ordered=ordinal is not None)
    return _Groups(table, why, notes, (), ranked, levels, prebins)


def _without_specials(
    settings: Settings, stored: pl.Series, sums: Floats
) -> tuple[list[Value], Floats, Floats]:
    """Give the regular levels, their sums, and those of the special, missing and unseen bins."""
    levels = stored.to_list()
    if stored.dtype != pl.String:
        levels = [settings.domain.restore(level) for level in levels]
    others = np.zeros((len(sums), len(settings.specials) + 2))
    others[:, -2], sums = sums[:, 0], sums[:, 1:]
    if not settings.specials:
        return levels, sums, others
    slots = _places(levels, [special.values for special in settings.specials])
    others[:, :-2] = _sum_by(slots, sums, len(settings.specials))
    return list(compress(levels, slots < 0)), sums[:, slots < 0], others


def _in_given_order(
    settings: Settings, found: Sequence[Value], sums: Floats, order: Sequence[Value]
) -> tuple[list[Value], Floats]:
    special = {value for special in settings.specials for value in special.values}
    levels = [level for level in order if level not in special]
    places = _places(found, [[level] for level in levels])
    _require_listed(settings, found, places, "not among its ordinal levels")
    return levels, _sum_by(places, sums, len(levels))


def _rank(target: Target, sums: Floats, doubt: Mask) -> Indices:
    """Rank unordered levels. The doubtful ones are pooled, and so share a rank."""
    units = np.arange(sums.shape[1])
    if doubt.any():
        units[doubt] = doubt.argmax()
        units = np.unique(units, return_inverse=True)[1]
    pooled_sums = _sum_by(units, sums, int(units.max(initial=-1)) + 1)
    return pooling.order(target, pooled_sums).argsort()[units]


def _as_numbers(
    target: Target, sums: Floats, ranks: Indices, resolution: Resolution
) -> tuple[Floats, Indices]:
    """Pre-bin ranks, which have these sums. Give the pre-bins' sums, and each level's pre-bin."""
    sizes = target.size(sums)
    filled = np.flatnonzero(sizes)
    if isinstance(resolution, GivenCuts):  # cuts are for numbers
        resolution = Quantiles(None)
    histogram = Histogram(filled, filled, sizes[None, None, filled])
    edges = edges_of(histogram, resolution, _RANKS, right_closed=True)
    assert isinstance(edges, Edges)
    places = np.unique(edges.places)
    return pool(sums[:, filled], places)[:, : len(ranks)], filled[places].searchsorted(
        ranks, "right"
    )


def _places(levels: Sequence[Value], groups: Sequence[Sequence[Value]]) -> Indices:
    """Find each level's group, or -1."""
    places = {level: place for place, group in enumerate(groups) for level in group}
    return np.array([places.get(level, -1) for level in levels], dtype=np.intp)


def _sum_by(places: Indices, sums: Floats, size: int) -> Floats:
    return np.array([np.bincount(places + 1, each, size + 1)[1:] for each in sums], dtype=float)


def _require_listed(settings: Settings, levels: Sequence[Value], places: Indices, why: str) -> None:
    if stray := [settings.domain.public(levels[i]) for i in np.flatnonzero(places < 0)[:11]]:
        raise ChibinError(
            f"column {settings.name!r} has levels that are {why}, such as {listing(stray[:5])}; "
            "list them, or make them special"
        )


def _check_spelling(
    settings: Settings, found: Sequence[Value], groups: Sequence[Sequence[Value]], places: Indices
) -> None:
    """Warn where groups name a level that has no rows, and leave out one that has."""
    if left_over := [*compress(found, places < 0)]:
        present, public = set(found), settings.domain.public
        if absent := [level for group in groups for level in group if level not in present]:
            warn(
                f"column {settings.name!r} has no rows of {listing([*map(public, absent)], 5)}, "
                f"and no group names {listing([*map(public, left_over)], 5)}, whose rows go to the "
                "unseen bin; check the spelling"
            )


def _check_for_numbers(name: str, levels: pl.Series, *, pooled: bool) -> None:
    # A few hundred levels, spread evenly, tell as much as all of them.
    probe = levels.gather_every(len(levels) // 500 + 1) if len(levels) > 500 else levels
    digits = sum(map(str.isdigit, "".join(probe)))  # the pattern is slow to compile
    if digits < 3 or (numbers := int(probe.str.contains(_NUMBER).sum())) < 3:
        return
    if numbers >= 0.9 * (len(probe) - int(probe.str.contains(_NOTHING).sum())):
        examples = probe.filter(probe.str.contains(_NUMBER))
        message = (
            f"column {name!r} is text, but nearly all of its {len(levels):,} levels are numbers, "
            f"such as {listing(examples.head(3).to_list())}; convert it to numbers, or name it as "
            "categorical if they are codes"
        )
        # Pooling would throw away the signal of an amount. Bare digits are as often an ID.
        if pooled and examples.str.contains(_AMOUNT).sum() > len(examples) / 2:
            raise ChibinError(message, option="categorical")
        warn(message, option="categorical")
