"""Labels, made from cuts and levels and never parsed back."""

import json
import re
from collections.abc import Sequence

from polars_chibin.bins.rule import Among, Between, Condition, Rule
from polars_chibin.dtypes import Domain, Value

MOST_LEVELS = 20
# Text that could be taken for a label's own words or punctuation.
_AMBIGUOUS = re.compile(r'^(missing|unseen|)$|^\s|\s$|[,"]| or |^and \d')


def labels_of(rule: Rule) -> list[str]:
    """Label each bin. The labels are distinct."""
    labels = [" or ".join(_label(rule, each) for each in conditions) for conditions in rule.by_bin]
    taken = {label for label, kind in zip(labels, rule.kinds, strict=True) if kind != "special"}
    for index, kind in enumerate(rule.kinds):
        if kind == "special":  # a user's name for it may be anything
            while labels[index] in taken:
                labels[index] += " (special)"
            taken.add(labels[index])
    return labels


def _label(rule: Rule, condition: Condition) -> str:
    domain = rule.domain
    match condition:
        case Between(low, high):
            opening, closing = "(]" if rule.right_closed else "[)"
            # An infinite end is closed just where the column's type has infinities.
            first, last = ("[-inf", "inf]") if domain.dtype.is_float() else ("(-inf", "inf)")
            start = first if low is None else opening + domain.show(low)
            return f"{start}, {last if high is None else domain.show(high) + closing}"
        case Among(values, _, name):
            return name or _levels(domain, values)
    return condition.kind


def _levels(domain: Domain, levels: Sequence[Value]) -> str:
    shown = [_quoted(domain.show(level)) for level in levels[:MOST_LEVELS]]
    if len(levels) > MOST_LEVELS:
        shown.append(f"and {len(levels) - MOST_LEVELS} more")
    return ", ".join(shown)


def _quoted(text: str) -> str:
    plain = text.isprintable() and not _AMBIGUOUS.search(text)
    return text if plain else json.dumps(text, ensure_ascii=False)
