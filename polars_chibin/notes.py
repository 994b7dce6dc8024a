"""What a user should know about a feature's bins: data with a code, and the text made from it."""

from collections.abc import Callable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, Self

from polars_chibin.errors import listing

THIN_ROWS, THIN_CLASS = 30, 5

_GAINS = {"iv": "the IV", "explained": "the share explained"}
_SHAPES = {"peak": "has a peak", "valley": "has a valley", "mixed": "turns more than once"}


def spell_options(options: Mapping[str, Any]) -> str:
    return " and ".join(f"{option}={value!r}" for option, value in options.items())


def _limit_cost(
    options: dict[str, Any], gain: str, kept: float, possible: float, shape: Any
) -> str:
    text = f"{spell_options(options)} would raise {_GAINS[gain]} from {kept:.3f} to {possible:.3f}"
    rate = "bad rate" if gain == "iv" else "mean"
    return text + (f"; the {rate} {_SHAPES.get(shape, f'is {shape}')}" if shape else "")


def _thin(per_class: str | None) -> str:
    return f"with under {THIN_ROWS} rows" + (f" or {THIN_CLASS} {per_class}" if per_class else "")


_TEXTS: dict[str, Callable[..., str]] = {
    "no_regular_values": lambda: "one bin: every value is missing or special",
    "one_value": lambda: "one bin: it has one regular value",
    "one_level": lambda: "one bin: it has one level",
    "one_prebin": lambda: "one bin: all regular values fall in one pre-bin",
    "no_split": lambda: "one bin: the method finds no split worth making",
    "no_split_meets": lambda options: f"one bin: no split meets {spell_options(options)}",
    "deselected": lambda measure: f"one bin: deselected, as the {measure} holds without it",
    "limit_cost": _limit_cost,
    "pooled": lambda pooled, levels: (
        f"pooled {pooled:,} of {levels:,} levels, whose rows cannot show that they differ"
    ),
    "already_inconsistent": lambda share: (
        f"the pre-bins are {share:.2%} inconsistent already, so that was the limit"
    ),
    "idle_limit": lambda measure, alpha: (
        f"the {measure} would hold with no cut at all, so merging stopped at alpha={alpha:g}"
    ),
    "left_over": lambda: "rows of levels that no group names are counted in the unseen bin",
    "thin": lambda bins, per_class: f"too thin to trust, {_thin(per_class)}: {listing(bins, 5)}",
    "neutral": lambda bins, per_class: (
        f"scored as neutral, {_thin(per_class)} and no sign of differing: {listing(bins, 5)}"
    ),
    "edited": lambda actions: f"edited by hand: {', '.join(actions)}",
    "overridden": lambda bins: f"scored by hand, whatever their rows say: {listing(bins, 5)}",
    "text": lambda text: text + "",
}


class Note(str):
    """A sentence about a feature. `code` says which, and `details` has the values in it."""

    code: str
    details: Mapping[str, Any]

    def __new__(cls, code: str, **details: Any) -> Self:
        note = super().__new__(cls, _TEXTS[code](**details))
        note.code, note.details = code, MappingProxyType(details)
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Note, self.code, **self.details), ()
