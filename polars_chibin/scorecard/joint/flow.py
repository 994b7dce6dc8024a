"""The flow from rows to a joint card: pre-bin, fit, prune, add pairs, cut down, and scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from polars_chibin.arrays import Floats, Indices, sum_by, sums_by_code
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.rule import Grid
from polars_chibin.errors import ChibinError, require_names
from polars_chibin.fitting.flow import fit_columns, settings_of
from polars_chibin.fitting.options import Columns, Options
from polars_chibin.methods import checks
from polars_chibin.methods.base import Table
from polars_chibin.methods.chimerge import ChiMerge
from polars_chibin.methods.description import Description
from polars_chibin.methods.limits import Trend
from polars_chibin.methods.trend import shown_trend
from polars_chibin.notes import THIN_ROWS
from polars_chibin.scan.labels import Label
from polars_chibin.scan.source import Source
from polars_chibin.scorecard.joint import pairs, prebins, tables
from polars_chibin.scorecard.joint.model import Axis, Layout, Model, residuals
from polars_chibin.scorecard.joint.steps import Shape, cut_down
from polars_chibin.scorecard.joint.tables import Effects
from polars_chibin.scorecard.points import Points
from polars_chibin.scorecard.records import Verdict
from polars_chibin.scorecard.rows import BinnedRows, Loans
from polars_chibin.scorecard.scaling import Scale
from polars_chibin.scorecard.training import Trained, nothing_to_select, record
from polars_chibin.validation.samples import unlabelled_rows

_SIDE_BINS, _SIDE_LEVELS = 10, 12  # a side of a pair's table has deciles, or fits the months
_FLAT = (
    "all its bins would have the same points; a cut needs "
    f"{THIN_ROWS} rows on each side, a point between them, and to follow any trend"
)
_PAIR_ALPHA = 0.05  # the chance that any pair of noise is tried


@dataclass(frozen=True)
class Wishes:
    """The limits of a joint card."""

    max_bins: int
    pairs: int
    trend: Trend | Mapping[str, Trend | None] | None

    def __post_init__(self) -> None:
        checks.whole_number(self, "max_bins", 3 if self.pairs else 2, 100)
        checks.whole_number(self, "pairs", 0)
        for trend in self.trend.values() if isinstance(self.trend, Mapping) else [self.trend]:
            ChiMerge(trend=trend)

    def trend_of(self, feature: Feature) -> Trend | None:
        by_name = isinstance(self.trend, Mapping)
        trend = self.trend.get(feature.name) if isinstance(self.trend, Mapping) else self.trend
        if trend and by_name and not feature.rule.ordered:
            raise ChibinError(
                f"column {feature.name!r} has no order for a trend; name it as ordinal"
            )
        if trend == "auto" and (regular := feature.rule.regular) > 1:
            table = Table(feature.target, feature.sums[:, :regular], feature.sums[:, regular:])
            trend = shown_trend(
                table, ChiMerge(self.max_bins, trend=trend).choose(table).boundaries
            )
        return trend if feature.rule.ordered and trend != "auto" else None


class _Table(NamedTuple):
    """A table of the model, as a feature with a condition for each entry."""

    feature: Feature
    trend: Trend | None = None

    def shape(self, max_bins: int) -> Shape:
        rule, rows = self.feature.rule, np.sum(self.feature.target.rows(self.feature.sums), axis=0)
        if isinstance(rule, Grid):  # a bin is kept for the cells of values too rare to learn from
            spared = bool(tables.on_thin_lines(self.feature, rule).any())
            return Shape(rows, len(rows), False, None, max_bins - spared)
        return Shape(rows, rule.regular, rule.ordered, self.trend, max_bins)


def train(
    source: Source, columns: Columns, options: Options, event: Label, wishes: Wishes, scale: Scale
) -> tuple[dict[str, Feature], Trained]:
    settings = settings_of(source, columns, options)
    require_names(
        wishes.trend if isinstance(wishes.trend, Mapping) else (), [s.name for s in settings]
    )
    counted = fit_columns(source, [replace(each, missing="separate") for each in settings], event)
    if counted[settings[0].name].target.score_name != "woe":
        raise ChibinError("a card needs a target of goods and bads")
    reasons = dict.fromkeys(counted, "it adds nothing to the other features")
    fine = []
    for each, feature in zip(settings, counted.values(), strict=True):
        if np.count_nonzero(prebins.sizes_of(feature)) < 2:
            reasons[each.name] = "it has one value, or only levels too rare to tell apart"
        else:
            fine.append(
                replace(feature, rule=replace(prebins.rule_of(feature), missing=each.missing))
            )
    if not fine:
        raise nothing_to_select(reasons)

    trends, bad = [*map(wishes.trend_of, fine)], 1 if event is None else event
    full = prebins.additive_model(fine, BinnedRows.read([f.rule for f in fine], source, bad)[0])
    model, kept = full.pruned(range(len(fine)))
    own = [_Table(prebins.joined(fine[i], full.layouts[i].axes[0].bins), trends[i]) for i in kept]
    if wishes.pairs:
        # A pair's table could undo a trend.
        free = [place for place, trend in enumerate(trends) if trend is None]
        sides = [_side(fine[i], full.layouts[i].axes[0], full.tables[i]) for i in free]
        model, crossed = _with_pairs(model, [fine[i] for i in free], sides, wishes.pairs, counted)
        if crossed and fine[0].unlabelled is not None:
            unlabelled = unlabelled_rows({feature.name: feature for feature in crossed}, source)
            crossed = [replace(each, unlabelled=unlabelled[each.name]) for each in crossed]
        own += map(_Table, crossed)

    steps = cut_down(model, [table.shape(wishes.max_bins) for table in own])
    found = [
        tables.of_steps(table.feature, each, scale) for table, each in zip(own, steps, strict=True)
    ]
    cautious = [*map(tables.with_riskiest, found)]
    method = partial(Description, "joint", max_bins=wishes.max_bins)
    final = {
        each.feature.name: each._replace(
            feature=replace(each.feature, method=method(trend=table.trend))
        )
        for table, each in zip(own, cautious, strict=True)
        if np.ptp(each.effects) > 0
    }
    reasons |= {table.feature.name: _FLAT for table in own[: len(kept)]}
    if not final:
        raise nothing_to_select(reasons)
    verdicts = [Verdict(name, 0, None) for name in final]
    verdicts += [Verdict(name, None, why) for name, why in reasons.items() if name not in final]
    features = {name: each.feature for name, each in final.items()}
    intercept, rows = _intercept([*final.values()], source, bad)
    if any(each.missing == "riskiest" for each in settings):
        # The points that this policy takes from some rows must not go to the others.
        flat = sum(each.effects[0] for each in cautious if each.feature.name not in final)
        intercept = max(intercept, _intercept(found, source, bad)[0] + flat)
    units = scale.spread(intercept, {name: each.effects for name, each in final.items()})
    points = Points({name: feature.rule for name, feature in features.items()}, units, scale)
    return features, Trained(points, (), tuple(verdicts), record(rows, points, fine[0].outcome))


def _side(feature: Feature, axis: Axis, effects: Floats) -> pairs.Side:
    """Bin a feature for a pair's table: a number by its quantiles, and levels by their effects."""
    rule, sizes = feature.rule, prebins.sizes_of(feature)
    order = np.arange(len(sizes))
    if not rule.ordered:
        order[: rule.regular] = effects[: rule.regular].round(9).argsort(kind="stable")
    most = _SIDE_BINS if rule.ordered else _SIDE_LEVELS
    bins = prebins.evenly(sizes[order], rule.regular, most)[order.argsort()]
    ordered = prebins.regular_of(feature, bins) * rule.ordered
    return pairs.Side(Axis(axis.place, bins), sum_by(bins, sizes), ordered)


def _with_pairs(
    model: Model,
    features: Sequence[Feature],
    sides: Sequence[pairs.Side],
    most: int,
    taken: Mapping[str, Feature],
) -> tuple[Model, list[Feature]]:
    """Add the strongest pairs, fit again, and keep those that hold up beside each other."""

    def name(first: int, second: int) -> str:
        return f"{features[first].name}*{features[second].name}"

    pairs.check_cells([side.axis.size for side in sides])
    candidates = [pair for pair in combinations(range(len(sides)), 2) if name(*pair) not in taken]
    found = pairs.screen(model, sides, candidates)
    by_name: dict[str, tuple[int, int]] = {}  # columns with * in theirs may give two pairs one name
    for pair in found:
        if pair.p_value * len(found) < _PAIR_ALPHA:
            by_name.setdefault(name(*pair[:2]), pair[:2])
    if not (chosen := [*by_name.values()][:most]):
        return model, []
    layouts = [Layout((sides[i].axis, sides[j].axis)) for i, j in chosen]
    before = len(model.layouts)
    model = model.with_tables(layouts, [pairs.prior_of(sides[i], sides[j]) for i, j in chosen])
    prebins.check_size(model.layouts)
    model, kept = model.fitted().pruned(range(before, len(model.layouts)))
    outcome, crossed = features[0].outcome, []
    sums = model.rows.sum(partial(_class_sums, layouts, outcome.target.weighting == "sampling"))
    for place in kept[before:]:
        first, second = (
            prebins.rule_of(prebins.joined(features[i], sides[i].axis.bins))
            for i in chosen[place - before]
        )
        grid = Grid(first, second, tuple(range(layouts[place - before].size)))
        crossed.append(Feature(grid, outcome, sums[place - before]))
    return model, crossed


def _class_sums(layouts: Sequence[Layout], sampled: bool, loans: Loans) -> list[Floats]:
    """Make each table's sums, as a target of two classes lays them out."""
    weights = loans.weights
    addends = [weights, weights**2, None] if sampled and weights is not None else [weights]
    found = []
    for layout in layouts:
        cells: Indices = layout.cells(loans) + layout.size * loans.bad.astype(np.intp)
        found.append(sums_by_code(cells, addends, 2 * layout.size).reshape(-1, layout.size))
    return found


def _intercept(final: Sequence[Effects], source: Source, bad: Label) -> tuple[float, BinnedRows]:
    """Read the rows, and find the intercept with which their mean probability is the bad rate."""
    rows = BinnedRows.read([each.feature.rule for each in final], source, bad)[0]
    effects = [each.effects for each in final]
    layouts = [Layout((Axis(place, np.arange(len(own))),)) for place, own in enumerate(effects)]
    goods, bads = final[0].feature.target.totals[:2]
    intercept, step = float(np.log(bads / goods)), np.inf
    longest = 1.0
    while abs(step) > 1e-3:  # Newton's next step would be about its square
        miss, variance = rows.sum(partial(_overall_terms, layouts, intercept, effects))
        longest /= 2 if miss * step < 0 else 1  # so that it cannot swing to and fro
        intercept += (step := float(np.clip(miss / variance, -longest, longest)))
    return intercept, rows


def _overall_terms(
    layouts: Sequence[Layout], intercept: float, effects: Sequence[Floats], loans: Loans
) -> list[float]:
    found = [
        (r.misses.sum(), r.variances.sum()) for r in residuals(layouts, intercept, effects, loans)
    ]
    return [sum(each) for each in zip(*found, strict=True)]
