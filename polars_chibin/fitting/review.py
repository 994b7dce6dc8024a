"""A second look at a method's choice: what its limits cost, and signs of trouble in the data."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from polars_chibin.errors import listing, warn
from polars_chibin.methods.base import Choice, Table, pool
from polars_chibin.methods.trend import trend_of
from polars_chibin.notes import Note, spell_options
from polars_chibin.prebins.base import Prebinned
from polars_chibin.prebins.settings import Settings

_FLOORS = {"min_bin_size": 0, "min_class_count": 0}
# A limit is worth a note if lifting it adds a quarter, and a warning if that triples the gain.
_NOTABLE, _MOST = 0.25, 3


def review(settings: Settings, prebins: Prebinned, choice: Choice) -> tuple[Note, ...]:
    """Explain a choice, and warn where it hides a strong feature."""
    table, name = prebins.table, settings.name
    notes = [*prebins.notes, *choice.notes]
    if not choice.boundaries:
        notes.append(choice.why_one_bin if table.sums.any() else Note("no_regular_values"))
    if choice.binding and table.target.gain_name:
        # Codes among the numbers break any trend, and they have a warning of their own.
        binding = choice.binding - {"trend"} if prebins.likely_codes else choice.binding
        notes += _costs(settings, table, choice, binding)
    if len(table.target.classes) == 2 and _separates(table):
        warn(
            f"column {name!r} separates goods from bads perfectly, or nearly so; "
            "check that it is known before the outcome"
        )
    return tuple(notes)


def warn_of_codes(prebinned: Mapping[str, Prebinned]) -> None:
    if found := {name: each.likely_codes for name, each in prebinned.items() if each.likely_codes}:
        codes = sorted({code for codes in found.values() for code in codes})
        warn(
            f"likely codes are binned as ordinary numbers: {listing(codes)} in "
            f"{listing(found, 5)}; if they are codes, name them as special",
            option="special",
        )


def _costs(settings: Settings, table: Table, choice: Choice, binding: frozenset[str]) -> list[Note]:
    """Choose again without each limit that made merges, if more than noise was merged away."""
    target, method = table.target, settings.method
    bins = pool(table.sums, choice.boundaries)
    # Merging noise lowers the table's chi-square by about 1 a merge, give or take sqrt(2).
    merges = len(table) - bins.shape[1]
    if target.chi_square(table.sums) - target.chi_square(bins) < merges + 4 * math.sqrt(2 * merges):
        return []
    others = table.others_gain
    kept = float(target.gain(bins).sum()) + others
    notable = max(target.weak_gain, _NOTABLE * kept)
    if target.gain(table.sums).sum() + others - kept < notable:
        return []

    def cost(options: dict[str, Any]) -> list[Note]:
        freer: Any = replace(method, **options)  # type: ignore[type-var]
        boundaries = freer.rough.choose(table).boundaries
        if freer.rough is not freer and table.gain(boundaries) + others - kept > notable / 2:
            boundaries = freer.choose(table).boundaries
        if (possible := table.gain(boundaries) + others) - kept < notable:
            return []
        shape = trend_of(target, pool(table.sums, boundaries)) if "trend" in options else None
        gains = {"gain": target.gain_name, "kept": round(kept, 3), "possible": round(possible, 3)}
        note = Note("limit_cost", options=options, **gains, shape=shape)
        erased = not choice.boundaries or possible - kept >= max(5 * target.weak_gain, _MOST * kept)
        if erased and options.keys() <= _FLOORS.keys():
            limits = spell_options({option: getattr(method, option) for option in options})
            warn(
                f"column {settings.name!r} lost most of its signal to {limits}: {note}; "
                "lower that limit for it, or make its rare values special"
            )
        return [note]

    lifted = {**_FLOORS, "trend": None, "max_bins": 2 * (getattr(method, "max_bins", 0) or 0)}
    notes = [note for key in lifted if key in binding for note in cost({key: lifted[key]})]
    return notes or (cost(dict(_FLOORS)) if "min_bin_size" in binding else [])


def _separates(table: Table) -> bool:
    """Tell whether a few ranges hold one class each, but for the pre-bins in which they meet."""
    counts = np.hstack([table.sums[:2], table.others[:2]]).T
    has = counts > 0
    mixed = has[:, 0] & has[:, 1]
    if mixed.sum() > 2 or (counts[mixed].sum(axis=0) > 0.25 * counts.sum(axis=0)).any():
        return False
    pure = (has[:, 0] != has[:, 1])[: len(table)]
    bad = has[: len(table), 1][pure]
    turns = int((bad[1:] != bad[:-1]).sum())
    narrow = counts[mixed].sum() <= 0.04 * counts.sum() and not mixed[len(table) :].any()
    return bool(mixed.sum() <= turns <= 2 and narrow)
