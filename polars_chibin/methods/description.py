"""A method in words, for reports and saved files."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from polars_chibin.methods.base import Method


class Description(str):
    """A method as it would be typed. `name` and `options` have the parts."""

    name: str
    options: Mapping[str, Any]

    def __new__(cls, name: str, /, **options: Any) -> Self:
        options = {k: v.item() if isinstance(v, np.generic) else v for k, v in options.items()}
        spelled = ", ".join(f"{option}={value!r}" for option, value in options.items())
        description = super().__new__(cls, f"{name}({spelled})" if options else name)
        description.name, description.options = name, MappingProxyType(options)
        return description

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Description, self.name, **self.options), ()


def describe(method: Method) -> Description:
    """Name a method and its options, but not lists of cuts or levels, which may be very long."""
    names: list[str] = [each.name for each in fields(method)] if is_dataclass(method) else []
    given = {name: getattr(method, name) for name in names if name not in ("cuts", "groups")}
    options = {
        k: v for k, v in given.items() if isinstance(v, str | int | float | np.number | None)
    }
    return Description(type(method).__name__, **options)
