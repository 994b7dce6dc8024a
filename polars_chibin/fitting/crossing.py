"""Crossed features: the cells of two features' bins, in a few groups of like risk."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from polars_chibin.arrays import Indices
from polars_chibin.bins.expressions import Lookup, check_columns
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.rule import Grid
from polars_chibin.errors import ChibinError, require_names
from polars_chibin.fitting.flow import fit_columns
from polars_chibin.fitting.options import Options
from polars_chibin.methods.base import Table, pool
from polars_chibin.methods.chimerge import ChiMerge
from polars_chibin.methods.description import Description
from polars_chibin.methods.fixed import Fixed
from polars_chibin.scan.labels import Label
from polars_chibin.scan.source import Source, naming_partition
from polars_chibin.validation import recall
from polars_chibin.validation.samples import check_direction

MAX_CELLS = 2500


def cross(
    features: Mapping[str, Feature],
    names: tuple[str, str],
    source: Source,
    event: Label,
    max_bins: int,
) -> Feature:
    """Sort the cells by risk, and merge them as if they were the values of one column.

    A cell whose rows say too little is placed by the sum of its two bins' scores instead.
    """
    require_names(names, features, "feature")
    first, second = (features[name] for name in names)
    grid, method = grid_of(first, second), ChiMerge(max_bins, trend="ascending")
    if grid.name in features and features[grid.name].rule.columns != grid.columns:
        raise ChibinError(
            f"another feature is named {grid.name!r} already; cross them the other way round"
        )
    cells = count_cells(grid, {name: features[name] for name in names}, source, event)
    target, sums = cells.target, cells.sums
    expected = np.add.outer(first.scores, second.scores).ravel() - target.neutral_score
    scores = np.where(target.doubtful(sums), expected, target.scores(sums))
    risks = (scores - target.neutral_score) * target.risk_sign

    regular = np.array([cell.kind == "regular" for cell in grid.conditions])
    regular &= ~np.array(grid.guests)
    filled = np.flatnonzero(regular & (target.size(sums) > 0))
    if not len(filled):
        raise ChibinError(
            f"every row has a level that {grid.name!r} has not seen, or a missing value that "
            "scores as the riskiest"
        )
    order = filled[(risks[filled] / (abs(risks).max() or 1)).round(12).argsort(kind="stable")]
    table = Table(target, sums[:, order], sums[:, ~regular].sum(axis=1, keepdims=True))
    boundaries = method.choose(table).boundaries if len(order) > 1 else []
    bins = abs(scores[:, None] - target.scores(pool(table.sums, boundaries))).argmin(axis=1)
    bins[order] = np.searchsorted(boundaries, np.arange(len(order)), "right")

    readings = {each.name: each.reading for each in (first, second) if each.reading}
    return cells.changed(
        rule=grid.leading_to(with_riskiest_missing(grid, bins).tolist()),
        method=Description("cross", max_bins=max_bins),
        search=first.search + second.search + (len(order) - 1 - len(boundaries)) * bool(boundaries),
        reading=readings or None,
    )


def with_riskiest_missing(grid: Grid, bins: Indices) -> Indices:
    """Move missing cells to the highest bin of their line, where their column asks for that."""
    table = bins.reshape(grid.shape).copy()
    for axis, lines in zip(grid.axes, (table, table.T), strict=True):
        if axis.riskiest_missing is not None:
            lines[axis.riskiest_missing] = lines[: axis.regular].max(axis=0)
    return table.ravel()


def grid_of(first: Feature, second: Feature) -> Grid:
    if first is second or isinstance(first.rule, Grid) or isinstance(second.rule, Grid):
        raise ChibinError("cross takes two different features, each of one column")
    if (cells := len(first.rule.kinds) * len(second.rule.kinds)) > MAX_CELLS:
        raise ChibinError(
            f"{first.name!r} and {second.name!r} make {cells:,} cells, and the most is "
            f"{MAX_CELLS:,}; give them fewer bins"
        )
    return Grid.of(first.rule, second.rule)


def count_cells(grid: Grid, like: Mapping[str, Feature], source: Source, event: Label) -> Feature:
    """Count rows in a grid's cells, with the target and weights of the features `like`."""
    before = recall.outcomes(like)
    source = recall.as_fitted(before, source)
    event = recall.fitted_event(before, source, event)
    cells = len(grid.conditions)
    number = Lookup(replace(grid, bins=tuple(range(cells))), pl.Series(range(cells)), lenient=True)
    frames, name = [], grid.name
    while name in source.schema:  # it may be the target's or the weights'
        name += " "
    for index, frame in enumerate(source.partitions):
        with naming_partition(index if len(source.partitions) > 1 else None):
            check_columns([grid], frame)
        frames.append(frame.lazy().with_columns(number.on().alias(name)))
    settings = Options({"method": Fixed(cuts=range(cells - 1))}).settings(name, pl.Int64())
    counted = fit_columns(replace(source, partitions=frames), [settings], event)[name]
    recall.check_same_classes(next(iter(like.values())), counted, event)
    check_direction(like, source, event)
    unlabelled = None if counted.unlabelled is None else counted.unlabelled[:cells]
    return Feature(grid, counted.outcome, counted.sums[:, :cells], unlabelled)
