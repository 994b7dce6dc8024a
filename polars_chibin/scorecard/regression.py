"""Logistic regression of bad on WOE: the exact maximum likelihood, by Newton's method.

With x a row's WOEs after a 1, y its outcome, w its weight and p = 1 / (1 + exp(-x'b)):

    gradient     g = sum of w (y - p) x
    information  H = sum of w p (1 - p) x x'
    step         b becomes b + inverse(H) g

The coefficients' covariance is inverse(H). With sampling weights it is the sandwich
inverse(H) M inverse(H), where M is the sum of (w (y - p))² x x'.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from polars_chibin.arrays import Floats
from polars_chibin.scorecard.rows import BinnedRows, Loans

_CHUNK_CELLS = 2**17  # a megabyte of WOEs stays in the processor's cache
_BLAS_CELLS = 2**18  # OpenBLAS keeps a product of this many multiplications on one thread
_MAX_STEPS = 60
# A step is measured by the most that it can change a row's log odds. After one this small, the
# coefficients are right to about its square, and their errors to about a twentieth of it. One more
# pass over many rows is not worth the fifth digit of an error.
_SMALL_STEP, _SMALL_STEP_OF_MANY_ROWS = 1e-8, 3e-4
_LONGEST_STEP = 8.0
# A feature that spans odds of e^30 is on its way to infinity: no sample could show such odds.
_SEPARATED = 30.0


class NoMaximumError(Exception):
    """The likelihood has no maximum. `places` are the features whose coefficients run away."""

    def __init__(self, places: list[int], *, separated: bool) -> None:
        super().__init__(places)
        self.places, self.separated = places, separated


class Curvature(NamedTuple):
    """The likelihood around some coefficients, the intercept first."""

    coefficients: Floats
    gradient: Floats
    information: Floats
    spread: Floats | None  # M, with sampling weights

    def maximum(self, places: Sequence[int]) -> tuple[Floats, Floats]:
        """Find the top of this quadratic over the intercept and some features, and its errors."""
        own = [0, *(place + 1 for place in places)]
        inverse = np.linalg.inv(self.information[np.ix_(own, own)])
        coefficients = inverse @ (self.gradient + self.information @ self.coefficients)[own]
        if self.spread is not None:
            inverse = inverse @ self.spread[np.ix_(own, own)] @ inverse
        return coefficients, np.sqrt(abs(inverse.diagonal()))


class Fit(NamedTuple):
    places: list[int]
    coefficients: Floats  # the intercept first
    errors: Floats


@dataclass(frozen=True)
class Regression:
    """The rows, and the WOE of each bin of each feature."""

    rows: BinnedRows
    woes: Sequence[Floats]

    def curvature(self, places: Sequence[int], coefficients: Floats) -> Curvature:
        """Make one pass over some features."""
        sampled = self.rows.source.weighting == "sampling"
        terms = partial(
            _newton_terms, [self.woes[place] for place in places], coefficients, sampled
        )
        gradient, information, *spread = self.rows.select(places).sum(terms)
        return Curvature(coefficients, gradient, information, spread[0] if spread else None)

    def fit(self, places: list[int], start: Floats) -> Fit:
        if self.rows.sample is None:
            return self._climb(places, start, _SMALL_STEP)
        try:
            start = Regression(self.rows.sample, self.woes)._climb(places, start, 0.05).coefficients
        except (NoMaximumError, ValueError):  # the sample lacks what all rows have
            return Regression(replace(self.rows, sample=None), self.woes).fit(places, start)
        return self._climb(places, start, _SMALL_STEP_OF_MANY_ROWS)

    def _climb(self, places: list[int], coefficients: Floats, small: float) -> Fit:
        reach = np.array([1, *(abs(self.woes[place]).max() for place in places)])
        step, slope = np.zeros(len(coefficients)), 0.0
        for _ in range(_MAX_STEPS):
            here = self.curvature(places, coefficients)
            if here.gradient @ step < -slope:  # the last step went far past the top: take half back
                step, slope = step / 2, slope / 2
                coefficients = coefficients - step
                continue
            try:
                top, errors = here.maximum(range(len(places)))
            except np.linalg.LinAlgError:
                break
            step = top - coefficients
            if (length := abs(step) @ reach) < small:
                return Fit(places, top, errors)
            if self.rows.sample is not None and length < 1:
                step += Regression(self.rows.sample, self.woes)._bend(places, here, top)
            step *= min(1, _LONGEST_STEP / length)
            coefficients, slope = coefficients + step, float(here.gradient @ step)
            if (abs(coefficients) * reach)[1:].max(initial=0) > _SEPARATED:
                break
        moves = (abs(step) * reach)[1:]
        running = [
            place for place, move in zip(places, moves, strict=True) if move >= moves.max() / 4
        ]
        raise NoMaximumError(
            running, separated=bool((abs(coefficients) * reach).max() > _SEPARATED / 2)
        )

    def _bend(self, places: list[int], here: Curvature, top: Floats) -> Floats:
        """Estimate from a sample what Newton's step misses, as the curvature changes on its way.

        This saves one pass over all rows.
        """
        before, after = (self.curvature(places, each) for each in (here.coefficients, top))
        missed = after.gradient - before.gradient + before.information @ (top - here.coefficients)
        return np.linalg.lstsq(after.information, missed)[0].astype(np.float64)


def moment_terms(woes: Sequence[Floats], loans: Loans) -> list[Floats]:
    """Sum w x x', and w y x."""
    products, with_bad = np.zeros((len(woes) + 1,) * 2), np.zeros(len(woes) + 1)
    for x, bad, weights in _chunks(woes, loans):
        with_bad += x @ (bad if weights is None else bad * weights)
        products += _products(x if weights is None else np.multiply(x, np.sqrt(weights), out=x))
    return [products, with_bad]


def _newton_terms(
    woes: Sequence[Floats], coefficients: Floats, sampled: bool, loans: Loans
) -> list[Floats]:
    gradient, (information, spread) = (
        np.zeros(len(coefficients)),
        np.zeros((2, *[len(coefficients)] * 2)),
    )
    for x, bad, weights in _chunks(woes, loans):
        odds = np.exp((-coefficients @ x).clip(-300, 300))  # of good
        chance = 1 / (1 + odds)
        misses, variances = bad - chance, chance * chance * odds
        if weights is not None:
            misses, variances = misses * weights, variances * weights
        gradient += x @ misses
        if sampled:
            spread += _products(x * misses)
        x *= np.sqrt(variances)
        information += _products(x)
    return [gradient, information, spread] if sampled else [gradient, information]


def _products(x: Floats) -> Floats:
    """Compute x x' in strips so short that BLAS starts no threads, which would fight ours."""
    strip = min(_BLAS_CELLS // len(x) ** 2, 256)
    end = x.shape[1] // strip * strip if strip >= 32 else 0  # with many features, its threads pay
    products: Floats = x[:, end:] @ x[:, end:].T
    if end:
        strips = x[:, :end].reshape(len(x), -1, strip).swapaxes(0, 1)
        products += (strips @ strips.swapaxes(1, 2)).sum(axis=0)
    return products


def _chunks(woes: Sequence[Floats], loans: Loans) -> Iterator[tuple[Floats, Floats, Floats | None]]:
    """Give x, with a column for each row, and y and w. The next chunk overwrites x."""
    table = np.concatenate([[1.0], *woes])  # one lookup for all features holds the lock least
    starts = np.cumsum([1, *map(len, woes[:-1])])[:, None]
    size = max(_CHUNK_CELLS // (len(woes) + 1), 1024)
    x, places = np.empty((0, 0)), np.empty(0, dtype=np.intp)
    for start in range(0, len(loans.bad), size):
        rows = slice(start, start + size)
        if x.shape[1] != len(bad := loans.bad[rows]):
            x = np.empty((len(woes) + 1, len(bad)))
            places = np.zeros(x.shape, dtype=np.intp)
        np.add(loans.indices[:, rows], starts, out=places[1:])
        table.take(places, out=x, mode="wrap")  # which checks no bounds
        yield x, bad, None if loans.weights is None else loans.weights[rows]
