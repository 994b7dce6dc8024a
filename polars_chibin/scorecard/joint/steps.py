"""Cutting a model's fine tables down to a few bins each, losing as little as can be.

The loss of moving the effects by d is d' H d, for the information H. Each table in turn gets its
best bins by the dynamic programme, and makes up what it can of the others' losses.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polars_chibin.arrays import Floats, Indices
from polars_chibin.methods.base import Table
from polars_chibin.methods.limits import Floor, Limits, Trend
from polars_chibin.methods.programme import SHAPES, Search
from polars_chibin.notes import THIN_ROWS
from polars_chibin.scorecard.joint.model import Model
from polars_chibin.targets.continuous import ContinuousTarget

_SWEEPS = 3
_BIN_COST = 0.1  # in twice the log-likelihood. The effects have been rid of noise, so it is small.
_MOST_EDGES = 100  # levels and cells are sorted by their effects, so more would add nothing


class Shape(NamedTuple):
    """What a table's bins must be like."""

    rows: Floats  # in each entry
    regular: int  # so many entries come first and share bins. The others have one each.
    ordered: bool
    trend: Trend | None
    max_bins: int


class Steps(NamedTuple):
    bins: Indices  # of each entry
    effects: Floats  # of each bin


def cut_down(model: Model, shapes: Sequence[Shape]) -> list[Steps]:
    assert model.around is not None
    information, moved = model.around.information, np.zeros(len(model.effects))
    weights = information.diagonal() + 1e-9
    found: dict[int, Steps] = {}
    for _ in range(_SWEEPS):
        for place, (own, shape) in enumerate(zip(model.slices, shapes, strict=True)):
            moved[own] = 0
            moved[0] -= information[0] @ moved / weights[0]
            wanted = model.effects[own] - information[own] @ moved / weights[own]
            found[place] = steps = best_steps(wanted, weights[own], shape)
            moved[own] = steps.effects[steps.bins] - model.effects[own]
    return [*found.values()]


def best_steps(effects: Floats, weights: Floats, shape: Shape) -> Steps:
    """Find the bins whose means are nearest to the effects, by weighted least squares."""
    n = shape.regular
    order = np.arange(n) if shape.ordered else effects[:n].round(9).argsort(kind="stable")
    sums = np.array([weights, weights * effects, weights * effects**2, shape.rows])[:, order]
    target, boundaries = ContinuousTarget().of(sums), list[int]()
    if n > 1 and (total := target.variance * target.totals[0]) > _BIN_COST:
        floors = [Floor("rows", lambda sums: sums[3], THIN_ROWS)]
        limits = Limits(floors, shape.trend, None, shape.max_bins, 0)
        table, edges = Table(target, sums, sums[:, :0]), np.arange(n + 1)
        if n > _MOST_EDGES:
            ends = np.linspace(effects[order[0]], effects[order[-1]], _MOST_EDGES)
            edges = np.union1d(effects[order].searchsorted(ends), [0, n]).clip(0, n)
        searches = (Search(table, limits, edges, s, _BIN_COST / total) for s in SHAPES[shape.trend])
        boundaries = max((each.run() for each in searches), key=lambda found: found[0])[1]
    bins = np.arange(len(effects)) - n + len(boundaries) + bool(n)
    bins[order] = np.searchsorted(boundaries, np.arange(n), "right")
    return Steps(bins, np.bincount(bins, weights * effects) / np.bincount(bins, weights))
