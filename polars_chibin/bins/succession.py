"""What new bins take over from those that they replace: joins, overrides and saved scores."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import compress
from typing import Any

import numpy as np

from polars_chibin.arrays import Floats
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.bins.rule import Among, AnyRule, Between, Grid, IsUnseen, Rule
from polars_chibin.errors import ChibinError, listing, warn
from polars_chibin.methods.base import FREE_SEARCH

_NOTES_OF_THE_ROWS = {"pooled", "text", "no_regular_values"}
_INFINITY = Decimal("inf")

# The index that each regular bin has now, if its cuts or levels moved but it is the same bin.
Moved = Mapping[int, int]


def by_hand(old: Feature, new: Feature, looks: float, moved: Moved | None = None) -> Feature:
    """Finish an edit whose choice was worth `looks` degrees of freedom."""
    same_cuts = _regular(old.rule) == _regular(new.rule)
    notes = [
        note
        for note in old.notes
        if same_cuts or (note.code in _NOTES_OF_THE_ROWS and old.rule.regular > 1)
    ]
    new = replace(
        with_overrides(old, new, moved),
        search=_search(old, new.rule, looks),
        notes=tuple(notes),
        history=old.history,
    )
    return with_saved_scores(old, new) if same_rows(old, new) else new


def _search(old: Feature, rule: AnyRule, looks: float) -> float:
    """Add to the search, but no more than a search for all of the bins would have cost."""
    search = old.search + looks
    if isinstance(rule, Grid):
        return search
    if rule.ordered:
        search = min(search, max(old.search, FREE_SEARCH * (rule.regular - 1)))
    if rule.categorical:
        search = min(search, sum(map(len, rule.groups)) - rule.regular)
    return float(search)


def same_rows(old: Feature, new: Feature) -> bool:
    """Tell whether two features agree on their totals, and on each condition that both have."""
    target = old.target
    if (type(target), target.classes) != (type(new.target), new.target.classes):
        return False

    def figures(feature: Feature) -> dict[Hashable, Floats]:
        sums = np.column_stack([feature.sums, feature.target.totals])
        scores = [feature.target.scores(sums)] if target.score_name == "mean" else []
        keys = [*map(_key, feature.rule.conditions), "all"]
        return dict(zip(keys, np.vstack([sums[: len(target.classes)], *scores]).T, strict=True))

    then, now = figures(old), figures(new)
    both = np.array([(then[key], now[key]) for key in {*_shared(old, new), "all"}])
    tolerance = target.tolerance if target.score_name == "mean" else 0
    return bool(np.allclose(both[:, 0], both[:, 1], rtol=1e-9, atol=tolerance))


def with_joins(old: Feature, new: Feature, moved: Moved | None, *, missing: bool) -> Feature:
    """Join special values, and the `missing` ones, as they were. In `new`, none is joined yet."""
    before, rule = old.rule, new.rule
    assert isinstance(before, Rule)
    assert isinstance(rule, Rule)
    places = {_key(condition): place for place, condition in enumerate(rule.conditions)}
    bins, lost = list(rule.bins), []
    for index, conditions in enumerate(before.by_bin):
        kept = [each for each in conditions if missing or each.kind != "missing"]
        if len(kept) < 2:
            continue
        others = [_key(each) for each in kept if each.kind != "regular"]
        joined = [places[key] for key in others if key in places]
        heirs = joined[:1]
        if index < before.regular:
            heirs = [moved[index]] if moved and index in moved else _heirs(kept[0], rule)
        if not heirs or len(joined) < len(others):
            lost.append(labels_of(before)[index])
        if heirs and joined:
            heir = _likeliest(new, joined, heirs)
            bins = [heir if place in joined else own for place, own in enumerate(bins)]
    if lost:
        warn(f"feature {old.name!r}: dropped merges whose bins no longer exist: {listing(lost)}")
    return new.changed(rule=rule.leading_to(bins))


def _heirs(condition: Any, rule: Rule) -> list[int]:
    """Find the regular bins that may stand for an old one.

    They have half of its levels or more; or all of its interval, or else one of its ends.
    """
    if isinstance(condition, Among) != rule.categorical:
        return []
    if isinstance(condition, Among):
        levels = set(condition.values)
        return [i for i, each in enumerate(rule.groups) if 2 * len(levels & {*each}) >= len(levels)]
    low, high = _ends(condition)
    ends = [_ends(each) for each, _ in rule.of_kind("regular")]
    around = [index for index, (start, stop) in enumerate(ends) if start <= low and high <= stop]
    return around or [i for i, (start, stop) in enumerate(ends) if start == low or stop == high]


def _ends(interval: Between) -> tuple[Decimal, Decimal]:
    low, high = interval.low, interval.high
    return -_INFINITY if low is None else low, _INFINITY if high is None else high


def _likeliest(feature: Feature, joined: list[int], heirs: list[int]) -> int:
    """Pick the heir nearest in rate, or the largest if the joined rows say too little."""
    target, sums = feature.target, feature.sums[:, joined].sum(axis=1, keepdims=True)
    sizes = target.size(feature.sums[:, heirs])
    if len(heirs) == 1 or not (sizes.any() and target.supervised) or target.doubtful(sums)[0]:
        return heirs[int(sizes.argmax())]
    return feature.nearest(sums, heirs)


def with_overrides(old: Feature, new: Feature, moved: Moved | None = None) -> Feature:
    """Keep each override whose bin is still there. What is merged into a regular bin may differ."""
    if not old.overrides:
        return new
    indices = {key: index for index, key in enumerate(_identities(new.rule))}
    identities, overrides, lost = _identities(old.rule), {}, []
    for place, score in old.overrides.items():
        index = old.rule.bins[place]
        heir = (moved or {}).get(index, indices.get(identities[index]))
        if heir is None:
            lost.append(labels_of(old.rule)[index])
        else:
            overrides[new.rule.bins.index(heir)] = score
    if lost:
        warn(f"feature {old.name!r}: dropped overrides whose bins no longer exist: {listing(lost)}")
    return new.changed(overrides=overrides)


def with_saved_scores(old: Feature, new: Feature) -> Feature:
    """Let the bins that an edit leaves alone score what their file said."""
    if old.saved_scores is None:
        return new
    saved = dict(zip(map(_keys, old.rule.by_bin), old.saved_scores.tolist(), strict=True))
    shared, bins = _shared(old, new), map(_keys, new.rule.by_bin)
    scores = np.array([saved.get(keys, np.nan) if keys <= shared else np.nan for keys in bins])
    return replace(new, saved_scores=np.where(new.takes_riskiest, np.nan, scores))


def require_rows(old: Feature, new: Feature) -> None:
    """Refuse a recount in which a bin that had a score of its own has no rows."""
    if not (old.target.score_name and new.target.score_name):
        return
    mattered = ~old.neutral[list(old.rule.bins)] & (old.target.size(old.sums) > 0)
    keys = {*map(_key, compress(old.rule.conditions, mattered))} & _shared(old, new)
    had = [not keys.isdisjoint(_keys(conditions)) for conditions in new.rule.by_bin]
    if emptied := [*compress(labels_of(new.rule), had & (new.target.size(new.bin_sums) == 0))]:
        raise ChibinError(
            f"feature {old.name!r}: these bins have no rows now, so they would lose their "
            f"scores: {listing(emptied)}; merge them, or give a method to fit the feature anew"
        )


def _shared(old: Feature, new: Feature) -> set[Hashable]:
    """Find the conditions that two features both have. What is unseen depends on the others."""
    shared = {*_keys(old.rule.conditions) & _keys(new.rule.conditions)}
    then, now = ([axis.listed.keys() for axis in each.rule.axes] for each in (old, new))
    return shared if then == now else shared - {IsUnseen()}


def _identities(rule: AnyRule) -> list[Hashable]:
    regular = _regular(rule)
    return [*regular, *map(_keys, rule.by_bin[len(regular) :])]


def _regular(rule: AnyRule) -> list[Hashable]:
    return [
        _keys([each for each in conditions if each.kind == "regular"])
        for conditions in rule.by_bin[: rule.regular]
    ]


def _keys(conditions: Sequence[Any]) -> frozenset[Hashable]:
    return frozenset(map(_key, conditions))


def _key(condition: Any) -> Hashable:
    """Identify a condition, whatever its name and the order of its values."""
    if isinstance(condition, Among):
        return condition.kind, frozenset(condition.values)
    return condition  # type: ignore[no-any-return]
