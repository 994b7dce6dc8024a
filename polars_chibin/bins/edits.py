"""Changes to fitted bins that need no rows."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from polars_chibin.arrays import Floats
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.bins.rule import Grid
from polars_chibin.notes import Note


def merge(feature: Feature, indices: Sequence[int]) -> Feature:
    """Join bins, from the stored sums."""
    rule, chosen = feature.rule, sorted(set(map(operator.index, indices)))
    if len(chosen) < 2 or chosen[0] < 0 or chosen[-1] >= len(rule.kinds):
        raise ValueError(
            f"merge takes two or more indices from 0 to {len(rule.kinds) - 1}, got {indices}"
        )
    if isinstance(rule, Grid):
        if chosen[-1] >= rule.regular:
            raise ValueError("a merge cannot take the unseen bin")
        joined = rule.leading_to(chosen[0] if index in chosen else index for index in rule.bins)
        note = Note("merged", bins=[labels_of(rule)[index] for index in chosen])
        return feature.changed(rule=joined, notes=(*feature.notes, note))
    first, *gone = [index for index in chosen if index < rule.regular] or [-1]
    if first < 0 or rule.kinds[chosen[-1]] == "unseen":
        raise ValueError("a merge needs a regular bin, and cannot take the unseen one")

    # The regular bins' conditions become one. The others keep theirs, and lead to its bin.
    conditions: list[Any] = list(rule.conditions)
    for index in gone:
        conditions[first] = conditions[first].join(conditions[index])
    kept = [place for place in range(len(conditions)) if place not in gone]
    merged = replace(
        rule,
        conditions=tuple(conditions[place] for place in kept),
        # A missing bin that is placed by hand no longer follows its policy.
        missing="separate" if "missing" in map(rule.kinds.__getitem__, chosen) else rule.missing,
    ).leading_to(first if rule.bins[place] in chosen else rule.bins[place] for place in kept)

    def added(sums: Floats) -> Floats:
        result = sums.take(kept, axis=-1)
        result[..., first] += sums[..., gone].sum(axis=-1)
        return result

    labels = labels_of(rule)
    return feature.changed(
        rule=merged,
        sums=added(feature.sums),
        unlabelled=None if feature.unlabelled is None else added(feature.unlabelled),
        notes=(*feature.notes, Note("merged", bins=[labels[index] for index in chosen])),
    )
