"""The edits that need no rows, and the record of all edits."""

import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.bins.feature import Action, Edit, Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.bins.rule import Among, Grid, Rule
from polars_chibin.bins.succession import by_hand, with_saved_scores
from polars_chibin.errors import ChibinError, listing
from polars_chibin.prebins.settings import naming_column


def merge(feature: Feature, indices: Sequence[int], reason: str | None) -> Feature:
    """Join bins, from the stored sums."""
    rule, chosen = feature.rule, sorted(set(map(operator.index, indices)))
    if len(chosen) < 2 or chosen[0] < 0 or chosen[-1] >= len(rule.kinds):
        raise ChibinError(
            f"merge takes two or more indices from 0 to {len(rule.kinds) - 1}, got {indices}"
        )
    if rule.kinds[chosen[-1]] == "unseen":
        raise ChibinError("a merge cannot take the unseen bin")
    bins = [chosen[0] if index in chosen else index for index in rule.bins]
    if isinstance(rule, Grid):
        merged = feature.changed(rule=rule.leading_to(bins))
    else:
        with naming_column(rule.column):
            merged = _with_conditions_joined(feature, rule, chosen, bins)
    labels = labels_of(rule)
    merged = by_hand(feature, merged, looks=len(chosen) - 1)
    return recorded(
        feature, merged, "merge", f"joined {listing([labels[i] for i in chosen])}", reason
    )


def _with_conditions_joined(
    feature: Feature, rule: Rule, chosen: list[int], bins: list[int]
) -> Feature:
    """Make the regular bins' conditions one. The others keep theirs, and lead to its bin."""
    first, gone = chosen[0], [index for index in chosen[1:] if index < rule.regular]
    conditions: list[Any] = list(rule.conditions)
    for index in gone:
        conditions[first] = conditions[first].join(conditions[index])
    if gone and rule.order:
        conditions[first] = Among(rule.in_order(conditions[first].values))
    kept = [place for place in range(len(conditions)) if place not in gone]
    merged = replace(
        rule,
        conditions=tuple(conditions[place] for place in kept),
        # A missing bin that is placed by hand no longer follows its policy.
        missing="separate" if "missing" in map(rule.kinds.__getitem__, chosen) else rule.missing,
    ).leading_to(bins[place] for place in kept)

    def added(sums: Floats) -> Floats:
        result = sums.take(kept, axis=-1)
        result[..., first] += sums[..., gone].sum(axis=-1)
        return result

    return feature.changed(
        rule=merged,
        sums=added(feature.sums),
        unlabelled=None if feature.unlabelled is None else added(feature.unlabelled),
    )


def separate(feature: Feature, index: int, reason: str | None) -> Feature:
    """Give the special and missing values that share a bin their own bins again."""
    rule, index = single_rule(feature, "separate"), bin_index(feature, index)
    label, (_, *joined) = labels_of(rule)[index], rule.by_bin[index]
    if not joined:
        raise ChibinError(f"no special or missing value was merged into {label!r}")
    if rule.missing == "nearest" and joined[-1].kind == "missing":
        rule = replace(rule, missing="separate")
    pairs = enumerate(zip(rule.conditions, rule.bins, strict=True))
    bins = (-1 - place if condition in joined else own for place, (condition, own) in pairs)
    apart = by_hand(feature, feature.changed(rule=rule.leading_to(bins)), looks=0)
    return recorded(feature, apart, "separate", f"took {label!r} apart", reason)


def override(feature: Feature, index: int, given: dict[str, Any], reason: str | None) -> Feature:
    """Set what a bin scores. `given` has its `woe` or `mean`, which is None to undo that."""
    index, before, name = bin_index(feature, index), feature.scores, feature.target.score_name
    if [*given] != [name]:
        raise TypeError(f"the bins of {feature.name!r} score their {name}; give {name}= alone")
    (score,), place, label = (
        given.values(),
        feature.rule.bins.index(index),
        labels_of(feature.rule)[index],
    )
    overrides = {key: value for key, value in feature.overrides.items() if key != place}
    if score is None and place not in feature.overrides:
        raise ChibinError(f"{label!r} has no override to undo")
    if score is not None:
        overrides[place] = checked_score(feature, score)
    new = with_saved_scores(feature, feature.changed(overrides=overrides))
    verb, noun = "restored" if score is None else "set", "WOE" if name == "woe" else name
    detail = f"{verb} the {noun} of {label!r} from {before[index]:z.6g} to {new.scores[index]:z.6g}"
    return recorded(feature, new, "override", detail, reason)


def checked_score(feature: Feature, score: Any) -> float:
    name = feature.target.score_name
    if isinstance(score, bool) or not isinstance(score, Real) or not -1e100 < float(score) < 1e100:
        raise ChibinError(f"{name} must be a finite number, got {score!r}")
    if score < 0 and feature.target.noun == "a frequency":
        raise ChibinError(f"a frequency cannot be negative, got {score!r}")
    return float(score)


def bin_index(feature: Feature, given: int) -> int:
    bins = len(feature.rule.kinds)
    if isinstance(given, bool) or not 0 <= operator.index(given) < bins:
        raise ChibinError(f"the bins of {feature.name!r} are 0 to {bins - 1}, got {given!r}")
    return int(given)


def single_rule(feature: Feature, action: Action) -> Rule:
    if isinstance(feature.rule, Grid):
        raise ChibinError(
            f"feature {feature.name!r} is crossed, so it takes merge, override and a refresh, but "
            f"not this {action}; edit its two features, and cross them again"
        )
    return feature.rule


def recorded(
    old: Feature, new: Feature, action: Action, detail: str, reason: str | None
) -> Feature:
    """Add an edit to the record."""
    gains = [each.gain if each.target.gain_name else math.nan for each in (old, new)]
    before, after = (gain if math.isfinite(gain) else None for gain in gains)
    edit = Edit(action, detail, None, before, after)
    return with_reason(replace(new, edits=(*old.edits, edit)), reason)


def with_reason(feature: Feature, reason: str | None) -> Feature:
    """Give the last edit its reason."""
    if not isinstance(reason, str | None):
        raise TypeError(f"reason must be text, got {reason!r}")
    (reason or "").encode()  # half of a character could not be saved
    *earlier, last = feature.edits
    return replace(feature, edits=(*earlier, last._replace(reason=reason)))


def table(features: Iterable[Feature]) -> pl.DataFrame:
    """List each feature's edits in turn, with the IV or the share explained around each."""
    features, rows = list(features), []
    for feature in features:
        gain = feature.target.gain_name or "iv"
        names = ("feature", "action", "detail", "reason", f"{gain}_before", f"{gain}_after")
        rows += [dict(zip(names, (feature.name, *edit), strict=True)) for edit in feature.edits]
    gains = sorted({each.target.gain_name or "iv" for each in features} or {"iv"}, reverse=True)
    schema: dict[str, Any] = dict.fromkeys(("feature", "action", "detail", "reason"), pl.String)
    schema |= {f"{gain}_{when}": pl.Float64 for gain in gains for when in ("before", "after")}
    return pl.DataFrame(rows, schema=schema)
