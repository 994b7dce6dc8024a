"""Logistic regression on tables of effects, one for each feature or pair, each with its prior.

A pass over the rows gives the likelihood's gradient g and information H around the effects b. With
V the priors' covariance, the posterior has the covariance S = inverse(H + inverse(V)) and the mean
S (g + H b). The priors learn from that, and the next pass is made around the new mean.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, combinations, pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from polars_chibin.arrays import Floats, Indices, sums_by_code
from polars_chibin.scorecard.joint.priors import Prior
from polars_chibin.scorecard.rows import BinnedRows, Loans

_CHUNK_ROWS = 2**16  # their indices and weights stay in the processor's cache
_SMALL_TRIANGLE = 32
_MAX_PASSES = 25
_UPDATES = 2  # of the priors, for each pass
_LONGEST_STEP = 2.0  # in log odds. Newton's step overshoots far in a risky bin of a safe sample.
_SETTLED = 1.0  # a pass that promises to add less to twice the log-likelihood is the last


class Axis(NamedTuple):
    """A way to bin one of the rows' columns of indices."""

    place: int
    bins: Indices  # of each index

    @property
    def size(self) -> int:
        return int(self.bins.max()) + 1


class Layout(NamedTuple):
    """Where rows fall in the table of a feature, or in that of a pair, row by row."""

    axes: tuple[Axis, ...]

    @property
    def size(self) -> int:
        return int(np.prod([axis.size for axis in self.axes]))

    def cells(self, loans: Loans) -> Indices:
        first, *others = self.axes
        cells: Indices = first.bins.take(loans.indices[first.place])
        for axis in others:
            cells = cells * axis.size + axis.bins.take(loans.indices[axis.place])
        return cells


class Likelihood(NamedTuple):
    """The log-likelihood around some effects."""

    effects: Floats
    value: float
    gradient: Floats
    information: Floats


@dataclass(frozen=True)
class Model:
    """An intercept and tables of effects, laid end to end."""

    rows: BinnedRows
    worth: float  # of a unit of weight, in rows
    layouts: Sequence[Layout]
    priors: Sequence[Prior]
    effects: Floats  # the intercept first
    around: Likelihood | None = None

    @cached_property
    def slices(self) -> list[slice]:
        ends = accumulate((layout.size for layout in self.layouts), initial=1)
        return [slice(*each) for each in pairwise(ends)]

    @property
    def tables(self) -> list[Floats]:
        return [self.effects[own] for own in self.slices]

    def with_tables(self, layouts: Sequence[Layout], priors: Sequence[Prior]) -> Self:
        effects = np.append(self.effects, np.zeros(sum(layout.size for layout in layouts)))
        layouts, priors = [*self.layouts, *layouts], [*self.priors, *priors]
        return replace(self, layouts=layouts, priors=priors, effects=effects, around=None)

    def fitted(self) -> Self:
        model = self
        for _ in range(_MAX_PASSES):
            here, last = model._likelihood(), model.around
            if last and model._posterior_value(here) < model._posterior_value(last) - _SETTLED:
                model = replace(model, effects=(here.effects + last.effects) / 2)
                continue
            model = replace(model, around=here)
            for _ in range(_UPDATES):
                mean, root = model.posterior()
                # The root is triangular, so a table's columns start at its own first row.
                blocks = (root[own.start :, own] for own in model.slices)
                priors = zip(model.priors, model.slices, blocks, strict=True)
                model = replace(model, priors=[p.learn(mean[s], b.T @ b) for p, s, b in priors])
            step = mean - here.effects
            longest = max(abs(step).max(), _LONGEST_STEP)
            model = replace(model, effects=here.effects + step * (_LONGEST_STEP / longest))
            if step @ here.information @ step < _SETTLED:
                break
        return model

    def posterior(self) -> tuple[Floats, Floats]:
        """Give the mean, and a root R of the covariance R'R."""
        assert self.around is not None
        effects, _, gradient, information = self.around
        precision = information.copy()
        for prior, own in zip(self.priors, self.slices, strict=True):
            precision[own, own] += prior.precision
        root = _inverse_of_lower(np.linalg.cholesky(precision))
        return root @ (gradient + information @ effects) @ root, root

    def pruned(self, among: Sequence[int]) -> tuple[Self, list[int]]:
        """Drop, weakest first, those of some tables that the rows speak against. List the rest.

        The more have gone, the likelier it is that the next is noise too (Scott and Berger 2010).
        """
        mean, root = self.posterior()
        covariance = root.T @ root
        assert self.around is not None
        kept, doubtful = list(range(len(self.layouts))), list(among)
        volumes = [np.linalg.slogdet(prior.covariance)[1] for prior in self.priors]

        def evidence(place: int) -> float:
            """Compare the prior's density at 0 with the posterior's (Savage and Dickey)."""
            own = self.slices[place]
            distance = mean[own] @ np.linalg.solve(covariance[own, own], mean[own])
            narrowing = volumes[place] - np.linalg.slogdet(covariance[own, own])[1]
            return float(distance - narrowing) / 2 - self.priors[place].doubt

        while doubtful:
            odds_against = max((len(among) - len(doubtful) + 1) / len(doubtful), 1)
            if evidence(weakest := min(doubtful, key=evidence)) > np.log(odds_against):
                break
            own = self.slices[weakest]
            slopes = np.linalg.solve(covariance[own, own], covariance[own])
            mean, covariance = mean - mean[own] @ slopes, covariance - covariance[own].T @ slopes
            kept.remove(weakest)
            doubtful.remove(weakest)
        places = np.r_[0, *(self.slices[place] for place in kept)]
        effects, _, gradient, information = self.around
        # The same quadratic, around the new mean.
        gradient = (gradient - information @ (mean - effects))[places]
        around = Likelihood(mean[places], -np.inf, gradient, information[np.ix_(places, places)])
        layouts, priors = [self.layouts[p] for p in kept], [self.priors[p] for p in kept]
        return replace(
            self, layouts=layouts, priors=priors, effects=mean[places], around=around
        ), kept

    def _posterior_value(self, at: Likelihood) -> float:
        priors = zip(self.priors, (at.effects[own] for own in self.slices), strict=True)
        return at.value - sum(float(own @ prior.precision @ own) for prior, own in priors) / 2

    def _likelihood(self) -> Likelihood:
        terms = partial(_newton_terms, self.layouts, self.effects[0], self.tables)
        value, *sums = (each * self.worth for each in self.rows.sum(terms))
        tables = len(self.layouts)
        gradient = np.concatenate([[sums[0].sum()], *sums[:tables]])
        diagonal = np.concatenate([[sums[tables].sum()], *sums[tables : 2 * tables]])
        information = np.diag(diagonal)
        information[0] = information[:, 0] = diagonal
        for (first, second), block in zip(
            combinations(self.slices, 2), sums[2 * tables :], strict=True
        ):
            information[first, second] = block.reshape(first.stop - first.start, -1)
            information[second, first] = information[first, second].T
        return Likelihood(self.effects, value, gradient, information)


def _inverse_of_lower(factor: Any) -> Floats:
    """Invert a lower triangle in place, by halves.

    Numpy has no call for this, and scipy's threads would fight numpy's, which takes twice as long.
    """
    if (half := len(factor) // 2) < _SMALL_TRIANGLE:
        factor[:] = np.tril(np.linalg.inv(factor))
    else:
        first, last = map(_inverse_of_lower, (factor[:half, :half], factor[half:, half:]))
        factor[half:, :half] = -last @ factor[half:, :half] @ first
    return factor  # type: ignore[no-any-return]


class Residuals(NamedTuple):
    """Some rows under a model. All are weighted."""

    loans: Loans
    cells: list[Indices]  # in each table
    value: float  # the log-likelihood
    misses: Floats
    variances: Floats


def residuals(
    layouts: Sequence[Layout], intercept: float, tables: Sequence[Floats], block: Loans
) -> Iterator[Residuals]:
    for start in range(0, len(block.bad), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        weights = None if block.weights is None else block.weights[rows]
        loans = Loans(block.indices[:, rows], block.bad[rows], weights)
        cells = [layout.cells(loans) for layout in layouts]
        log_odds = np.full(len(loans.bad), intercept)
        for table, own in zip(tables, cells, strict=True):
            log_odds += table.take(own)
        odds = np.exp(log_odds.clip(-30, 30, out=log_odds))
        chance = odds / (1 + odds)
        parts = loans.bad * log_odds - np.log1p(odds), loans.bad - chance, chance / (1 + odds)
        values, misses, variances = parts if weights is None else (each * weights for each in parts)
        yield Residuals(loans, cells, values.sum(), misses, variances)


def _newton_terms(
    layouts: Sequence[Layout], intercept: float, tables: Sequence[Floats], block: Loans
) -> list[Floats]:
    """Sum the log-likelihood, each table's gradient and variances, and those of each two tables."""
    sizes, sums = [len(table) for table in tables], list[Floats]()
    for _, cells, value, misses, variances in residuals(layouts, intercept, tables, block):
        own = [
            sums_by_code(cell, (misses, variances), size)
            for cell, size in zip(cells, sizes, strict=True)
        ]
        found = [np.array(value), *(each[0] for each in own), *(each[1] for each in own)]
        narrow = [each.astype(np.int32) for each in cells]
        for i, j in combinations(range(len(sizes)), 2):
            found += [
                *sums_by_code(narrow[i] * sizes[j] + narrow[j], [variances], sizes[i] * sizes[j])
            ]
        sums = [a + b for a, b in zip(sums, found, strict=True)] if sums else found
    return sums
