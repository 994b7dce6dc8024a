"""From a table that has been cut down to a feature of the card, with its policies applied."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polars_chibin.arrays import Floats, Indices, Mask
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.rule import Grid
from polars_chibin.fitting.crossing import with_riskiest_missing
from polars_chibin.methods.base import FREE_SEARCH, NO_SPLIT
from polars_chibin.scorecard.joint import prebins
from polars_chibin.scorecard.joint.steps import Steps
from polars_chibin.scorecard.scaling import Scale


class Effects(NamedTuple):
    """A feature, and what each bin adds to the log odds of bad."""

    feature: Feature
    effects: Floats


def of_steps(fine: Feature, steps: Steps, scale: Scale) -> Effects:
    """Make the feature. `fine` has a condition for each entry of the table."""
    sizes, rule = prebins.sizes_of(fine), fine.rule
    shared = len(sizes) if isinstance(rule, Grid) else rule.regular
    if isinstance(rule, Grid):
        steps = _with_neutral_bin(steps, sizes, on_thin_lines(fine, rule))
    bins, effects = _distinct(steps, sizes, shared, math.log(2) / scale.pdo / 10**scale.decimals)
    entries, cuts = int(np.count_nonzero(sizes[:shared])), int(bins[:shared].max(initial=0))
    search = (
        min(entries - 1 - cuts, FREE_SEARCH * cuts if rule.ordered else math.inf) if cuts else 0
    )
    if isinstance(rule, Grid):
        feature, effects = _in_bins(replace(fine, search=max(search, 0)), rule, bins, effects)
    else:
        notes = (*fine.notes, *[NO_SPLIT] * (shared > 1 and not cuts))
        feature = replace(prebins.joined(fine, bins), search=max(search, 0), notes=notes)
    return _with_policies(feature, effects)


def with_riskiest(table: Effects) -> Effects:
    """Give missing and unseen values the highest effect, where their column asks for that."""
    feature, effects = table
    if isinstance(rule := feature.rule, Grid):
        bins = with_riskiest_missing(rule, np.array(rule.bins))
        feature, effects = _in_bins(feature, rule, bins, effects)
    if regular := feature.rule.regular:
        effects = np.where(feature.takes_riskiest, effects[:regular].max(), effects)
    return Effects(feature, effects)


def _in_bins(feature: Feature, grid: Grid, bins: Indices, effects: Floats) -> Effects:
    """Put each cell in one of `bins`, which have these effects."""
    grid = grid.leading_to(bins.tolist())
    firsts = np.unique(grid.bins, return_index=True)[1]
    return Effects(replace(feature, rule=grid), effects[bins[firsts]])


def on_thin_lines(fine: Feature, grid: Grid) -> Mask:
    """Find the cells of the special and missing values whose rows say too little."""
    sums, thin = fine.sums.reshape(-1, *grid.shape), []
    for axis, lines in zip(grid.axes, (sums.sum(axis=2), sums.sum(axis=1)), strict=True):
        thin.append(fine.target.doubtful(lines) & np.isin(axis.kinds, ["special", "missing"]))
    return np.logical_or.outer(*thin).ravel()


def _with_neutral_bin(steps: Steps, sizes: Floats, neutral: Mask) -> Steps:
    """Give some cells the mean effect. The nearest bin may be the best or the worst."""
    own = steps.effects[steps.bins]
    effects, bins = np.unique(
        np.where(neutral, sizes @ own / sizes.sum(), own), return_inverse=True
    )
    return Steps(bins, effects)


def _distinct(steps: Steps, sizes: Floats, shared: int, unit: float) -> Steps:
    """Join neighbours among the bins of the first `shared` entries, if under a point apart."""
    bins, effects = steps
    while (
        len(gaps := abs(np.diff(effects[: bins[:shared].max(initial=0) + 1]))) and gaps.min() < unit
    ):
        weights, numbers = np.bincount(bins, sizes) + 1e-300, np.arange(len(effects))
        numbers -= numbers > gaps.argmin()
        bins, effects = (
            numbers[bins],
            np.bincount(numbers, weights * effects) / np.bincount(numbers, weights),
        )
    return Steps(bins, effects)


def _with_policies(feature: Feature, effects: Floats) -> Effects:
    """Make the mean effect 0, give that to thin bins, and join missing values to the nearest."""
    rule, target, sums = feature.rule, feature.target, feature.bin_sums
    sizes, regular = target.size(sums), feature.rule.regular
    doubtful = target.doubtful(sums) & (np.arange(len(effects)) >= regular)
    trusted = sizes * ~doubtful
    effects = np.where(doubtful, 0, effects - trusted @ effects / (trusted.sum() or 1)).round(9)
    if regular and rule.missing == "nearest" and not doubtful[index := rule.kinds.index("missing")]:
        nearest = int(abs(effects[:regular] - effects[index]).argmin())
        rule = rule.leading_to(nearest if each == index else each for each in rule.bins)
        feature, effects = replace(feature, rule=rule), np.delete(effects, index)
    return Effects(feature, effects)
