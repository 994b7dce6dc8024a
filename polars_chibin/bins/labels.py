"""Labels, made from cuts and levels and never parsed back."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from itertools import pairwise

from polars_chibin.bins.feature import Feature
from polars_chibin.dtypes import Domain, Value

MOST_LEVELS = 20
# Text that could be taken for a label's own words or punctuation.
_AMBIGUOUS = re.compile(r'^(missing|unseen|)$|^\s|\s$|[,"]| or |^and \d')


def labels_of(feature: Feature) -> list[str]:
    """Label each bin. The labels are distinct."""
    domain = feature.domain
    if feature.groups is not None:
        slots = [_levels(domain, group) for group in feature.groups]
    else:
        ends = pairwise(["-inf", *map(domain.show, feature.cuts or ()), "inf"])
        opening, closing = "(]" if feature.right_closed else "[)"
        slots = [f"{opening}{low}, {high}{closing}" for low, high in ends]
        # An infinite end is closed just where the column's type has infinities.
        opening, closing = "[]" if domain.dtype.is_float() else "()"
        slots[0] = opening + slots[0][1:]
        slots[-1] = slots[-1][:-1] + closing
    slots += [name or _levels(domain, values) for name, values in feature.specials]
    slots += ["missing"] if feature.groups is None else ["missing", "unseen"]
    parts: list[list[str]] = [[] for _ in feature.kinds]
    for home, text in zip(feature.homes.tolist(), slots, strict=True):
        parts[home].append(text)
    labels = [" or ".join(part) for part in parts]
    taken = {label for label, kind in zip(labels, feature.kinds, strict=True) if kind != "special"}
    for index, kind in enumerate(feature.kinds):
        if kind == "special":  # a user's name for it may be anything
            while labels[index] in taken:
                labels[index] += " (special)"
            taken.add(labels[index])
    return labels


def _levels(domain: Domain, levels: Sequence[Value]) -> str:
    shown = [_quoted(domain.show(level)) for level in levels[:MOST_LEVELS]]
    if len(levels) > MOST_LEVELS:
        shown.append(f"and {len(levels) - MOST_LEVELS} more")
    return ", ".join(shown)


def _quoted(text: str) -> str:
    plain = text.isprintable() and not _AMBIGUOUS.search(text)
    return text if plain else json.dumps(text, ensure_ascii=False)
