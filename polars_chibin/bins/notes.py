"""The notes that a feature's own sums call for."""

from itertools import compress

from polars_chibin.bins.feature import Feature
from polars_chibin.bins.labels import labels_of
from polars_chibin.notes import Note


def all_notes(feature: Feature) -> list[Note]:
    """List the notes from fitting, those on bins with odd or few rows, and those on edits."""
    notes, target, sums = list(feature.notes), feature.target, feature.bin_sums
    if feature.rule.kinds[-1] == "unseen" and sums[:, -1].any():
        notes.append(Note("left_over"))
    if target.score_name and (thin := target.thin(sums) & (target.size(sums) > 0)).any():
        labels, neutral = labels_of(feature.rule), feature.neutral
        thin &= ~feature.overridden
        for code, marked in (("neutral", thin & neutral), ("thin", thin & ~neutral)):
            if marked.any():
                notes.append(Note(code, bins=[*compress(labels, marked)], per_class=target.scarce))
    actions = [edit.action for edit in feature.edits if edit.action not in ("refit", "override")]
    if actions:
        notes.append(Note("edited", actions=[*dict.fromkeys(actions)]))
    if feature.overrides:
        bins = [*compress(labels_of(feature.rule), feature.overridden)]
        notes.append(Note("overridden", bins=bins))
    return notes
