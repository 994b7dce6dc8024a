"""What a user should know about a feature's bins."""

import numpy as np

from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.errors import listing, warn
from polars_chibin.methods.base import Choice, Table

_WEAK_IV, _STRONG_IV = 0.02, 0.1
_THIN_BIN, _THIN_CLASS = 30, 5


def notes_of_fit(name: str, table: Table, choice: Choice, kept_iv: float) -> tuple[str, ...]:
    """Explain a method's choice, and warn where it hides a strong feature."""
    notes = list(choice.notes)
    if not choice.boundaries:
        why = choice.why_one_bin if table.sums.any() else "every value is missing or special"
        notes.append(f"one bin: {why}")
    for limit, loss in choice.losses.items():
        if loss >= max(_WEAK_IV, kept_iv / 4):
            notes.append(f"lost about {loss:.2f} of IV to {limit}")
            erased = not choice.boundaries or loss >= max(_STRONG_IV, 3 * kept_iv)
            if erased and limit.startswith(("min_bin_size", "min_class_count")):
                warn(
                    f"column {name!r} lost about {loss:.2f} of IV, most of its signal, to {limit}; "
                    "lower that limit for it, or make its rare values special"
                )
    if len(table.target.classes) == 2 and _separates(table):
        warn(
            f"column {name!r} separates goods from bads perfectly, or nearly so; "
            "check that it is known before the outcome"
        )
    return tuple(notes)


def _separates(table: Table) -> bool:
    """Tell whether a few ranges hold one class each, but for the pre-bins in which they meet."""
    counts = np.hstack([table.sums, table.others])[:2].T
    has = counts > 0
    mixed = has[:, 0] & has[:, 1]
    if mixed.sum() > 2 or (counts[mixed].sum(axis=0) > 0.25 * counts.sum(axis=0)).any():
        return False
    pure = (has[:, 0] != has[:, 1])[: len(table)]
    bad = has[: len(table), 1][pure]
    turns = int((bad[1:] != bad[:-1]).sum())
    narrow = counts[mixed].sum() <= 0.04 * counts.sum() and not mixed[len(table) :].any()
    return bool(mixed.sum() <= turns <= 2 and narrow)


def all_notes(feature: Feature) -> list[str]:
    """Add to the notes from fitting those that the counts themselves call for."""
    notes = list(feature.notes)
    if feature.rule.categorical and feature.sums[:, -1].any():
        notes.append("rows of levels that no group names are counted in the unseen bin")
    if feature.target.score_name:
        rows = feature.target.rows(feature.bin_sums).T.round(6)
        sizes = rows.sum(axis=1)
        thin = (sizes > 0) & ((sizes < _THIN_BIN) | (rows.min(axis=1) < _THIN_CLASS))
        if thin.any():
            labels = [
                label
                for label, is_thin in zip(labels_of(feature.rule), thin, strict=True)
                if is_thin
            ]
            notes.append(
                f"too thin to trust, with under {_THIN_BIN} rows or {_THIN_CLASS} of a class: "
                + listing(labels, 5)
            )
    return notes
