"""Labels, made from cuts and levels and never parsed back."""

import json
import re
from collections.abc import Sequence
from itertools import groupby

from polars_chibin.bins.rule import Among, AnyRule, Between, Cell, Condition, Grid, Rule
from polars_chibin.dtypes import Domain, Value

MOST_LEVELS = 20
# Text that could be taken for a label's own words or punctuation.
_AMBIGUOUS = re.compile(r'^(missing|unseen|)$|^\s|\s$|[,"]| or |^and \d')


def labels_of(rule: AnyRule) -> list[str]:
    """Label each bin. The labels are distinct."""
    if isinstance(rule, Grid):
        return [_cells(rule, cells) for cells in rule.by_bin]
    labels = [" or ".join(_label(rule, each) for each in conditions) for conditions in rule.by_bin]
    taken = {label for label, kind in zip(labels, rule.kinds, strict=True) if kind != "special"}
    for index, kind in enumerate(rule.kinds):
        if kind == "special":  # a user's name for it may be anything
            while labels[index] in taken:
                labels[index] += " (special)"
            taken.add(labels[index])
    return labels


def _cells(grid: Grid, cells: Sequence[Cell]) -> str:
    """Describe cells as blocks: rows of the grid that have the same columns go together."""
    if cells[0].kind == "unseen":
        return "unseen"
    blocks: dict[tuple[int, ...], list[int]] = {}
    for row, own in groupby(cells, key=lambda cell: cell.first):
        blocks.setdefault(tuple(cell.second for cell in own), []).append(row)
    sides = (
        (_some_bins(grid.first, rows), _some_bins(grid.second, columns))
        for columns, rows in blocks.items()
    )
    return "; ".join(" & ".join(filter(None, each)) or "all" for each in sides)


def _some_bins(rule: Rule, indices: Sequence[int]) -> str:
    """Name a column and some of its bins, with neighbouring intervals as one. All need no words."""
    if len(indices) == len(rule.kinds) - rule.categorical:
        return ""
    joined: list[Condition] = []
    labels = labels_of(rule)
    for condition, index in zip(rule.conditions, rule.bins, strict=True):
        if index not in indices:
            continue
        last = joined[-1] if joined else None
        if (
            isinstance(last, Between)
            and isinstance(condition, Between)
            and last.high == condition.low
        ):
            joined[-1] = last.join(condition)
        elif rule.kinds[index] == "special":  # its label is known to be distinct
            joined += [Among((), name=labels[index])] * (condition is rule.by_bin[index][0])
        else:
            joined.append(condition)
    return f"{rule.column} {' or '.join(_label(rule, each) for each in joined)}"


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
