"""Scaling a logistic regression on WOE into points."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from polars_chibin.bins.expressions import output_name
from polars_chibin.bins.feature import Feature
from polars_chibin.errors import listing, require_names, warn
from polars_chibin.export.saved import typed, typed_list

_MAX_DECIMALS = 6


@dataclass(frozen=True)
class Card:
    """Each bin's points, as integers in units of the last decimal, so that they add exactly."""

    features: Mapping[str, Feature]
    coefficients: Mapping[str, float]
    scale: Mapping[str, float]  # intercept, points, odds, pdo
    decimals: int
    units: Mapping[str, tuple[int, ...]]

    def points(self, name: str) -> pl.Series:
        units = np.array(self.units[name], dtype=np.int64)
        return pl.Series(units / 10**self.decimals if self.decimals else units)

    def dump(self) -> dict[str, Any]:
        return {
            **self.scale,
            "decimals": self.decimals,
            "coefficients": dict(self.coefficients),
            "bin_points": {name: self.points(name).to_list() for name in self.features},
        }


def scale(
    features: Mapping[str, Feature],
    coefficients: Any,
    intercept: Any,
    points: float,
    odds: float,
    pdo: float,
    decimals: int,
) -> Card:
    betas = _by_feature(features, coefficients)
    given = {
        "intercept": np.asarray(intercept, float).item(),
        "points": points,
        "odds": odds,
        "pdo": pdo,
    }
    numbers = {option: float(value) for option, value in given.items()}
    _check(numbers, betas, decimals)
    if wrong := [name for name, beta in betas.items() if beta > 0]:
        warn(
            f"the coefficient of {listing(wrong)} is positive, so safer bins get fewer points; "
            "a model that predicts bad from WOE should have negative ones"
        )
    factor = pdo / math.log(2)
    base = (points - factor * (math.log(odds) + numbers["intercept"])) / len(betas)
    units = {
        name: _units(base - factor * beta * features[name].woe, decimals)
        for name, beta in betas.items()
    }
    return Card({name: features[name] for name in betas}, betas, numbers, int(decimals), units)


def load(features: Mapping[str, Feature], saved: Any) -> Card:
    """Undo `Card.dump`. The saved points stand, whatever this machine's logarithms would give."""
    options = ("intercept", "points", "odds", "pdo")
    numbers = {key: float(typed(typed(saved, dict)[key], int, float)) for key in options}
    betas = {
        name: float(typed(typed(saved["coefficients"], dict)[name], int, float))
        for name in features
    }
    _check(numbers, betas, typed(saved["decimals"], int))
    units = {}
    for name, feature in features.items():
        points = np.array(typed_list(typed(saved["bin_points"], dict)[name], int, float), float)
        units[name] = _units(points, saved["decimals"])
        if len(points) != len(feature.kinds) or not feature.has_woe:
            raise ValueError(f"the points of {name!r} do not fit its bins")
    return Card(features, betas, numbers, saved["decimals"], units)


def _by_feature(features: Mapping[str, Feature], coefficients: Any) -> dict[str, float]:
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


def _check(numbers: Mapping[str, float], betas: Mapping[str, float], decimals: int) -> None:
    if not betas:
        raise ValueError("a scorecard needs at least one feature")
    if not all(map(math.isfinite, [*numbers.values(), *betas.values()])):
        raise ValueError("the coefficients, intercept, points, odds and pdo must be finite")
    if numbers["odds"] <= 0 or numbers["pdo"] <= 0:
        raise ValueError(f"odds and pdo must be positive, got {numbers['odds']}, {numbers['pdo']}")
    if not isinstance(decimals, Integral) or not 0 <= int(decimals) <= _MAX_DECIMALS:
        raise ValueError(f"decimals must be from 0 to {_MAX_DECIMALS}, got {decimals!r}")


def _units(points: Any, decimals: int) -> tuple[int, ...]:
    if not (abs(points) < 1e7).all():
        raise ValueError("a bin would get over ten million points")
    return tuple((points * 10**decimals).round().astype(np.int64).tolist())
