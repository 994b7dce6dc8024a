"""Changes to fitted bins that need no rows."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.errors import listing


def merge(feature: Feature, indices: Sequence[int]) -> Feature:
    """Join bins, from the stored sums."""
    rule, chosen = feature.rule, sorted(set(map(operator.index, indices)))
    if len(chosen) < 2 or chosen[0] < 0 or chosen[-1] >= len(rule.kinds):
        raise ValueError(
            f"merge takes two or more indices from 0 to {len(rule.kinds) - 1}, got {indices}"
        )
    first, *gone = [index for index in chosen if index < rule.regular] or [-1]
    if first < 0 or rule.kinds[chosen[-1]] == "unseen":
        raise ValueError("a merge needs a regular bin, and cannot take the unseen one")

    # The regular bins' conditions become one. The others keep theirs, and lead to its bin.
    conditions: list[Any] = list(rule.conditions)
    sums, labels = feature.sums.copy(), labels_of(rule)
    for index in gone:
        conditions[first] = conditions[first].join(conditions[index])
        sums[:, first] += sums[:, index]
    kept = [place for place in range(len(conditions)) if place not in gone]
    merged = replace(
        rule,
        conditions=tuple(conditions[place] for place in kept),
        ordered=rule.ordered and max([first, *gone]) == first + len(gone),
    ).leading_to(first if rule.bins[place] in chosen else rule.bins[place] for place in kept)
    note = f"merged by hand: {listing([labels[index] for index in chosen])}"
    return replace(feature, rule=merged, sums=np.take(sums, kept, 1), notes=(*feature.notes, note))
