"""Checks of the options that several methods take."""

import math
from collections.abc import Iterable
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

MAX_PREBINS = 100_000


def whole_number(
    owner: object, option: str, least: int, most: float = math.inf, *, optional: bool = False
) -> None:
    value = getattr(owner, option)
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{option} must be a whole number{' or None' * optional}, got {value!r}")
    if not least <= int(value) <= most:
        allowed = f"at least {least}" if math.isinf(most) else f"from {least} to {most:,}"
        raise ValueError(f"{option} must be {allowed}, got {value}")
    object.__setattr__(owner, option, int(value))


def share(owner: object, option: str, *, strict: bool = False, optional: bool = False) -> None:
    value = getattr(owner, option)
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{option} must be a number{' or None' * optional}, got {value!r}")
    if not (0 < float(value) < 1 if strict else 0 <= float(value) <= 1):
        raise ValueError(f"{option} must be {'strictly ' * strict}between 0 and 1, got {value}")
    object.__setattr__(owner, option, float(value))


def sequence(option: str, given: Any) -> tuple[Any, ...]:
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise TypeError(f"{option} must be a list, got {given!r}")
    return tuple(given)


def cuts(owner: object, option: str) -> None:
    given = sequence(option, getattr(owner, option))
    if any(cut is None or cut != cut or cut in (math.inf, -math.inf) for cut in given):
        raise ValueError(f"{option} must be finite (the end bins reach to infinity), got {given}")
    # Text is compared once the column's type says what it means.
    if not all(isinstance(low, str) or low < high for low, high in pairwise(given)):
        raise ValueError(f"{option} must be in ascending order, without repeats, got {given}")
    object.__setattr__(owner, option, given)


def prebins(owner: Any, most: int = MAX_PREBINS) -> None:
    if isinstance(owner.prebins, Iterable):
        cuts(owner, "prebins")
    else:
        whole_number(owner, "prebins", 2, most, optional=True)
