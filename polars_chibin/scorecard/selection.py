"""Choosing the features of a regression.

A pass over the rows gives the likelihood's curvature in all candidates at once. Stepwise selection
on that quadratic needs no more rows, so it proposes a whole model, which is then fitted exactly.
Once proposals stop changing, each feature that is left out and might still join gets its own fit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from polars_chibin.arrays import Floats
from polars_chibin.errors import ChibinError, listing
from polars_chibin.scorecard.regression import Curvature, Fit, NoMaximumError, Regression

# Of a feature's variance, the share that others must leave unexplained for it to be its own.
_COLLINEAR = 1e-9
# The quadratic's z is close to the exact one. Under this share of what is needed, it is not tried.
_HOPELESS = 0.6
_MAX_PROPOSALS = 8


def p_value(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))


@dataclass
class Selection:
    """The features of `regression`, which go by their places, and why each was left out."""

    regression: Regression
    names: Sequence[str]
    moments: Floats  # the weighted means of x x'
    with_bad: Floats  # and of y x
    weight: float  # of all rows
    keep: list[int]
    reasons: dict[int, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        means = self.moments[0, 1:]
        covariances = self.moments[1:, 1:] - np.outer(means, means)
        varies = covariances.diagonal() > 1e-12 * self.moments.diagonal()[1:]
        spreads = np.sqrt(np.where(varies, covariances.diagonal(), np.inf))
        self.correlations = covariances / np.outer(spreads, spreads)
        for place in np.flatnonzero(~varies).tolist():
            self._leave_out(place, "its WOE is the same in every row")

    def vifs(self, places: Sequence[int]) -> Floats:
        """Find how many times the others inflate the variance of each feature's coefficient."""
        return np.linalg.inv(self.correlations[np.ix_(places, places)]).diagonal()

    def everything(self, strongest_first: Sequence[int]) -> Fit:
        """Fit all features but those that say nothing of their own."""
        places = sorted(self._independent([*self.keep, *strongest_first]))
        return self._required_fit(places)

    def stepwise(self, alpha: float, max_vif: float, max_features: float) -> Fit:
        """Fit a model whose features all meet the limits, and which no other could join."""
        limits = _Limits(-NormalDist().inv_cdf(alpha / 2), alpha, max_vif, max_features)
        fit, tried = self._required_fit(self._independent(self.keep)), set[frozenset[int]]()
        while len(tried) < _MAX_PROPOSALS:
            if not self._others(fit.places):
                return fit
            around = self._around(fit)
            places = self._propose(around, fit.places, limits)
            if frozenset(places) in tried or {*places} == {*fit.places}:
                break
            tried.add(frozenset(places))
            fit = self._pruned(places, around, limits)
        else:
            around = self._around(fit)
        while joined := self._join_one(fit, around, limits):
            fit, around = joined, self._around(joined)
        return fit

    def _leave_out(self, place: int, reason: str) -> None:
        if place in self.keep:
            raise ChibinError(f"feature {self.names[place]!r} cannot be kept: {reason}")
        self.reasons[place] = reason

    def _others(self, places: Sequence[int]) -> list[int]:
        return [p for p in range(len(self.names)) if p not in places and p not in self.reasons]

    def _twins(self, place: int, places: Sequence[int]) -> str | None:
        """Say if a feature's WOE follows from that of others."""
        shared = self.correlations[places, place]
        slopes = np.linalg.solve(self.correlations[np.ix_(places, places)], shared)
        if 1 - slopes @ shared > _COLLINEAR:
            return None
        twins = [
            self.names[p] for p, slope in zip(places, slopes, strict=True) if abs(slope) > 1e-4
        ]
        return f"its WOE is collinear with that of {listing(twins)}"

    def _independent(self, candidates: Sequence[int]) -> list[int]:
        places: list[int] = []
        for place in dict.fromkeys(candidates):
            if place not in self.reasons and (reason := self._twins(place, places)):
                self._leave_out(place, reason)
            elif place not in self.reasons:
                places.append(place)
        return places

    def _required_fit(self, places: list[int]) -> Fit:
        rate = self.with_bad[0]
        null = np.array([math.log(rate / (1 - rate)), *[0] * len(places)])
        if not places:
            return Fit([], null, np.zeros(1))
        try:
            return self.regression.fit(places, null)
        except NoMaximumError as error:
            raise ChibinError(
                f"the regression has no finite coefficients: {self._failure(error)}; "
                "leave a feature out, or merge its bins that lack a class"
            ) from None

    def _failure(self, error: NoMaximumError) -> str:
        names = listing([self.names[place] for place in error.places])
        if error.separated:
            return f"goods and bads are separated by {names}"
        return f"it does not converge in {names}"

    def _around(self, fit: Fit) -> Curvature:
        """Find the curvature in all features, at a fit of some."""
        coefficients = np.zeros(len(self.names) + 1)
        coefficients[[0, *(place + 1 for place in fit.places)]] = fit.coefficients
        if not fit.places and self.regression.rows.source.weighting != "sampling":
            rate = self.with_bad[0]  # every row has this chance, so the moments say it all
            gradient, information = (
                self.with_bad - rate * self.moments[0],
                rate * (1 - rate) * self.moments,
            )
            return Curvature(coefficients, gradient * self.weight, information * self.weight, None)
        return self.regression.curvature(range(len(self.names)), coefficients)

    def _propose(self, around: Curvature, start: list[int], limits: "_Limits") -> list[int]:
        """Select stepwise on the quadratic: add the most significant, and drop what then fails."""
        places, seen = list(start), set[frozenset[int]]()
        while len(places) < limits.max_features and frozenset(places) not in seen:
            seen.add(frozenset(places))
            z = _entry_z(around, places)
            hopeful = sorted(
                (p for p in self._others(places) if z[p] < -limits.z), key=z.tolist().__getitem__
            )
            fitting = (p for p in hopeful if not self._inflation([*places, p], limits))
            if (place := next(fitting, None)) is None:
                break
            places.append(place)
            while (
                worst := self._weakest(Fit(places, *around.maximum(places)), limits)
            ) is not None:
                places.remove(worst)
        return places

    def _pruned(self, places: list[int], around: Curvature, limits: "_Limits") -> Fit:
        """Fit exactly, and drop the weakest feature until the rest meet the limits."""
        places = list(places)
        while places != self.keep:
            try:
                fit = self.regression.fit(places, _start(around, places))
            except NoMaximumError as error:
                culprit = [p for p in places if p not in self.keep and p in error.places] or places
                self._leave_out(culprit[-1], self._failure(error))
                places.remove(culprit[-1])
                continue
            if (worst := self._weakest(fit, limits)) is None:
                return fit
            places = [place for place in places if place != worst]
        return self._required_fit(places)

    def _join_one(self, fit: Fit, around: Curvature, limits: "_Limits") -> Fit | None:
        """Fit the model with the first feature that can join it. If none can, note why not."""
        z, found = _entry_z(around, fit.places), {}
        for place in sorted(self._others(fit.places), key=z.tolist().__getitem__):
            places = [*fit.places, place]
            if len(places) > limits.max_features:
                found[place] = f"the card has its max_features={limits.max_features}"
            elif reason := self._inflation(places, limits):
                found[place] = reason
            elif z[place] > -_HOPELESS * limits.z:
                found[place] = limits.weakness("its", z[place])
            else:
                try:
                    wider = self.regression.fit(places, _start(around, places))
                except NoMaximumError as error:
                    found[place] = self._failure(error)
                    continue
                if (worst := self._weakest(wider, limits)) is None:
                    return wider
                zs = dict(zip(places, wider.coefficients[1:] / wider.errors[1:], strict=True))
                worst = place if zs[place] >= -limits.z else worst
                whose = "its" if worst == place else f"with it, {self.names[worst]!r}'s"
                found[place] = limits.weakness(whose, zs[worst])
        self.reasons |= found
        return None

    def _inflation(self, places: list[int], limits: "_Limits") -> str | None:
        """Say if the last feature takes a VIF past the limit."""
        if reason := self._twins(places[-1], places[:-1]):
            return reason
        vifs = np.where(np.isin(places, self.keep), 0, self.vifs(places))
        if vifs.max() <= limits.max_vif:
            return None
        worst = self.names[places[int(vifs.argmax())]]
        whose = "its" if vifs[-1] > limits.max_vif else f"with it, {worst!r}'s"
        vif = vifs[-1] if whose == "its" else vifs.max()
        return f"{whose} VIF would be {vif:.1f}, over {limits.max_vif:g}"

    def _weakest(self, fit: Fit, limits: "_Limits") -> int | None:
        """Find the feature furthest from a significant, negative coefficient, if any is short."""
        zs = zip(fit.coefficients[1:] / fit.errors[1:], fit.places, strict=True)
        z, place = max((pair for pair in zs if pair[1] not in self.keep), default=(-np.inf, None))
        return place if z >= -limits.z else None


@dataclass(frozen=True)
class _Limits:
    z: float
    alpha: float
    max_vif: float
    max_features: float

    def weakness(self, whose: str, z: float) -> str:
        if p_value(z) < self.alpha:
            return f"{whose} coefficient would be positive"
        return f"{whose} p-value would be about {p_value(z):.2g}, not under {self.alpha:g}"


def _entry_z(around: Curvature, places: Sequence[int]) -> Floats:
    """Compute each feature's z if it alone joined `places`: the score test."""
    own, information = [0, *(place + 1 for place in places)], around.information
    # Each column of `apart` is a feature less what those in the model say of it.
    apart = np.eye(len(information))
    apart[own] -= np.linalg.solve(information[np.ix_(own, own)], information[own])
    score = (around.gradient + information @ around.coefficients) @ apart
    spread = information if around.spread is None else around.spread
    variance = (apart * (spread @ apart)).sum(axis=0)
    informative = variance > _COLLINEAR * spread.diagonal()
    z: Floats = score / np.sqrt(np.where(informative, variance, np.inf))
    return z[1:].round(7)  # so that the order of the rows breaks no tie


def _start(around: Curvature, places: Sequence[int]) -> Floats:
    """Start from the quadratic's top, unless that is too far off to be trusted."""
    top, here = around.maximum(places)[0], around.coefficients[[0, *(p + 1 for p in places)]]
    return top if abs(top - here).max() < 1 else here
