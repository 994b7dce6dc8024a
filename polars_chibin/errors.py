"""The library's error and warning, and the wording that messages share."""

import difflib
import importlib
import inspect
import warnings
from collections.abc import Collection, Iterable
from itertools import islice
from types import ModuleType


class _Remediable(Exception):
    """`option` names the option that puts it right, if one does."""

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option


class ChibinError(_Remediable, ValueError):
    """Data that cannot be binned or scored, or a saved file that cannot be read."""


class ChibinWarning(_Remediable, UserWarning):
    """Something in the data that deserves a look before the bins are used."""


def warn(message: str, option: str | None = None) -> None:
    """Issue a `ChibinWarning` that points at the caller's own code."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("polars_chibin."):
        frame, level = frame.f_back, level + 1
    warnings.warn(ChibinWarning(message, option), stacklevel=level)


def listing(values: Collection[object], most: int = 10) -> str:
    """Spell out the first few of `values`."""
    shown = ", ".join(repr(value) for value in islice(values, most))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def first_line(error: BaseException) -> str:
    """Give the gist of an error; polars follows it with hints and the query plan."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def unknown_name(name: str, known: Collection[str], noun: str = "column") -> str:
    """Say that `name` is not among `known`, and what may have been meant."""
    folded = {other.casefold(): other for other in known}
    close = [folded[match] for match in difflib.get_close_matches(str(name).casefold(), folded)]
    hint = f"did you mean {listing(close)}?" if close else f"there are {listing(known) or 'none'}"
    return f"no {noun} is named {name!r}; {hint}"


def require_names(names: Iterable[str], known: Collection[str], noun: str = "column") -> None:
    """Raise for the first of `names` that is not among `known`."""
    for name in names:
        if name not in known:
            raise ChibinError(unknown_name(name, known, noun))


def require_choice(option: str, value: object, choices: Collection[object]) -> None:
    """Raise unless `value` is one of `choices`."""
    if value not in tuple(choices):
        raise ValueError(f"{option} must be one of {listing(choices, 40)}, got {value!r}")


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f'{module} is needed for this: pip install "polars-chibin[{extra}]"'
        ) from error
