"""The scale between log odds and points."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_chibin.arrays import Floats
from polars_chibin.bins.expressions import output_name
from polars_chibin.errors import listing, require_names

_MAX_DECIMALS = 6


class Scale(NamedTuple):
    """A score of `points` means these odds of good to bad, and `pdo` more points double them."""

    points: float
    odds: float
    pdo: float
    decimals: int
    remainder: float = 0.0  # what calibration could not put in the rounded points

    @classmethod
    def of(cls, points: float, odds: float, pdo: float, decimals: int) -> Scale:
        if not all(map(math.isfinite, (points, odds, pdo))):
            raise ValueError("points, odds and pdo must be finite")
        if odds <= 0 or pdo <= 0:
            raise ValueError(f"odds and pdo must be positive, got {odds}, {pdo}")
        if not isinstance(decimals, Integral) or not 0 <= int(decimals) <= _MAX_DECIMALS:
            raise ValueError(f"decimals must be from 0 to {_MAX_DECIMALS}, got {decimals!r}")
        return cls(float(points), float(odds), float(pdo), int(decimals))

    def units(self, points: Floats) -> tuple[int, ...]:
        """Round points to integers that count the last decimal, so that they add exactly."""
        if not (abs(points) < 1e7).all():
            raise ValueError("a bin's points must be finite, and under ten million")
        return tuple((points * 10**self.decimals).round().astype(np.int64).tolist())

    def printed(self, units: Any) -> pl.Series:
        whole = np.array(units, dtype=np.int64)
        return pl.Series(whole / 10**self.decimals if self.decimals else whole)

    def log_odds_of_good(self, units: Any) -> Any:
        """Turn scores, as numbers or as an expression, into the odds that they stand for."""
        factor = math.log(2) / self.pdo
        base = math.log(self.odds) + (self.remainder - self.points) * factor
        return units * (factor / 10**self.decimals) + base

    def probability(self, units: Any) -> Floats:
        return 1 / (1 + np.exp(np.clip(self.log_odds_of_good(units), -700, 700)))  # type: ignore[no-any-return]

    def spread(self, intercept: float, terms: Mapping[str, Floats]) -> dict[str, tuple[int, ...]]:
        """Turn each bin's term in the log odds of bad into units. All share the intercept."""
        factor = self.pdo / math.log(2)
        base = (self.points - factor * (math.log(self.odds) + intercept)) / len(terms)
        return {name: self.units(base - factor * term) for name, term in terms.items()}


def by_feature(features: Collection[str], coefficients: Any) -> dict[str, float]:
    """Read coefficients that come in order, or by the name of a feature or of its WOE column."""
    if not features:
        raise ValueError("a scorecard needs at least one feature")
    if hasattr(coefficients, "columns"):
        raise TypeError("coefficients must be a mapping by name or an array, not a frame")
    if not hasattr(coefficients, "items"):
        values = np.asarray(coefficients, dtype=float).ravel().tolist()
        if len(values) != len(features):
            raise ValueError(f"expected {len(features)} coefficients, got {len(values)}")
        return dict(zip(features, values, strict=True))
    given = dict(coefficients.items())
    names = {output_name(name, "woe"): name for name in features}
    if not all(key in names for key in given):
        names = names | {name: name for name in features}
    require_names(given, names, "feature")
    betas = {names[key]: float(value) for key, value in given.items()}
    if len(betas) < len(given):
        raise ValueError("a feature has two coefficients")
    if absent := [name for name in features if name not in betas]:
        raise ValueError(f"{listing(absent)} lack a coefficient; select the model's features first")
    return {name: betas[name] for name in features}
