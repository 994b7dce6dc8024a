"""What each pair of features would add to a model.

A pair's table gets a prior of one shape and an unknown size. The evidence for the pair is the most
that any size adds to twice the log of the rows' likelihood, once each of the two features' own
bins is free to move. Noise adds nothing half the time, and otherwise less than a chi-square of one
degree of freedom.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from polars_chibin.arrays import Floats, sums_by_code
from polars_chibin.errors import ChibinError
from polars_chibin.scorecard.joint.model import Axis, Layout, Model, residuals
from polars_chibin.scorecard.joint.priors import STEP, Prior, centred_steps
from polars_chibin.scorecard.rows import Loans

MAX_CELLS = 10_000_000  # of all pairs together. Each thread keeps two sums for each.
_SIZES = np.geomspace(1e-5, 10, 61)  # variances to try


@dataclass(frozen=True)
class Side:
    """A feature's bins, as a side of a pair's table."""

    axis: Axis
    sizes: Floats  # the weight of each
    ordered: int  # how many come first, in an order

    @cached_property
    def patterns(self) -> Floats:
        """Make a step at each cut, and a pattern for each other bin."""
        each = np.eye(len(self.sizes))
        # Doubled, the steps of a number vary about as much over the rows as its levels would.
        steps = each[:, : self.ordered] @ centred_steps(self.sizes[: self.ordered]) * 2
        return np.hstack(
            [steps, each[:, self.ordered :] - self.sizes[self.ordered :] / self.sizes.sum()]
        )


class Pair(NamedTuple):
    """The places of two sides, and what their table adds to twice the log-likelihood."""

    first: int
    second: int
    gain: float

    @property
    def p_value(self) -> float:
        return math.erfc(math.sqrt(self.gain / 2)) / 2 if self.gain else 1.0


def prior_of(first: Side, second: Side) -> Prior:
    return Prior.of({STEP: np.kron(first.patterns, second.patterns)})


def check_cells(sizes: Sequence[int]) -> None:
    """Refuse to weigh every pair of sides that have these numbers of bins, if they are too many."""
    if (cells := (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2) > MAX_CELLS:
        raise ChibinError(
            f"the pairs of {len(sizes):,} features have {cells:,} cells, and the most is "
            f"{MAX_CELLS:,}; take fewer features, such as those that screen() keeps"
        )


def screen(model: Model, sides: Sequence[Side], pairs: Sequence[tuple[int, int]]) -> list[Pair]:
    """Weigh the pairs in one pass, and list them strongest first."""
    if not pairs:
        return []
    terms = partial(
        _cell_terms, model.layouts, model.effects[0], model.tables, [s.axis for s in sides], pairs
    )
    found = [
        Pair(i, j, _gain(sums * model.worth, sides[i], sides[j]))
        for (i, j), sums in zip(pairs, model.rows.sum(terms), strict=True)
    ]
    return sorted(found, key=lambda pair: -pair.gain)


def _gain(sums: Floats, first: Side, second: Side) -> float:
    misses, variances = sums
    rows, columns = len(first.sizes), len(second.sizes)
    additive = np.hstack(
        [np.eye(rows).repeat(columns, axis=0), np.tile(np.eye(columns), (rows, 1))]
    )
    patterns = np.kron(first.patterns, second.patterns)
    weighted = additive.T * variances
    ridge = max(1e-6, 1e-13 * variances.sum()) * np.eye(rows + columns)
    patterns -= additive @ np.linalg.solve(weighted @ additive + ridge, weighted @ patterns)
    strengths, directions = np.linalg.eigh((patterns.T * variances) @ patterns)
    spread = np.outer(_SIZES, strengths.clip(0))
    squares = (misses @ patterns @ directions) ** 2
    gains = (np.outer(_SIZES, squares) / (1 + spread) - np.log1p(spread)).sum(axis=1)
    return round(max(float(gains.max()), 0.0), 6)


def _cell_terms(
    layouts: Sequence[Layout],
    intercept: float,
    tables: Sequence[Floats],
    axes: Sequence[Axis],
    pairs: Sequence[tuple[int, int]],
    block: Loans,
) -> list[Floats]:
    """Sum the misses and the variances in each pair's cells."""
    sizes = [axis.size for axis in axes]
    sums = [np.zeros((2, sizes[i] * sizes[j])) for i, j in pairs]
    for loans, _, _, misses, variances in residuals(layouts, intercept, tables, block):
        bins = [Layout((axis,)).cells(loans).astype(np.int32) for axis in axes]
        for (i, j), own in zip(pairs, sums, strict=True):
            own += sums_by_code(bins[i] * sizes[j] + bins[j], (misses, variances), own.shape[1])
    return sums
